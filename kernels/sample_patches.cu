// The features at points on and beside each patch of each snake.
//   in   planes (count, n_features, height, width); corners (count, 2) int32; mixing (group, group);
//        points (count, most, 2); counts (count) int32; stencil (per_patch, 2)
//   out  samples (count, most, per_patch, n_features), which must be zero beforehand
// Launch: grid (count, most * per_patch / blockDim.x rounded up, n_features).
// Contract: Backend.sample_patches. CPU twin: stdsnake_gpu/backends/cpu/splines.py.

#include "splines.cuh"

extern "C" __global__ void sample_patches(const float* __restrict__ planes, const int* __restrict__ corners,
                                          const float* __restrict__ mixing, const float* __restrict__ points,
                                          const int* __restrict__ counts, const float* __restrict__ stencil,
                                          float* __restrict__ samples, int height, int width, int group, int most,
                                          int per_patch) {
    const long long item = blockIdx.x;
    const int n = counts[item], sample = blockIdx.y * blockDim.x + threadIdx.x, p = sample / per_patch;
    const int feature = blockIdx.z, n_features = gridDim.z;
    if (p >= n) return;
    const float *control = points + item * most * 2, *place = stencil + sample % per_patch * 2;
    const float *after = control + (p + 1) % n * 2, *before = control + (p + n - 1) % n * 2;
    const float tangent_x = after[0] - before[0], tangent_y = after[1] - before[1];
    const float out = place[1] / fmaxf(length(tangent_x, tangent_y), 1e-12f);
    float x, y, total = 0.0f;
    point_at(control, n, p, place[0], x, y);
    const Cubic along(x + out * tangent_y, corners[2 * item], width);
    const Cubic down(y - out * tangent_x, corners[2 * item + 1], height);

    for (int k = 0; k < group; ++k) {
        const float weight = mixing[feature % group * group + k];
        if (weight == 0) continue;
        const long long plane = item * n_features + feature / group * group + k;
        const float* corner = planes + (plane * height + down.first) * width + along.first;
        float sum = 0.0f;
#pragma unroll
        for (int tap = 0; tap < 16; ++tap) {
            sum += corner[tap / 4 * width + tap % 4] * down.value[tap / 4] * along.value[tap % 4];
        }
        total += weight * sum;
    }
    samples[(item * most * per_patch + sample) * n_features + feature] = total;
}
