// The gradient of one layer's weights, in parts that each sum a span of cells. The caller adds the parts, so
// no atomics are needed, and every run gives the same bits.
//   in   inputs (count, n_cells, n_in) and at_outputs (count, n_cells, n_out), where 4 divides n_in and n_out;
//        neighbours (n_cells, n_taps)
//   out  parts (n_parts, n_taps * n_in + 1, n_out); part p sums cells p * span onwards, through all items
// Launch: grid (n_parts, (n_taps * n_in / 4 + 1) * n_out / 4 / blockDim.x rounded up). A thread keeps 4 rows
//   by 4 columns in registers. Columns vary fastest, so a warp reads neighbouring memory.
// Contract: Backend.add_weight_gradient. CPU twin: stdsnake_gpu/backends/cpu/convolve.py.

struct alignas(16) Four { float at[4]; };  // one load

extern "C" __global__ void add_weight_gradient(const float* __restrict__ inputs, const int* __restrict__ neighbours,
                                               const float* __restrict__ at_outputs, float* __restrict__ parts,
                                               int count, int n_cells, int n_taps, int n_in, int n_out, int span) {
    const int tile = blockIdx.y * blockDim.x + threadIdx.x, bias_row = n_taps * n_in;
    const int row = tile / (n_out / 4) * 4, column = tile % (n_out / 4) * 4;
    if (row > bias_row) return;
    const bool is_bias = row == bias_row;  // whose input is always one
    const int tap = row / n_in, channel = row % n_in;

    const long long first = (long long)blockIdx.x * span, total = (long long)count * n_cells;
    const long long stop = first + span < total ? first + span : total;
    int cell = first % n_cells;
    Four sums[4] = {};
    for (long long place = first; place < stop; ++place) {
        const Four at_output = *(const Four*)(at_outputs + place * n_out + column);
        Four input = {{1.0f, 0.0f, 0.0f, 0.0f}};
        if (!is_bias) input = *(const Four*)(inputs + (place - cell + neighbours[cell * n_taps + tap]) * n_in + channel);
#pragma unroll
        for (int k = 0; k < 16; ++k) sums[k / 4].at[k % 4] += input.at[k / 4] * at_output.at[k % 4];
        if (++cell == n_cells) cell = 0;
    }
    float* corner = parts + ((long long)blockIdx.x * (bias_row + 1) + row) * n_out + column;
#pragma unroll
    for (int k = 0; k < 4; ++k)
        if (k == 0 || !is_bias) *(Four*)(corner + k * n_out) = sums[k];
}
