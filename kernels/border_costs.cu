// Scores features with both discriminants, and integrates the inside score along each ray.
//   in   features (count, n_features, n_steps, n_rays); weights (n_models, 2, n_features + 1, 16),
//        where n_models is count or 1
//   out  costs (count, n_steps, n_rays) int16
// Launch: grid (count, n_rays / 32), block (32 rays, any number of steps), and n_steps * 64 floats of
//   shared memory. A warp reads 32 neighbouring rays.
// Contract: Backend.border_costs. CPU twin: stdsnake_gpu/backends/cpu/border_costs.py.

constexpr int PATCHES = 16, WARP = 32;
constexpr float COST_UNIT = 256.0f;

extern "C" __global__ void border_costs(const float* __restrict__ features, const float* __restrict__ weights,
                                        short* __restrict__ costs, int n_models, int n_features, int n_steps,
                                        int n_rays, float region) {
    extern __shared__ float scores[];  // (n_steps, 2, WARP)
    const int item = blockIdx.x, lane = threadIdx.x, ray = blockIdx.y * WARP + lane;
    const int cells = n_steps * n_rays;
    const float* column = features + (long long)item * n_features * cells + ray;
    const float* of_border = weights + (long long)(item % n_models) * 2 * (n_features + 1) * PATCHES;
    of_border += ray * PATCHES / n_rays;
    const float* of_inside = of_border + (n_features + 1) * PATCHES;

    for (int step = threadIdx.y; step < n_steps; step += blockDim.y) {
        float border = of_border[n_features * PATCHES], inside = of_inside[n_features * PATCHES];
        for (int feature = 0; feature < n_features; ++feature) {
            const float value = column[feature * cells + step * n_rays];
            border += value * of_border[feature * PATCHES];
            inside += value * of_inside[feature * PATCHES];
        }
        scores[2 * step * WARP + lane] = fminf(fmaxf(border, -2.0f), 1.5f);
        scores[(2 * step + 1) * WARP + lane] = fminf(fmaxf(inside, -1.0f), 1.0f);
    }
    __syncthreads();

    if (threadIdx.y > 0) return;
    float passed = 0.0f;
    for (int step = 0; step < n_steps; ++step) {
        const float inside = scores[(2 * step + 1) * WARP + lane];
        const float gain = scores[2 * step * WARP + lane] + (passed + 0.5f * inside) * region;
        costs[(long long)item * cells + step * n_rays + ray] = short(rintf(gain * -COST_UNIT));
        passed += inside;
    }
}
