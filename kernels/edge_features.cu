// The first and second derivative across edges, from Gaussian derivatives.
//   in   planes (n, 6, side, side); index (count,); edges (count, 4): anchor x and y, polarity, level
//   out  features (count, 2, side, side)
// Launch: x counts items, and y parts of a window, with a thread for each cell.
// Contract: Backend.edge_features. CPU twin: stdsnake_gpu/backends/cpu/edge_features.py.

constexpr float TINY = 1e-12f;

extern "C" __global__ void edge_features(const float* __restrict__ planes, const int* __restrict__ index,
                                         const float* __restrict__ edges, float* __restrict__ features, int side) {
    const int cells = side * side, cell = blockIdx.y * blockDim.x + threadIdx.x;
    if (cell >= cells) return;
    const float* pixel = planes + (long long)index[blockIdx.x] * 6 * cells + cell;
    const float* edge = edges + 4 * blockIdx.x;
    const float polarity = edge[2], level = edge[3];
    const float gx = pixel[cells] / level, gy = pixel[2 * cells] / level;
    const float gxx = pixel[3 * cells] / level, gxy = pixel[4 * cells] / level, gyy = pixel[5 * cells] / level;

    const float squared = gx * gx + gy * gy;
    const float to_x = edge[0] - cell % side, to_y = edge[1] - cell / side;
    const float cosine = (gx * to_x + gy * to_y) / sqrtf(squared * (to_x * to_x + to_y * to_y) + TINY);
    const float facing = fminf(fmaxf(1.0f - fabsf(polarity) / 2 + polarity * cosine, 0.0f), 1.0f);
    const float along = (gx * gx * gxx + 2 * gx * gy * gxy + gy * gy * gyy) / fmaxf(squared, TINY);

    float* out = features + (long long)blockIdx.x * 2 * cells + cell;
    out[0] = squared * facing;
    out[cells] = squared > TINY ? (along + gxx + gyy) / 2 : 0.0f;
}
