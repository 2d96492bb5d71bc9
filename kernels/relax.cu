// Steps each closed B-spline downhill, V <- (A + I)^-1 (V + G), through every stage, and adds control points.
//   in   planes (count, n_features, height, width); corners (count, 2) int32; mixing (group, group);
//        points (count, most, 2) with int32 counts; table (count, most_patches, n_features + n_scales) with
//        double steepness and int32 patch_counts; priors (count, 2); stiffness (2, 4) double; rays (count, 4, m)
//   out  relaxed (count, most, 2), which must be zero beforehand; relaxed_counts; moves (count, 4, m)
// Launch: a block of 4 to 256 threads for each snake, with 17 * most floats of shared memory. `cache` is scratch,
//   (count, n_features + n_scales + 17, 4 * most). For each sample it holds the classifier, the scores of
//   the 4 x 4 pixels round it, and which pixels those are, so that most steps read no planes.
// Contract: Backend.relax. CPU twin: stdsnake_gpu/backends/cpu/relax.py.

#include "splines.cuh"

constexpr int WATCHED_STEPS = 6, BAND = 4, CELL = 16;
constexpr float LEAST_HEADWAY = 0.3f, LARGEST_FLOAT = 3.4e38f;

__device__ __forceinline__ float place_in_patch(int sample) { return (sample + 0.5f) / SAMPLES - 0.5f; }

// One snake's external energy in one stage. Entry k of sample j is cache[k * pitch + j].
struct Energy {
    const float* planes;
    float* cache;
    int pitch, n_features, n_scales, height, width, left, top, first_scale, last_scale;
    float gain;

    __device__ __forceinline__ float* cell(int j) const { return cache + (n_features + n_scales) * pitch + j; }

    __device__ __forceinline__ void score(int j, int corner) const {
        const int group = n_features / n_scales;
        float centre = 0.0f, sums[CELL];
        for (int scale = first_scale; scale < last_scale; ++scale) centre += cache[(n_features + scale) * pitch + j];
#pragma unroll
        for (int tap = 0; tap < CELL; ++tap) sums[tap] = -centre;
#pragma unroll 1
        for (int plane = first_scale * group; plane < last_scale * group; ++plane) {
            const float weight = cache[plane * pitch + j], *pixel = planes + (long long)plane * height * width + corner;
#pragma unroll
            for (int tap = 0; tap < CELL; ++tap) sums[tap] += weight * pixel[tap / 4 * width + tap % 4];
        }
#pragma unroll
        for (int tap = 0; tap < CELL; ++tap) cell(j)[tap * pitch] = sums[tap] * gain;
        cell(j)[CELL * pitch] = corner;  // a box has fewer than 2^24 pixels, so a float holds it
    }

    // Minus the gradient of the energy of sample j.
    __device__ __forceinline__ void force_at(int j, float x, float y, float* force) const {
        const Cubic along(x, left, width), down(y, top, height);
        const int corner = down.first * width + along.first;
        if (cell(j)[CELL * pitch] != corner) score(j, corner);
        float value = 0.0f, slope_x = 0.0f, slope_y = 0.0f;
#pragma unroll
        for (int tap = 0; tap < CELL; ++tap) {
            const float sum = cell(j)[tap * pitch];
            value += sum * down.value[tap / 4] * along.value[tap % 4];
            slope_x += sum * down.value[tap / 4] * along.slope[tap % 4];
            slope_y += sum * down.slope[tap / 4] * along.value[tap % 4];
        }
        force[0] = -2.0f / SAMPLES * value * slope_x;
        force[1] = -2.0f / SAMPLES * value * slope_y;
    }
};

// A snake in shared memory. Places count from a whole pixel near it, so their rounding ignores the box.
struct Snake {
    float* memory;
    int most, n;

    __device__ __forceinline__ float* forces() const { return memory; }  // (n, SAMPLES, 2); scratch between stages
    __device__ __forceinline__ float* now() const { return memory + 8 * most; }
    __device__ __forceinline__ float* pushed() const { return memory + 10 * most; }
    __device__ __forceinline__ float* anchors() const { return memory + 12 * most; }
    __device__ __forceinline__ float* paths() const { return memory + 14 * most; }
    __device__ __forceinline__ float* shares() const { return memory + 15 * most; }   // of the way round at the start
    __device__ __forceinline__ float* inverse() const { return memory + 16 * most; }  // the first row of (A + I)^-1

    __device__ __forceinline__ float gap(int p) const {
        const int q = p + 1 < n ? p + 1 : 0;
        return length(now()[2 * q] - now()[2 * p], now()[2 * q + 1] - now()[2 * p + 1]);
    }

    // The greatest x, y, -x or -y.
    __device__ __forceinline__ float bound(int side) const {
        float greatest = -LARGEST_FLOAT;
        for (int p = 0; p < n; ++p) greatest = fmaxf(greatest, now()[2 * p + side % 2] * (side < 2 ? 1 : -1));
        return greatest;
    }

    __device__ __forceinline__ void invert(const double* stiffness) const {
        double *cosines = reinterpret_cast<double*>(forces()), *gains = cosines + n;
        for (int k = threadIdx.x; k < n; k += blockDim.x) cosines[k] = cospi(2.0 * k / n);
        __syncthreads();
        for (int k = threadIdx.x; k < n; k += blockDim.x) {
            double eigenvalue = 1.0;
            for (int j = 0; j < BAND; ++j) {
                eigenvalue += (j ? 2 : 1) * (stiffness[j] + stiffness[BAND + j] * n * n) * n * cosines[j * k % n];
            }
            gains[k] = 1 / (n * eigenvalue);
        }
        __syncthreads();
        for (int p = threadIdx.x; p < n; p += blockDim.x) {
            double total = 0.0;
            for (int k = 0; k < n; ++k) total += gains[k] * cosines[p * k % n];
            inverse()[p] = total;
        }
        __syncthreads();
    }

    // The share by which the prior widens and flattens the curve, and the x and y that stay.
    __device__ __forceinline__ float stretch(float ratio, float weight, float& x, float& y) const {
        const float* at = now();
        float left = at[0], right = left, top = at[1], bottom = top, spread = 1.0f;
        for (int p = 1; p < n; ++p) {
            left = fminf(left, at[2 * p]), right = fmaxf(right, at[2 * p]);
            top = fminf(top, at[2 * p + 1]), bottom = fmaxf(bottom, at[2 * p + 1]);
        }
        x = (left + right) / 2, y = (top + bottom) / 2;
        for (int p = 0; p < n; ++p) {
            spread += (at[2 * p] - x) * (at[2 * p] - x) + (at[2 * p + 1] - y) * (at[2 * p + 1] - y);
        }
        const float found = fmaxf(right - left, 1.0f) / fmaxf(bottom - top, 1.0f);
        return fminf(8 * weight * n * found * found / spread, 1.0f) * (ratio - found) / (2 * found);
    }

    __device__ __forceinline__ void descend(const Energy& energy, const float* prior, int max_steps, float max_force,
                                            float rest) const {
        for (int j = threadIdx.x; j < n * SAMPLES; j += blockDim.x) energy.cell(j)[CELL * energy.pitch] = -1.0f;
        for (int p = threadIdx.x; p < n; p += blockDim.x) {
            anchors()[2 * p] = now()[2 * p], anchors()[2 * p + 1] = now()[2 * p + 1], paths()[p] = 0.0f;
        }
        for (int step = 1; step <= max_steps; ++step) {
            for (int j = threadIdx.x; j < n * SAMPLES; j += blockDim.x) {
                float x, y;
                point_at(now(), n, j / SAMPLES, place_in_patch(j % SAMPLES), x, y);
                energy.force_at(j, x, y, forces() + 2 * j);
            }
            __syncthreads();

            for (int p = threadIdx.x; p < n; p += blockDim.x) {
                float middle_x = 0.0f, middle_y = 0.0f;
                const float share = prior[1] > 0 ? stretch(prior[0], prior[1], middle_x, middle_y) : 0.0f;
                float gx = share * (now()[2 * p] - middle_x), gy = share * (middle_y - now()[2 * p + 1]);
#pragma unroll
                for (int k = -2; k <= 2; ++k) {
                    const float* force = forces() + (p - k + n) % n * 2 * SAMPLES;
#pragma unroll
                    for (int s = 0; s < SAMPLES; ++s) {
                        gx += basis_weight(place_in_patch(s) - k) * force[2 * s];
                        gy += basis_weight(place_in_patch(s) - k) * force[2 * s + 1];
                    }
                }
                if (!(length(gx, gy) < LARGEST_FLOAT)) gx = gy = 0.0f;  // scores beyond float32 say nothing
                const float cut = max_force / fmaxf(length(gx, gy), max_force);
                pushed()[2 * p] = now()[2 * p] + cut * gx;
                pushed()[2 * p + 1] = now()[2 * p + 1] + cut * gy;
            }
            __syncthreads();

            const bool watching = step % WATCHED_STEPS == 0;
            bool moving = !watching;
            for (int p = threadIdx.x; p < n; p += blockDim.x) {
                float x = 0.0f, y = 0.0f;
                for (int k = 0, q = p; k < n; ++k, q = q + 1 < n ? q + 1 : 0) {
                    x += inverse()[k] * pushed()[2 * q];
                    y += inverse()[k] * pushed()[2 * q + 1];
                }
                paths()[p] += length(x - now()[2 * p], y - now()[2 * p + 1]);
                now()[2 * p] = x, now()[2 * p + 1] = y;
                if (watching) {
                    const float headway = length(x - anchors()[2 * p], y - anchors()[2 * p + 1]);
                    moving |= headway > fmaxf(rest, LEAST_HEADWAY * paths()[p]);
                    anchors()[2 * p] = x, anchors()[2 * p + 1] = y, paths()[p] = 0.0f;
                }
            }
            if (!__syncthreads_or(moving)) break;
        }
    }

    // Halves the gaps that are too long, and says whether there were any. Every thread counts; one writes.
    __device__ __forceinline__ bool subdivide(float longest) {
        float* rows = forces();  // x, y and the share of each new point
        int count = 0;
        for (int p = 0; p < n; ++p) {
            const int q = p + 1 < n ? p + 1 : 0, halved = gap(p) > longest && count + n - p < most;
            for (int half = 0; half <= halved && threadIdx.x == 0; ++half) {
                float* row = rows + 3 * (count + half);
                row[0] = half ? (now()[2 * p] + now()[2 * q]) / 2 : now()[2 * p];
                row[1] = half ? (now()[2 * p + 1] + now()[2 * q + 1]) / 2 : now()[2 * p + 1];
                row[2] = half ? (shares()[p] + (q ? shares()[q] : 1.0f)) / 2 : shares()[p];
            }
            count += 1 + halved;
        }
        __syncthreads();
        for (int p = threadIdx.x; p < count; p += blockDim.x) {
            now()[2 * p] = rows[3 * p], now()[2 * p + 1] = rows[3 * p + 1], shares()[p] = rows[3 * p + 2];
        }
        __syncthreads();
        const bool grew = count > n;
        n = count;
        return grew;
    }

    // Each sample's classifier, with weights of the planes in place of those of the features.
    __device__ __forceinline__ void assign(const Energy& energy, const float* table, int patches, const float* mixing) const {
        const int n_features = energy.n_features, columns = n_features + energy.n_scales;
        const int group = n_features / energy.n_scales;
        for (int j = threadIdx.x; j < n * SAMPLES; j += blockDim.x) {
            const int p = j / SAMPLES;
            const float place = place_in_patch(j % SAMPLES), share = shares()[p];
            const float before = p ? shares()[p - 1] : shares()[n - 1] - 1, after = p + 1 < n ? shares()[p + 1] : 1.0f;
            const BetweenPatches row(table, patches, columns, share + place * (place < 0 ? share - before : after - share));
            for (int k = 0; k < columns; ++k) {
                float weight = k < n_features ? 0.0f : row[k];
                for (int i = 0; i < group && k < n_features; ++i) {
                    weight += row[k / group * group + i] * mixing[i * group + k % group];
                }
                energy.cache[k * energy.pitch + j] = weight;
            }
        }
    }
};

extern "C" __global__ void __launch_bounds__(256, 2)
relax(const float* __restrict__ planes, const int* __restrict__ corners, const float* __restrict__ mixing,
      const float* __restrict__ points, const int* __restrict__ counts, const float* __restrict__ table,
      const double* __restrict__ steepness, const int* __restrict__ patch_counts, const float* __restrict__ priors,
      const double* __restrict__ stiffness, const float* __restrict__ rays, float* cache,
      float* __restrict__ relaxed, int* __restrict__ relaxed_counts, float* __restrict__ moves, int n_features,
      int height, int width, int group, int most, int most_patches, int m, int join_scales, int max_steps,
      int max_fits, float image_weight, float max_force, float rest, float spacing, float far_px) {
    extern __shared__ double memory[];
    const long long item = blockIdx.x;
    const int n_scales = n_features / group, columns = n_features + n_scales;
    points += item * most * 2;
    const int x0 = int(points[0]), y0 = int(points[1]);
    Snake snake{reinterpret_cast<float*>(memory), most, counts[item]};
    Energy energy{planes + item * n_features * height * width, cache + item * (columns + CELL + 1) * SAMPLES * most,
                  SAMPLES * most, n_features, n_scales, height, width, corners[2 * item] - x0,
                  corners[2 * item + 1] - y0, 0, 0, 0.0f};
    for (int p = threadIdx.x; p < snake.n; p += blockDim.x) {
        snake.now()[2 * p] = points[2 * p] - x0, snake.now()[2 * p + 1] = points[2 * p + 1] - y0;
        snake.shares()[p] = float(p) / snake.n;
    }
    __syncthreads();
    float perimeter = 0.0f;
    for (int p = 0; p < snake.n; ++p) perimeter += snake.gap(p);
    const float longest = 2 * fmaxf(perimeter / snake.n, spacing);

    for (int fit = 1;; ++fit) {
        const float bound = snake.bound(threadIdx.x % 4);
        snake.invert(stiffness);
        snake.assign(energy, table + item * most_patches * columns, patch_counts[item], mixing);
        for (int scale = n_scales - 1; scale >= 0; --scale) {
            if (!(steepness[item * n_scales + scale] > 0)) continue;
            energy.first_scale = scale, energy.last_scale = join_scales ? n_scales : scale + 1;
            energy.gain = sqrt(image_weight / steepness[item * n_scales + scale]);
            snake.descend(energy, priors + 2 * item, max_steps, max_force, rest);
        }
        const bool far = __syncthreads_or(snake.bound(threadIdx.x % 4) - bound > far_px);
        if (fit == max_fits || !(snake.subdivide(longest) || far)) break;
    }

    if (threadIdx.x == 0) relaxed_counts[item] = snake.n;
    for (int i = threadIdx.x; i < 2 * snake.n; i += blockDim.x) {
        relaxed[item * most * 2 + i] = snake.now()[i] + (i % 2 ? y0 : x0);
    }
    for (int i = threadIdx.x; i < m; i += blockDim.x) {
        const int knot = (2 * i * snake.n + m) / (2 * m);
        const long long at = item * 4 * m + i;
        float x, y;
        point_at(snake.now(), snake.n, knot % snake.n, float(i * snake.n - knot * m) / m, x, y);
        moves[at] = rays[at], moves[at + m] = rays[at + m];
        moves[at + 2 * m] = x - (rays[at] - x0), moves[at + 3 * m] = y - (rays[at + m] - y0);
    }
}
