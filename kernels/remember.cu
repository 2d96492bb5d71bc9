// Mixes the classifiers just learnt with the tracing's, and compares them with those that guided the fit.
//   in   learnt, guide and traced (count, most, columns), with their int32 counts and double steepness
//   out  table (count, most, columns), which must be zero beforehand; steepness (count, n_scales) double;
//        similarity (count)
// Launch: a block of any size for each snake, with `most` floats of shared memory.
// Contract: Backend.remember. CPU twin: stdsnake_gpu/backends/cpu/classifiers.py.

#include "splines.cuh"

extern "C" __global__ void remember(const float* __restrict__ learnt, const double* __restrict__ learnt_steepness,
                                    const int* __restrict__ counts, const float* __restrict__ guide,
                                    const int* __restrict__ guide_counts, const float* __restrict__ traced,
                                    const double* __restrict__ traced_steepness,
                                    const int* __restrict__ traced_counts, float* __restrict__ table,
                                    double* __restrict__ steepness, float* __restrict__ similarity, int most,
                                    int columns, int n_scales, float memory) {
    extern __shared__ float squared_cosines[];
    const long long item = blockIdx.x, first = item * most * columns;
    const int n = counts[item], n_features = columns - n_scales;

    for (int p = threadIdx.x; p < n; p += blockDim.x) {
        const float* row = learnt + first + p * columns;
        const BetweenPatches sought(guide + first, guide_counts[item], columns, float(p) / n);
        const BetweenPatches old(traced + first, traced_counts[item], columns, float(p) / n);
        float product = 0.0f, square = 0.0f;
        for (int i = 0; i < n_features; ++i) product += row[i] * sought[i], square += sought[i] * sought[i];
        product = fmaxf(product, 0.0f);
        squared_cosines[p] = product * product / fmaxf(square * dot(row, row, n_features), 1e-24f);
        for (int i = 0; i < columns; ++i) table[first + p * columns + i] = row[i] + memory * (old[i] - row[i]);
    }
    for (long long at = item * n_scales + threadIdx.x; at < (item + 1) * n_scales; at += blockDim.x) {
        steepness[at] = learnt_steepness[at] + memory * (traced_steepness[at] - learnt_steepness[at]);
    }
    __syncthreads();

    if (threadIdx.x == 0) {
        float total = 0.0f;
        for (int p = 0; p < n; ++p) total += squared_cosines[p];
        similarity[item] = fminf(total / n, 1.0f);
    }
}
