// Moves each contour along its rays, cuts out loops, spaces it evenly and casts new rays from it.
//   in   rays (count, 4, n); shift (count, n), in steps; taps (n_taps,), where n_taps is n or 0
//   out  moved (count, 4, n)
// Launch: a block for each contour, with exactly n threads and 6 * n + 3 floats of shared memory.
// Contract: Backend.advance. CPU twin: stdsnake_gpu/backends/cpu/advance.py.

constexpr float LEAST_AREA = 4.0f;  // square steps

// The farthest edge, up to half-way round, that crosses edge i: as a count of edges ahead, or 0 if none.
__device__ int loop_length(const float* x, const float* y, int n, int i) {
    const float dx = x[(i + 1) % n] - x[i], dy = y[(i + 1) % n] - y[i];
    int length = 0;
    for (int ahead = 2; ahead <= n / 2; ++ahead) {
        const int j = (i + ahead) % n, k = (j + 1) % n;
        const float ax = x[j] - x[i], ay = y[j] - y[i], bx = x[k] - x[i], by = y[k] - y[i];
        const float ex = bx - ax, ey = by - ay, start = ax * ey - ay * ex;
        const float ends = (ay * dx - ax * dy) * (by * dx - bx * dy);
        if (fmaxf(ends, start * (start - (ey * dx - ex * dy))) < -1e-6f) length = ahead;
    }
    return length;
}

extern "C" __global__ void advance(const float* __restrict__ rays, const float* __restrict__ shift,
                                   const float* __restrict__ taps, float* __restrict__ moved, int n_taps,
                                   float step_px, int height, int width) {
    extern __shared__ float memory[];
    __shared__ int n_kept;
    const int n = blockDim.x, i = threadIdx.x;
    float *x = memory, *y = x + n, *kept_x = y + n, *kept_y = kept_x + n + 1, *lengths = kept_y + n + 1;
    int* loops = reinterpret_cast<int*>(lengths + n + 1);
    const float* old = rays + (long long)blockIdx.x * 4 * n + i;

    const float by = shift[(long long)blockIdx.x * n + i];
    float smooth_x = kept_x[i] = old[0] + by * old[2 * n], smooth_y = kept_y[i] = old[n] + by * old[3 * n];
    __syncthreads();
    for (int j = 1; j < n_taps; ++j) {
        smooth_x += (kept_x[(i + j) % n] - kept_x[i]) * taps[j];
        smooth_y += (kept_y[(i + j) % n] - kept_y[i]) * taps[j];
    }
    x[i] = fminf(fmaxf(smooth_x, -0.5f), width - 0.5f);
    y[i] = fminf(fmaxf(smooth_y, -0.5f), height - 0.5f);
    __syncthreads();
    loops[i] = loop_length(x, y, n, i);
    __syncthreads();

    if (i == 0) {
        int looped = 0, count = 0;  // points still to drop; a lap first, since a loop can span point 0
        for (int j = 0; j < n; ++j) looped = max(looped - 1, loops[j]);
        for (int j = 0; j < n; ++j) {
            if (looped == 0) {
                kept_x[count] = x[j];
                kept_y[count++] = y[j];
            }
            looped = max(looped - 1, loops[j]);
        }
        n_kept = count;
        lengths[0] = 0.0f;
        for (int j = 1; j <= count; ++j) {
            kept_x[j] = kept_x[j % count];
            kept_y[j] = kept_y[j % count];
            const float dx = kept_x[j] - kept_x[j - 1], dy = kept_y[j] - kept_y[j - 1];
            lengths[j] = lengths[j - 1] + sqrtf(dx * dx + dy * dy);
        }
    }
    __syncthreads();

    if (n_kept >= 3) {
        const float wanted = lengths[n_kept] * i / n;
        int edge = 0;
        while (edge < n_kept - 1 && lengths[edge + 1] <= wanted) ++edge;
        const float share = (wanted - lengths[edge]) / fmaxf(lengths[edge + 1] - lengths[edge], 1e-12f);
        x[i] = kept_x[edge] + share * (kept_x[edge + 1] - kept_x[edge]);
        y[i] = kept_y[edge] + share * (kept_y[edge + 1] - kept_y[edge]);
    }
    __syncthreads();

    float area = 0.0f;
    for (int j = 0; j < n; ++j) area += (x[j] - x[0]) * (y[(j + 1) % n] - y[(j + n - 1) % n]) / 2;
    if (__syncthreads_or(n_kept < 3 || area < LEAST_AREA * step_px * step_px || loop_length(x, y, n, i))) {
        x[i] = old[0];
        y[i] = old[n];
    }
    __syncthreads();

    float tx = 0.0f, ty = 0.0f;
    for (int reach = 1; reach < 4; ++reach) {
        tx += (4 - reach) * (x[(i + reach) % n] - x[(i + n - reach) % n]);
        ty += (4 - reach) * (y[(i + reach) % n] - y[(i + n - reach) % n]);
    }
    const float scale = step_px / fmaxf(sqrtf(tx * tx + ty * ty), 1e-12f);
    float* out = moved + (long long)blockIdx.x * 4 * n + i;
    out[0] = x[i];
    out[n] = y[i];
    out[2 * n] = ty * scale;
    out[3 * n] = -tx * scale;
}
