// Adds to each cost how unlike the border's known profile the grey values round that step are.
//   in   costs (count, n_steps, n_rays) int16; strips (count, 2, strip_steps, n_rays);
//        traced and last (count, 2, length, n_rays); weights (count, 2)
//   out  totals, as costs
// Launch: 1-D, a thread for each cost; the ray varies fastest, so a warp's reads coalesce.
// Contract: Backend.add_mismatch. CPU twin: stdsnake_gpu/backends/cpu/add_mismatch.py.

constexpr float COST_UNIT = 256.0f, MISMATCH_FLOOR = 0.005f;

extern "C" __global__ void add_mismatch(const short* __restrict__ costs, const float* __restrict__ strips,
                                        const float* __restrict__ traced, const float* __restrict__ last,
                                        const float* __restrict__ weights, short* __restrict__ totals,
                                        int count, int n_steps, int n_rays, int strip_steps, int length) {
    const int cell = blockIdx.x * blockDim.x + threadIdx.x;
    if (cell >= count * n_steps * n_rays) return;
    const int ray = cell % n_rays, step = cell / n_rays % n_steps, item = cell / n_rays / n_steps;
    const int skip = (strip_steps - n_steps - length + 1) / 2;
    const float middle = (length + 1) / 2.0f;

    float square = MISMATCH_FLOOR;
    for (int k = 0; k < length; ++k) {
        const int known = (item * 2 * length + k) * n_rays + ray;
        const float grey = strips[(item * 2 * strip_steps + skip + step + k) * n_rays + ray];
        const float miss = grey - (traced[known] + last[known]) * 0.5f;
        square += miss * miss * (min(k + 1, length - k) / (middle * middle));
    }
    const float outwards = max(step - n_steps / 2, 0) * weights[2 * item + 1];
    const float added = sqrtf(sqrtf(square)) * weights[2 * item] + outwards;
    totals[cell] = short(rintf(costs[cell] + added * COST_UNIT));
}
