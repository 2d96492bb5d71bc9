// Fisher's discriminant for each patch, by an L D L' factorisation in shared memory.
//   in   moments (count, 3, (n + 1)(n + 2) / 2, 16), for n features
//   out  weights (count, 2, n + 1, 16), the bias last
// Launch: grid (count, 2 problems, 16 patches), a thread for each of n + 1 rows or more, and
//   (n + 1) * (n + 5) floats of shared memory. Row n of the system is its right-hand side.
// Contract: Backend.solve_fisher. CPU twin: stdsnake_gpu/backends/cpu/solve_fisher.py.

constexpr int PATCHES = 16, ZONES = 3;
constexpr float TINY = 1e-6f;  // counts, variances and separations below this are taken for none

// One patch's moments, seen as the positive and the negative class of one problem.
struct Classes {
    const float* zones;
    int stride, problem;

    __device__ float positive(int entry) const { return zones[problem * stride + entry * PATCHES]; }
    __device__ float negative(int entry) const {
        const float outside = zones[2 * stride + entry * PATCHES];
        return problem == 0 ? zones[stride + entry * PATCHES] + outside : outside;
    }
};

extern "C" __global__ void solve_fisher(const float* __restrict__ moments, float* __restrict__ weights, int n,
                                        float ridge) {
    extern __shared__ float memory[];
    const int pitch = (n + 1) | 1;  // odd, so that a column spans all banks
    float* system = memory;
    float* mean_a = system + (n + 1) * pitch;
    float* mean_b = mean_a + n;
    float* column = mean_b + n;

    const int item = blockIdx.x, problem = blockIdx.y, patch = blockIdx.z, i = threadIdx.x;
    const int sums = n * (n + 1) / 2, stride = (sums + n + 1) * PATCHES;
    const Classes classes{moments + (long long)item * ZONES * stride + patch, stride, problem};
    const float count_a = classes.positive(sums + n), count_b = classes.negative(sums + n);
    const float per_a = 1 / fmaxf(count_a, TINY), per_b = 1 / fmaxf(count_b, TINY);

    if (i < n) {
        mean_a[i] = classes.positive(sums + i) * per_a;
        mean_b[i] = classes.negative(sums + i) * per_b;
        system[n * pitch + i] = mean_a[i] - mean_b[i];
    }
    __syncthreads();
    for (int j = 0; j <= i && i < n; ++j) {
        const int entry = i * (i + 1) / 2 + j;
        system[i * pitch + j] = (classes.positive(entry) * per_a - mean_a[i] * mean_a[j]) +
                                (classes.negative(entry) * per_b - mean_b[i] * mean_b[j]);
    }
    __syncthreads();
    float trace = 0.0f;
    for (int j = 0; j < n; ++j) trace += system[j * pitch + j];
    const float lift = fmaxf(trace * (ridge / n), TINY);

    for (int k = 0; k < n; ++k) {
        if (i >= k && i <= n) column[i] = system[i * pitch + k];
        __syncthreads();
        if (i > k && i <= n) {
            const float factor = column[i] / fmaxf(column[k] + lift, lift);
            system[i * pitch + k] = factor;
            for (int j = k + 1; j <= min(i, n - 1); ++j) system[i * pitch + j] -= factor * column[j];
        }
        __syncthreads();
    }
    float* solution = system + n * pitch;
    for (int k = n - 1; k > 0; --k) {
        if (i < k) solution[i] -= system[k * pitch + i] * solution[k];
        __syncthreads();
    }

    if (i > n) return;
    float score_a = 0.0f, score_b = 0.0f;
    for (int j = 0; j < n; ++j) {
        score_a += solution[j] * mean_a[j];
        score_b += solution[j] * mean_b[j];
    }
    const bool usable = fminf(score_a - score_b, fminf(count_a, count_b)) > TINY;
    const float weight = i < n ? solution[i] : -0.5f * (score_a + score_b);
    weights[(((long long)item * 2 + problem) * (n + 1) + i) * PATCHES + patch] =
        usable ? weight * (2 / (score_a - score_b)) : 0.0f;
}
