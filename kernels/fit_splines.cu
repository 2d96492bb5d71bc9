// The control points of a closed B-spline for each evenly spaced outline.
//   in   rays (count, 4, m), of which the starts are the outline; taps (n_taps)
//   out  points (count, most, 2), which must be zero beforehand; counts (count) int32
// Launch: a block of any size for each outline, with 16 * most floats of shared memory.
// Contract: Backend.fit_splines. CPU twin: stdsnake_gpu/backends/cpu/splines.py.

constexpr int FIT_SAMPLES = 8, MIN_CONTROL_POINTS = 6;

extern "C" __global__ void fit_splines(const float* __restrict__ rays, const float* __restrict__ taps,
                                       float* __restrict__ points, int* __restrict__ counts, int m, int n_taps,
                                       int most, float spacing_px) {
    extern __shared__ float resampled[];  // (2, size), less the outline's first point
    const float* outline = rays + (long long)blockIdx.x * 4 * m;
    float perimeter = 0.0f;
    for (int i = 0, before = m - 1; i < m; before = i++) {
        const float dx = outline[i] - outline[before], dy = outline[m + i] - outline[m + before];
        perimeter += sqrtf(dx * dx + dy * dy);
    }
    const int n = min(max(int(rintf(perimeter / spacing_px)), MIN_CONTROL_POINTS), most), size = n * FIT_SAMPLES;
    if (threadIdx.x == 0) counts[blockIdx.x] = n;

    for (int j = threadIdx.x; j < 2 * size; j += blockDim.x) {
        const float* line = outline + j / size * m;
        const int i = j % size * m / size;
        resampled[j] = line[i] - line[0] + float(j % size * m % size) / size * (line[(i + 1) % m] - line[i]);
    }
    __syncthreads();

    for (int j = threadIdx.x; j < 2 * n; j += blockDim.x) {
        const int axis = j % 2;
        int at = ((j / 2 * FIT_SAMPLES - n_taps / 2) % size + size) % size;
        float total = 0.0f;
        for (int k = 0; k < n_taps; ++k, at = at + 1 < size ? at + 1 : 0) total += taps[k] * resampled[axis * size + at];
        points[(long long)blockIdx.x * most * 2 + j] = outline[axis * m] + total;
    }
}
