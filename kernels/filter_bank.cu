// Separable derivative filters of order 0 to 3. Columns wrap round; rows repeat at the edge.
//   in   images (count, channels, height, width); stages (n_stages, 3); taps (n_stages, 2, 4, n_taps);
//        slots (n_stages, 4, 4)
//   out  planes (count, n_planes, out_height, out_width)
// Launch: a block for each blockDim.x columns of an output row: grid (count * out_height, tiles, n_stages),
//   with 4 * (blockDim.x + 2 * the longest x radius) floats of shared memory. The vertical pass fills
//   that tile and its halo, and the horizontal pass reads it, so no intermediate reaches global memory.
// Contract: Backend.filter_bank. CPU twin: stdsnake_gpu/backends/cpu/filter_bank.py.

constexpr int ORDERS = 4;

// Four filters along one axis, clamped to low..high. Even ones share a sum, odd ones a difference.
__device__ __forceinline__ void all_orders(const float* source, int at, int stride, int low, int high,
                                           const float* taps, int n_taps, int radius, float (&sums)[ORDERS]) {
    sums[0] = source[at * stride] * taps[0];
    sums[2] = source[at * stride] * taps[2 * n_taps];
    sums[1] = sums[3] = 0.0f;
    for (int k = 1; k <= radius; ++k) {
        const float ahead = source[min(at + k, high) * stride], behind = source[max(at - k, low) * stride];
        sums[0] += (ahead + behind) * taps[k];
        sums[1] += (ahead - behind) * taps[n_taps + k];
        sums[2] += (ahead + behind) * taps[2 * n_taps + k];
        sums[3] += (ahead - behind) * taps[3 * n_taps + k];
    }
}

extern "C" __global__ void filter_bank(const float* __restrict__ images, const int* __restrict__ stages,
                                       const float* __restrict__ taps, const int* __restrict__ slots,
                                       float* __restrict__ planes, int channels, int height, int width,
                                       int n_taps, int n_planes, int top, int left, int out_height,
                                       int out_width) {
    extern __shared__ float tile[];  // (ORDERS, span)
    const int item = blockIdx.x / out_height, y = blockIdx.x % out_height, stage = blockIdx.z;
    const int first = blockIdx.y * blockDim.x;
    const int radius_y = stages[3 * stage + 1], radius_x = stages[3 * stage + 2];
    const int span = blockDim.x + 2 * radius_x;
    const float* image = images + ((long long)item * channels + stages[3 * stage]) * height * width;
    const float* down = taps + stage * 2 * ORDERS * n_taps;
    float sums[ORDERS];

    for (int i = threadIdx.x; i < span; i += blockDim.x) {
        const int column = ((left + first + i - radius_x) % width + width) % width;
        all_orders(image + column, top + y, width, 0, height - 1, down, n_taps, radius_y, sums);
#pragma unroll
        for (int order = 0; order < ORDERS; ++order) tile[order * span + i] = sums[order];
    }
    __syncthreads();

    const int x = first + threadIdx.x;
    if (x >= out_width) return;
    for (int in_y = 0; in_y < ORDERS; ++in_y) {
        const int* slot = slots + (stage * ORDERS + in_y) * ORDERS;
        if (max(max(slot[0], slot[1]), max(slot[2], slot[3])) < 0) continue;
        all_orders(tile + in_y * span, threadIdx.x + radius_x, 1, 0, span - 1, down + ORDERS * n_taps, n_taps,
                   radius_x, sums);
#pragma unroll
        for (int in_x = 0; in_x < ORDERS; ++in_x) {
            if (slot[in_x] < 0) continue;
            planes[(((long long)item * n_planes + slot[in_x]) * out_height + y) * out_width + x] = sums[in_x];
        }
    }
}
