// Every plane at every point, by Catmull-Rom's cubic. Points are held within the second pixel from each edge.
//   in   planes (n_planes, height, width); points (count, 2) as x, y
//   out  values (n_planes, count)
// Launch: a thread for each point along x, and grid.y = n_planes.
// Contract: Backend.interpolate. CPU twin: stdsnake_gpu/backends/cpu/interpolate.py.

// Returns the first of the four pixels.
__device__ __forceinline__ int weigh(float place, int size, float (&weights)[4]) {
    const float held = fminf(fmaxf(place, 1.0f), size - 2.0f);
    const int second = min((int)held, size - 3);
    const float t = held - second;
    weights[0] = ((1 - 0.5f * t) * t - 0.5f) * t;
    weights[1] = (1.5f * t - 2.5f) * t * t + 1;
    weights[2] = ((2 - 1.5f * t) * t + 0.5f) * t;
    weights[3] = (0.5f * t - 0.5f) * t * t;
    return second - 1;
}

extern "C" __global__ void interpolate(const float* __restrict__ planes, const float* __restrict__ points,
                                       float* __restrict__ values, int height, int width, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float along[4], down[4], sum = 0.0f;
    const int left = weigh(points[2 * i], width, along), top = weigh(points[2 * i + 1], height, down);
    const float* corner = planes + ((long long)blockIdx.y * height + top) * width + left;
#pragma unroll
    for (int tap = 0; tap < 16; ++tap) sum += corner[tap / 4 * width + tap % 4] * down[tap / 4] * along[tap % 4];
    values[(long long)blockIdx.y * count + i] = sum;
}
