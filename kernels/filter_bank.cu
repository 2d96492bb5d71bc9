// Separable derivative filters of order 0 to 3. Columns wrap round; rows repeat at the edge.
//   in   images (count, channels, height, width); stages (n_stages, 3); taps (n_stages, 2, 4, n_taps);
//        slots (n_stages, 4, 4)
//   out  planes (count, n_planes, out_height, out_width)
// Launch: a block for each blockDim.x columns of blockDim.y output rows: grid (count * bands of rows, tiles,
//   n_stages), with 4 * (blockDim.x + 2 * the longest x radius) floats of shared memory a row. The vertical
//   pass fills that tile and its halo, and the horizontal pass reads it, so no intermediate reaches global
//   memory. Each pass stops at the highest order that the stage asks of it.
// Contract: Backend.filter_bank. CPU twin: stdsnake_gpu/backends/cpu/filter_bank.py.

constexpr int ORDERS = 4;

// Filters along one axis, clamped to 0..last. Even orders share a sum, odd ones a difference.
struct Line {
    const float *source, *taps;
    int at, stride, last, n_taps, radius;

    template <int COUNT>
    __device__ __forceinline__ void filter(float (&sums)[ORDERS]) const {
#pragma unroll
        for (int order = 0; order < COUNT; ++order) {
            sums[order] = order % 2 ? 0.0f : source[at * stride] * taps[order * n_taps];
        }
        for (int k = 1; k <= radius; ++k) {
            const float ahead = source[min(at + k, last) * stride], behind = source[max(at - k, 0) * stride];
#pragma unroll
            for (int order = 0; order < COUNT; ++order) {
                sums[order] += (order % 2 ? ahead - behind : ahead + behind) * taps[order * n_taps + k];
            }
        }
    }

    __device__ __forceinline__ void filter_up_to(int highest, float (&sums)[ORDERS]) const {
        switch (highest) {
            case 0: return filter<1>(sums);
            case 1: return filter<2>(sums);
            case 2: return filter<3>(sums);
            default: return filter<4>(sums);
        }
    }
};

// The highest x order that has a plane among the slots of one y order, or -1.
__device__ __forceinline__ int highest_order(const int* slot) {
    return slot[3] >= 0 ? 3 : slot[2] >= 0 ? 2 : slot[1] >= 0 ? 1 : slot[0] >= 0 ? 0 : -1;
}

extern "C" __global__ void filter_bank(const float* __restrict__ images, const int* __restrict__ stages,
                                       const float* __restrict__ taps, const int* __restrict__ slots,
                                       float* __restrict__ planes, int channels, int height, int width,
                                       int n_taps, int n_planes, int top, int left, int out_height,
                                       int out_width) {
    extern __shared__ float tile[];  // (rows, ORDERS, span)
    const int rows = blockDim.y, bands = (out_height + rows - 1) / rows, stage = blockIdx.z;
    const int item = blockIdx.x / bands, first_y = blockIdx.x % bands * rows, first_x = blockIdx.y * blockDim.x;
    const int radius_y = stages[3 * stage + 1], radius_x = stages[3 * stage + 2];
    const int span = blockDim.x + 2 * radius_x, filled = min(rows, out_height - first_y) * span;
    const float* image = images + ((long long)item * channels + stages[3 * stage]) * height * width;
    const float *down = taps + stage * 2 * ORDERS * n_taps, *along = down + ORDERS * n_taps;
    slots += stage * ORDERS * ORDERS;
    int highest_y = ORDERS - 1;
    while (highest_y > 0 && highest_order(slots + highest_y * ORDERS) < 0) --highest_y;
    float sums[ORDERS] = {};

    for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < filled; i += rows * blockDim.x) {
        const int row = i / span, place = i % span;
        const int column = ((left + first_x + place - radius_x) % width + width) % width;
        const Line line{image + column, down, top + first_y + row, width, height - 1, n_taps, radius_y};
        line.filter_up_to(highest_y, sums);
#pragma unroll
        for (int order = 0; order < ORDERS; ++order) tile[(row * ORDERS + order) * span + place] = sums[order];
    }
    __syncthreads();

    const int x = first_x + threadIdx.x, y = first_y + threadIdx.y, centre = radius_x + threadIdx.x;
    if (x >= out_width || y >= out_height) return;
    for (int in_y = 0; in_y <= highest_y; ++in_y) {
        const int* slot = slots + in_y * ORDERS;
        const int highest_x = highest_order(slot);
        if (highest_x < 0) continue;
        const Line line{tile + (threadIdx.y * ORDERS + in_y) * span, along, centre, 1, span - 1, n_taps, radius_x};
        line.filter_up_to(highest_x, sums);
#pragma unroll
        for (int in_x = 0; in_x < ORDERS; ++in_x) {
            if (slot[in_x] < 0) continue;
            planes[(((long long)item * n_planes + slot[in_x]) * out_height + y) * out_width + x] = sums[in_x];
        }
    }
}
