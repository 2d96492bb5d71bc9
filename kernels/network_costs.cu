// Scores features with a network of one hidden layer, and integrates the inside score along each ray.
//   in   features (count, n_features, n_steps, n_rays); network (n_features + 3, UNITS)
//   out  costs (count, n_steps, n_rays) int16
// Launch: grid (count, n_rays / 32), block (32 rays, any number of steps), and shared memory for the
//   network and n_steps * 64 more floats. A warp reads 32 neighbouring rays; the units stay in registers.
// Contract: Backend.network_costs. CPU twin: stdsnake_gpu/backends/cpu/network_costs.py.

constexpr int UNITS = 32, WARP = 32;
constexpr float COST_UNIT = 256.0f, LOWEST = -1e30f;

extern "C" __global__ void network_costs(const float* __restrict__ features, const float* __restrict__ network,
                                         short* __restrict__ costs, int n_features, int n_steps, int n_rays,
                                         int first, float region, float ceiling) {
    extern __shared__ float weights[];
    const int item = blockIdx.x, lane = threadIdx.x, ray = blockIdx.y * WARP + lane;
    const int cells = n_steps * n_rays, size = (n_features + 3) * UNITS;
    const float* biases = weights + n_features * UNITS;
    float *gains = weights + size + lane, *insides = gains + n_steps * WARP;  // each (n_steps, WARP)
    for (int i = threadIdx.y * WARP + lane; i < size; i += blockDim.y * WARP) weights[i] = network[i];
    __syncthreads();

    for (int step = first + threadIdx.y; step < n_steps; step += blockDim.y) {
        const float* cell = features + (long long)item * n_features * cells + step * n_rays + ray;
        float units[UNITS];
#pragma unroll
        for (int unit = 0; unit < UNITS; ++unit) units[unit] = biases[unit];
        for (int feature = 0; feature < n_features; ++feature) {
            const float value = cell[feature * cells];
#pragma unroll
            for (int unit = 0; unit < UNITS; ++unit) units[unit] += value * weights[feature * UNITS + unit];
        }
        float border = 0.0f, inside = 0.0f;
#pragma unroll
        for (int unit = 0; unit < UNITS; ++unit) {
            border += fmaxf(units[unit], 0.0f) * biases[UNITS + unit];
            inside += fmaxf(units[unit], 0.0f) * biases[2 * UNITS + unit];
        }
        gains[step * WARP] = border;
        insides[step * WARP] = inside / sqrtf(1.0f + inside * inside);
    }
    __syncthreads();

    if (threadIdx.y == 0) {
        float passed = 0.0f, best = LOWEST;
        for (int step = first; step < n_steps; ++step) {
            gains[step * WARP] += (passed + 0.5f * insides[step * WARP]) * region;
            passed += insides[step * WARP];
            best = fmaxf(best, gains[step * WARP]);
        }
        insides[0] = best;
    }
    __syncthreads();

    for (int step = threadIdx.y; step < n_steps; step += blockDim.y) {
        const float behind = insides[0] - gains[max(step, first) * WARP];
        costs[(long long)item * cells + step * n_rays + ray] = short(rintf(fminf(behind, ceiling) * COST_UNIT));
    }
}
