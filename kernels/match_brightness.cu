// Fits the change of brightness inside each structure, and gives the tone and the profile that make up for it.
//   in   core and traced_core (count, 2, core_cells); frame_tone (count, 5);
//        traced_profile (count, 2, profile_cells); summary (count, 7)
//   out  tone (count, 5); profile (count, 2, profile_cells)
// Launch: a block of one warp for each item.
// Contract: Backend.match_brightness. CPU twin: stdsnake_gpu/backends/cpu/match_brightness.py.

constexpr float GREY_LIMIT = 2.0f;
constexpr int FIT_ITERATIONS = 3, WARP = 32;

__device__ __forceinline__ float warp_sum(float value) {
    for (int bits = WARP / 2; bits > 0; bits /= 2) value += __shfl_xor_sync(0xffffffff, value, bits, WARP);
    return value;
}

extern "C" __global__ void match_brightness(const float* core, const float* frame_tone, const float* traced_core,
                                            const float* traced_profile, const float* summary, float* tone,
                                            float* profile, int core_cells, int profile_cells) {
    const int item = blockIdx.x;
    core += item * 2 * core_cells, traced_core += item * 2 * core_cells;
    profile += item * 2 * profile_cells, traced_profile += item * 2 * profile_cells;
    frame_tone += item * 5, tone += item * 5, summary += item * 7;
    const float scatter = summary[4];

    float change = 0.0f;
    for (int iteration = 0; iteration < FIT_ITERATIONS; ++iteration) {
        float product = 0.0f, square = 0.0f;
        for (int cell = threadIdx.x; cell < core_cells; cell += WARP) {
            const float response = traced_core[core_cells + cell];
            const float difference = fminf(fmaxf(core[cell] - traced_core[cell], -1e3f), 1e3f);
            const float residual = (difference - change * response) / scatter;
            const float weight = response / (1.0f + residual * residual);
            product += weight * difference;
            square += weight * response;
        }
        change = warp_sum(product) / fmaxf(warp_sum(square), 1e-20f);
    }
    if (change < summary[5] || change > summary[6]) change = 0.0f;

    const float mean = change * summary[0];
    const float scale = 0.5f / sqrtf(fmaxf(0.25f + change * (2 * summary[1] + change * summary[2]), 1e-4f));
    for (int cell = threadIdx.x; cell < profile_cells; cell += WARP) {
        const float grey = traced_profile[cell] + change * traced_profile[profile_cells + cell];
        profile[cell] = fminf(fmaxf((grey - mean) * scale, -GREY_LIMIT), GREY_LIMIT);
        profile[profile_cells + cell] = 0.0f;
    }
    if (threadIdx.x == 0) {
        const float level = frame_tone[0], gain = frame_tone[1];
        tone[0] = level + mean / gain, tone[1] = gain * scale, tone[2] = GREY_LIMIT;
        tone[3] = level + (summary[3] + change) / gain, tone[4] = gain * scale / scatter;
    }
}
