// Gives each patch's discriminant its centres, mixes them with the neighbours', and measures the steepness.
//   in   vectors (count, most, n_features); samples (count, most, per_patch, n_features); counts (count) int32
//   out  table (count, most, n_features + n_scales), which must be zero beforehand;
//        steepness (count, n_scales) double
// Launch: a block of any size for each snake, with 2 * most * n_scales floats of shared memory.
//   A negative zeta asks for the cosines.
// Contract: Backend.regularise. CPU twin: stdsnake_gpu/backends/cpu/classifiers.py.

#include "splines.cuh"

extern "C" __global__ void regularise(const float* __restrict__ vectors, const float* __restrict__ samples,
                                      const int* __restrict__ counts, float* table, double* __restrict__ steepness,
                                      int most, int per_patch, int n_features, int n_scales, float zeta,
                                      float near_px) {
    extern __shared__ float memory[];  // the plain centres (n, n_scales), and later the scores (n, 2, n_scales)
    const long long item = blockIdx.x;
    const int n = counts[item], group = n_features / n_scales, columns = n_features + n_scales;
    vectors += item * most * n_features, samples += item * most * per_patch * n_features;
    table += item * most * columns;

    for (int j = threadIdx.x; j < n * n_scales; j += blockDim.x) {
        const int p = j / n_scales, first = j % n_scales * group;
        float centre = 0.0f;
        for (int s = 0; s < SAMPLES; ++s) {
            const float* sample = samples + (p * per_patch + s) * n_features;
            centre += dot(vectors + p * n_features + first, sample + first, group) / SAMPLES;
        }
        memory[j] = centre;
    }
    __syncthreads();

    const auto plain = [&](int p, int i) {
        return i < n_features ? vectors[p * n_features + i] : memory[p * n_scales + i - n_features];
    };
    for (int p = threadIdx.x; p < n; p += blockDim.x) {
        const int before = (p + n - 1) % n, after = (p + 1) % n;
        const float* vector = vectors + p * n_features;
        const float cosine = fmaxf(dot(vector, vectors + before * n_features, n_features),
                                   dot(vector, vectors + after * n_features, n_features));
        const float kept = zeta < 0 ? fminf(fmaxf(cosine, 0.0f), 1.0f) : zeta;
        for (int i = 0; i < columns; ++i) {
            table[p * columns + i] = kept * plain(p, i) + (1 - kept) / 2 * (plain(before, i) + plain(after, i));
        }
    }
    __syncthreads();

    for (int j = threadIdx.x; j < 2 * n; j += blockDim.x) {
        const float *row = table + j / 2 * columns, *sample = samples + (j / 2 * per_patch + SAMPLES + j % 2) * n_features;
        float score = 0.0f;
        for (int scale = n_scales - 1; scale >= 0; --scale) {
            score += dot(row + scale * group, sample + scale * group, group) - row[n_features + scale];
            memory[j * n_scales + scale] = score / near_px;
        }
    }
    __syncthreads();

    for (int scale = threadIdx.x; scale < n_scales; scale += blockDim.x) {
        double total = 0.0;
        for (int j = 0; j < 2 * n; ++j) total += double(memory[j * n_scales + scale]) * memory[j * n_scales + scale];
        steepness[item * n_scales + scale] = total / (2 * n);
    }
}
