// Gradient magnitude and distance to zero crossings, in one map.
//   in   features (count, 2, side, side): strength, then second derivative
//   out  maps (count, side, side)
// Launch: x counts items, and y parts of a window, with a thread for each cell. Each looks for the
//   crossings round it, where the CPU twin marks the cells round each crossing.
// Contract: Backend.image_energy. CPU twin: stdsnake_gpu/backends/cpu/image_energy.py.

constexpr int EDGE_REACH = 4;

extern "C" __global__ void image_energy(const float* __restrict__ features, float* __restrict__ maps, int side,
                                        float gradient, float distance, float faint, float strong) {
    const int cells = side * side, cell = blockIdx.y * blockDim.x + threadIdx.x;
    if (cell >= cells) return;
    const float* strength = features + (long long)blockIdx.x * 2 * cells;
    const float* second = strength + cells;
    const int x = cell % side, y = cell / side;

    float least = EDGE_REACH * EDGE_REACH;
    for (int row = max(y - EDGE_REACH, 0); row < min(y + EDGE_REACH, side); ++row) {
        for (int column = max(x - EDGE_REACH, 0); column < min(x + EDGE_REACH, side); ++column) {
            const int at = row * side + column;
#pragma unroll
            for (int down = 0; down < 2; ++down) {
                if ((down ? row : column) == side - 1) continue;
                const int next = at + (down ? side : 1);
                if ((second[at] > 0) == (second[next] > 0) || strength[at] + strength[next] < 2 * faint) continue;
                const float share = second[at] / (second[at] - second[next]);
                const float dx = column - x + (down ? 0.0f : share), dy = row - y + (down ? share : 0.0f);
                least = fminf(least, dx * dx + dy * dy);
            }
        }
    }
    maps[(long long)blockIdx.x * cells + cell] = distance * least - gradient * fminf(strength[cell], strong);
}
