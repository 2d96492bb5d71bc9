// Roughness at each step of a ray, and the mean and peak grey before it and beyond it.
//   in   strips (count, 2, n_steps, n_rays), of which channel 0 is read
//   out  channels (count, 7, n_steps, n_rays)
// Launch: grid (count, n_rays / 32), block (32 rays, 4 steps or more), and n_steps * 64 floats of shared
//   memory. All warps fill that tile and the local channels; then four of them each run one summary along it.
// Contract: Backend.describe_rays. CPU twin: stdsnake_gpu/backends/cpu/describe_rays.py.

constexpr int CHANNELS = 7, WARP = 32;
constexpr float LOWEST = -1e30f;

extern "C" __global__ void describe_rays(const float* __restrict__ strips, float* __restrict__ channels,
                                         int n_steps, int n_rays, int first) {
    extern __shared__ float tile[];  // (2, n_steps, WARP): the grey, and its average with four neighbours
    const int lane = threadIdx.x, ray = blockIdx.y * WARP + lane, cells = n_steps * n_rays;
    const int before = (ray + n_rays - 1) % n_rays, after = (ray + 1) % n_rays;
    const float* strip = strips + (long long)blockIdx.x * 2 * cells;
    float* out = channels + (long long)blockIdx.x * CHANNELS * cells + ray;
    const auto grey = [&](int step, int on) { return strip[min(max(step, first), n_steps - 1) * n_rays + on]; };

    for (int step = threadIdx.y; step < n_steps; step += blockDim.y) {
        const float own = grey(step, ray), left = grey(step, before), right = grey(step, after);
        const float nearer = grey(step - 1, ray), farther = grey(step + 1, ray);
        float* cell = out + step * n_rays;
        cell[0] = tile[step * WARP + lane] = own;
        cell[cells] = sqrtf(fabsf(left - right) + fabsf(nearer - farther));
        cell[2 * cells] = sqrtf(fabsf(grey(step - 2, ray) + grey(step + 2, ray) - own * 2));
        tile[(n_steps + step) * WARP + lane] = (own * 2 + left + right + nearer + farther) * (1.0f / 6);
    }
    __syncthreads();

    const int summary = threadIdx.y;
    if (summary >= 4) return;
    const bool peak = summary % 2, inwards = summary / 2;
    float running = peak ? LOWEST : 0.0f;
    for (int passed = 0; passed < n_steps; ++passed) {
        const int step = inwards ? n_steps - 1 - passed : passed;
        const float value = tile[(peak * n_steps + step) * WARP + lane];
        running = peak ? fmaxf(running, value) : running + value;
        out[(3 + summary) * cells + step * n_rays] = peak ? running : running / (passed + 1);
    }
}
