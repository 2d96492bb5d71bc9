// Steps a closed B-spline downhill, V <- (A + I)^-1 (V + G), until every control point rests or oscillates.
//   in   planes (n_planes, height, width); vectors (n * 4, n_planes); centres (n * 4); control (n, 2);
//        basis (4, 5); inverse (n), the first row of (A + I)^-1
//   out  relaxed (n, 2)
// Launch: one block of any size, with 15 * n floats of shared memory. All steps run in this one launch.
// Contract: Backend.relax. CPU twin: stdsnake_gpu/backends/cpu/relax.py.

constexpr int SAMPLES = 4, PATCH_SPAN = 5, HALO = PATCH_SPAN / 2, WATCHED_STEPS = 6;
constexpr float LEAST_HEADWAY = 0.3f, LARGEST_FLOAT = 3.4e38f;

// Catmull-Rom's cubic along one axis. Where the place has to be held, the slope is zero.
struct Cubic {
    int first;
    float value[4], slope[4];

    __device__ __forceinline__ Cubic(float place, int size) {
        const float held = fminf(fmaxf(place, 1.0f), size - 2.0f), loose = held == place;
        first = min((int)held, size - 3) - 1;
#pragma unroll
        for (int tap = 0; tap < 4; ++tap) {
            const float side = tap < 2 ? 1.0f : -1.0f, d = (held - (first + tap)) * side;
            const bool near = tap == 1 || tap == 2;
            value[tap] = near ? (1.5f * d - 2.5f) * d * d + 1 : ((2.5f - 0.5f * d) * d - 4) * d + 2;
            slope[tap] = (near ? (4.5f * d - 5) * d : (5 - 1.5f * d) * d - 4) * side * loose;
        }
    }
};

// Minus the gradient of one sample's energy.
__device__ __forceinline__ void sample_force(const float* planes, int n_planes, int height, int width,
                                             const float* vector, float centre, float x, float y, float* force) {
    const Cubic along(x, width), down(y, height);
    float score = 0.0f, slope_x = 0.0f, slope_y = 0.0f;
#pragma unroll
    for (int tap = 0; tap < 16; ++tap) {
        const int row = tap / 4, column = tap % 4;
        const float* pixel = planes + (long long)(down.first + row) * width + along.first + column;
        float sum = -centre;
        for (int plane = 0; plane < n_planes; ++plane) sum += vector[plane] * pixel[(long long)plane * height * width];
        score += sum * down.value[row] * along.value[column];
        slope_x += sum * down.value[row] * along.slope[column];
        slope_y += sum * down.slope[row] * along.value[column];
    }
    force[0] = -2.0f / SAMPLES * score * slope_x;
    force[1] = -2.0f / SAMPLES * score * slope_y;
}

// The share by which the prior widens and flattens the curve, and the x and y that stay.
__device__ __forceinline__ float stretch_of(const float* now, int n, float ratio, float weight, float& x, float& y) {
    float left = now[0], right = left, top = now[1], bottom = top, spread = 1.0f;
    for (int p = 1; p < n; ++p) {
        left = fminf(left, now[2 * p]), right = fmaxf(right, now[2 * p]);
        top = fminf(top, now[2 * p + 1]), bottom = fmaxf(bottom, now[2 * p + 1]);
    }
    x = (left + right) / 2, y = (top + bottom) / 2;
    for (int p = 0; p < n; ++p) {
        spread += (now[2 * p] - x) * (now[2 * p] - x) + (now[2 * p + 1] - y) * (now[2 * p + 1] - y);
    }
    const float found = fmaxf(right - left, 1.0f) / fmaxf(bottom - top, 1.0f);
    return fminf(8 * weight * found * found / spread, 1.0f) * (ratio - found) / (2 * found);
}

__device__ __forceinline__ float length(float x, float y) { return sqrtf(x * x + y * y); }

extern "C" __global__ void relax(const float* __restrict__ planes, const float* __restrict__ vectors,
                                 const float* __restrict__ centres, const float* __restrict__ control,
                                 const float* __restrict__ basis, const float* __restrict__ inverse,
                                 float* __restrict__ relaxed, int n_planes, int height, int width, int n,
                                 int max_steps, float max_force, float rest, float ratio, float ratio_weight) {
    extern __shared__ float memory[];
    float *now = memory, *pushed = now + 2 * n, *anchors = pushed + 2 * n, *paths = anchors + 2 * n;
    float* forces = paths + n;
    for (int i = threadIdx.x; i < 2 * n; i += blockDim.x) now[i] = anchors[i] = control[i];
    for (int p = threadIdx.x; p < n; p += blockDim.x) paths[p] = 0.0f;
    __syncthreads();

    for (int step = 1; step <= max_steps; ++step) {
        for (int j = threadIdx.x; j < n * SAMPLES; j += blockDim.x) {
            float x = 0.0f, y = 0.0f;
            for (int k = 0; k < PATCH_SPAN; ++k) {
                const int p = (j / SAMPLES + k - HALO + n) % n;
                x += basis[j % SAMPLES * PATCH_SPAN + k] * now[2 * p];
                y += basis[j % SAMPLES * PATCH_SPAN + k] * now[2 * p + 1];
            }
            sample_force(planes, n_planes, height, width, vectors + j * n_planes, centres[j], x, y, forces + 2 * j);
        }
        __syncthreads();

        float middle_x = 0.0f, middle_y = 0.0f;
        const float stretch = ratio_weight > 0 ? stretch_of(now, n, ratio, ratio_weight, middle_x, middle_y) : 0.0f;
        for (int p = threadIdx.x; p < n; p += blockDim.x) {
            float gx = stretch * (now[2 * p] - middle_x), gy = stretch * (middle_y - now[2 * p + 1]);
            for (int k = 0; k < PATCH_SPAN; ++k) {
                const float* force = forces + (p + HALO - k + n) % n * 2 * SAMPLES;
                for (int s = 0; s < SAMPLES; ++s) {
                    gx += basis[s * PATCH_SPAN + k] * force[2 * s];
                    gy += basis[s * PATCH_SPAN + k] * force[2 * s + 1];
                }
            }
            if (!(length(gx, gy) < LARGEST_FLOAT)) gx = gy = 0.0f;  // scores beyond float32 say nothing
            const float cut = max_force / fmaxf(length(gx, gy), max_force);
            pushed[2 * p] = now[2 * p] + cut * gx;
            pushed[2 * p + 1] = now[2 * p + 1] + cut * gy;
        }
        __syncthreads();

        const bool watching = step % WATCHED_STEPS == 0;
        bool moving = !watching;
        for (int p = threadIdx.x; p < n; p += blockDim.x) {
            float x = 0.0f, y = 0.0f;
            for (int k = 0, q = p; k < n; ++k, q = q + 1 < n ? q + 1 : 0) {
                x += inverse[k] * pushed[2 * q];
                y += inverse[k] * pushed[2 * q + 1];
            }
            paths[p] += length(x - now[2 * p], y - now[2 * p + 1]);
            now[2 * p] = x, now[2 * p + 1] = y;
            if (watching) {
                moving |= length(x - anchors[2 * p], y - anchors[2 * p + 1]) >= fmaxf(rest, LEAST_HEADWAY * paths[p]);
                anchors[2 * p] = x, anchors[2 * p + 1] = y, paths[p] = 0.0f;
            }
        }
        if (!__syncthreads_or(moving)) break;
    }
    for (int i = threadIdx.x; i < 2 * n; i += blockDim.x) relaxed[i] = now[i];
}
