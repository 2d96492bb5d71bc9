// PCA of each snake's samples by Jacobi's rotations, then Fisher's discriminant for each of its patches.
//   in   samples (count, most, per_patch, n); counts (count) int32
//   out  vectors (count, most, n), which must be zero beforehand
// Launch: a block of any size for each snake. It works in 2 n^2 + 4 n + 1 floats: of shared memory if
//   `in_shared`, and otherwise in its row of `work`.
// Contract: Backend.solve_patches. CPU twin: stdsnake_gpu/backends/cpu/solve_patches.py.

constexpr int SAMPLES = 4, MAX_SWEEPS = 16;
constexpr float ROUNDING = 1e-5f, LEAST_VARIANCE = 1e-6f;
constexpr float NEGLIGIBLE = 1e-8f;  // an entry beside the diagonal, as a share of the trace

// Pair k of a round of a tournament among `players`, an even number. No two pairs of a round share a player.
struct Pair {
    int p, q;

    __device__ __forceinline__ Pair(int round, int k, int players)
        : p((round + k) % (players - 1)), q(k ? (round - k + players - 1) % (players - 1) : players - 1) {}
};

__device__ __forceinline__ void rotate(float& one, float& other, float cosine, float sine) {
    const float first = one;
    one = cosine * first - sine * other;
    other = sine * first + cosine * other;
}

// Leaves the eigenvalues on the diagonal of `matrix`, and turns the rows of `axes` into the eigenvectors.
// Each round rotates n / 2 pairs at once. `angles` holds a cosine and a sine for each.
__device__ __forceinline__ void diagonalise(float* matrix, float* axes, float* angles, int n, float negligible) {
    const int players = n + n % 2, pairs = players / 2;  // with an odd n, one row sits each round out
    for (int sweep = 0; sweep < MAX_SWEEPS; ++sweep) {
        bool rotated = false;
        for (int round = 0; round < players - 1; ++round) {
            for (int k = threadIdx.x; k < pairs; k += blockDim.x) {
                const Pair at(round, k, players);
                float tangent = 0.0f;
                if (at.q < n && fabsf(matrix[at.p * n + at.q]) > negligible) {
                    const float apart = matrix[at.q * n + at.q] - matrix[at.p * n + at.p];
                    const float theta = apart / (2 * matrix[at.p * n + at.q]);
                    tangent = copysignf(1.0f, theta) / (fabsf(theta) + sqrtf(theta * theta + 1));
                    rotated = true;
                }
                angles[2 * k] = 1 / sqrtf(tangent * tangent + 1), angles[2 * k + 1] = tangent * angles[2 * k];
            }
            __syncthreads();
            for (int j = threadIdx.x; j < pairs * n; j += blockDim.x) {
                const float cosine = angles[j / n * 2], sine = angles[j / n * 2 + 1];
                if (sine == 0) continue;
                const Pair at(round, j / n, players);
                rotate(matrix[at.p * n + j % n], matrix[at.q * n + j % n], cosine, sine);
                rotate(axes[at.p * n + j % n], axes[at.q * n + j % n], cosine, sine);
            }
            __syncthreads();
            for (int j = threadIdx.x; j < pairs * n; j += blockDim.x) {
                const float cosine = angles[j % pairs * 2], sine = angles[j % pairs * 2 + 1];
                if (sine == 0) continue;
                const Pair at(round, j % pairs, players);
                const int row = j / pairs;
                rotate(matrix[row * n + at.p], matrix[row * n + at.q], cosine, sine);
                if (row == at.p || row == at.q) matrix[row * n + at.p + at.q - row] = 0.0f;
            }
            __syncthreads();
        }
        if (!__syncthreads_or(rotated)) return;
    }
}

extern "C" __global__ void solve_patches(const float* __restrict__ samples, const int* __restrict__ counts,
                                         float* work, float* __restrict__ vectors, int most, int per_patch, int n,
                                         int components, float ridge, int in_shared) {
    extern __shared__ float memory[];
    const long long item = blockIdx.x;
    float* matrix = in_shared ? memory : work + item * (2 * n * n + 4 * n + 1);
    float *axes = matrix + n * n, *means = axes + n * n, *extremes = means + n, *gains = extremes + n;
    float* angles = gains + n;
    const int count = counts[item], n_samples = count * per_patch;
    const float beside = 1.0f / (count * (1 + per_patch - SAMPLES));  // the weight of a sample beside a patch
    samples += item * most * per_patch * n, vectors += item * most * n;

    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        double total = 0.0;
        float extreme = 0.0f;
        for (int s = 0; s < n_samples; ++s) {
            total += samples[s * n + i] * (s % per_patch < SAMPLES ? 1.0f / SAMPLES : 1.0f);
            extreme = fmaxf(extreme, fabsf(samples[s * n + i]));
        }
        means[i] = total * beside, extremes[i] = extreme;
    }
    __syncthreads();
    float largest = 1e-37f, largest_mean = 0.0f;
    for (int i = 0; i < n; ++i) largest = fmaxf(largest, extremes[i]), largest_mean = fmaxf(largest_mean, fabsf(means[i]));
    const float unit = 1 / largest;  // so that no square overflows
    const float least = (ROUNDING * largest_mean * unit) * (ROUNDING * largest_mean * unit);
    const auto centred = [&](int s, int i) { return (samples[s * n + i] - means[i]) * unit; };

    for (int entry = threadIdx.x; entry < n * n; entry += blockDim.x) {
        const int i = entry / n, j = entry % n;
        axes[entry] = i == j;
        if (j > i) continue;
        float total = 0.0f;
        for (int first = 0; first < n_samples; first += per_patch) {
            float part = 0.0f;
            for (int s = 0; s < per_patch; ++s) {
                part += centred(first + s, i) * centred(first + s, j) * (s < SAMPLES ? 1.0f / SAMPLES : 1.0f);
            }
            total += part;
        }
        matrix[entry] = matrix[j * n + i] = total * beside;
    }
    __syncthreads();
    float trace = 0.0f;
    for (int i = 0; i < n; ++i) trace += matrix[i * n + i];
    if (!(trace > 0 && trace < 1e30f)) return;
    diagonalise(matrix, axes, angles, n, NEGLIGIBLE * trace);

    for (int k = threadIdx.x; k < n; k += blockDim.x) {
        const float variance = matrix[k * n + k];
        float greatest = 0.0f;
        int rank = 0;
        for (int i = 0; i < n; ++i) {
            greatest = fmaxf(greatest, matrix[i * n + i]);
            rank += matrix[i * n + i] > variance || (matrix[i * n + i] == variance && i < k);
        }
        const bool kept = rank < components && variance > fmaxf(least, LEAST_VARIANCE * greatest);
        gains[k] = kept ? trace / (variance + ridge * trace / n) : 0.0f;
    }
    __syncthreads();

    for (int p = threadIdx.x; p < count; p += blockDim.x) {
        float* vector = vectors + p * n;
        float difference = 0.0f, length = 0.0f;  // both squared
        for (int k = 0; k < n; ++k) {
            if (gains[k] == 0) continue;
            float projected = 0.0f;
            for (int s = p * per_patch; s < p * per_patch + SAMPLES; ++s) {
                for (int i = 0; i < n; ++i) projected += axes[k * n + i] * centred(s, i) / SAMPLES;
            }
            difference += projected * projected;
            for (int i = 0; i < n; ++i) vector[i] += projected * gains[k] * axes[k * n + i];
        }
        for (int i = 0; i < n; ++i) length += vector[i] * vector[i];
        for (int i = 0; i < n; ++i) vector[i] = difference > least ? vector[i] / sqrtf(length) : 0.0f;
    }
}
