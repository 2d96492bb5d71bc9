// Weighted sums of products of (features, 1), for each zone of each patch, pooled among patches.
//   in   features (count, n_features, n_steps, n_rays); border (count, n_rays)
//   out  moments (count, 3, entries, 16), a packed lower triangle; the patch varies fastest
// Launch: grid (count, 3, entries / blockDim.y rounded up), block (16, an even number). A thread sums one
//   entry of one patch in a fixed order, and each half-warp pools its 16 patches by shuffles.
// Contract: Backend.class_moments. CPU twin: stdsnake_gpu/backends/cpu/class_moments.py.

constexpr int PATCHES = 16, ZONES = 3;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

extern "C" __global__ void class_moments(const float* __restrict__ features, const float* __restrict__ border,
                                         float* __restrict__ moments, int n_features, int n_steps, int n_rays,
                                         int depth, int first, float whole) {
    const int item = blockIdx.x, zone = blockIdx.y, patch = threadIdx.x;
    const int entries = (n_features + 1) * (n_features + 2) / 2;
    const int wanted = blockIdx.z * blockDim.y + threadIdx.y;
    const int entry = min(wanted, entries - 1);  // spare threads still take part in the shuffles
    int row = 0;
    while ((row + 1) * (row + 2) / 2 <= entry) ++row;
    const int column = entry - row * (row + 1) / 2;

    const int cells = n_steps * n_rays, members = n_rays / PATCHES;
    const float* planes = features + (long long)item * n_features * cells;
    const int lowest = zone == 0 ? 0 : zone == 1 ? -depth : 2, count = zone == 0 ? 2 : depth;
    float sum = 0.0f;
    for (int ray = patch * members; ray < (patch + 1) * members; ++ray) {
        const float position = border[(long long)item * n_rays + ray];
        const int start = int(floorf(position)) + lowest;
        for (int step = max(start, first); step < min(start + count, n_steps); ++step) {
            const float distance = fabsf(step - position);
            const float weight = zone == 0 ? 1 - distance : fminf(distance - 1, depth + 1 - distance);
            const float a = row < n_features ? planes[row * cells + step * n_rays + ray] : 1.0f;
            const float b = column < n_features ? planes[column * cells + step * n_rays + ray] : 1.0f;
            sum += fminf(fmaxf(weight, 0.0f), 1.0f) * a * b;
        }
    }

    const float after = __shfl_sync(WHOLE_WARP, sum, (patch + 1) % PATCHES, PATCHES);
    const float before = __shfl_sync(WHOLE_WARP, sum, (patch + PATCHES - 1) % PATCHES, PATCHES);
    float total = sum;
    for (int gap = PATCHES / 2; gap > 0; gap /= 2) total += __shfl_xor_sync(WHOLE_WARP, total, gap, PATCHES);
    if (wanted < entries) {
        moments[(((long long)item * ZONES + zone) * entries + entry) * PATCHES + patch] =
            (sum + after + before) * ((1 - whole) / 3) + total * (whole / PATCHES);
    }
}
