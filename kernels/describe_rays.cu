// Roughness at each step of a ray, and the mean and peak grey before it and beyond it.
//   in   strips (count, 2, n_steps, n_rays), of which channel 0 is read
//   out  channels (count, 7, n_steps, n_rays)
// Launch: 1-D, a thread for each ray of each item, so that a warp's reads and writes coalesce.
// Contract: Backend.describe_rays. CPU twin: stdsnake_gpu/backends/cpu/describe_rays.py.

constexpr int CHANNELS = 7;
constexpr float LOWEST = -1e30f;

extern "C" __global__ void describe_rays(const float* __restrict__ strips, float* __restrict__ channels,
                                         int count, int n_steps, int n_rays, int first) {
    const int thread = blockIdx.x * blockDim.x + threadIdx.x;
    if (thread >= count * n_rays) return;
    const int item = thread / n_rays, ray = thread % n_rays, cells = n_steps * n_rays;
    const float* strip = strips + (long long)item * 2 * cells;
    float* out = channels + (long long)item * CHANNELS * cells + ray;
    const auto grey = [&](int step, int aside) {
        return strip[min(max(step, first), n_steps - 1) * n_rays + (ray + aside + n_rays) % n_rays];
    };

    float total = 0.0f, peak = LOWEST;
    for (int step = 0; step < n_steps; ++step) {
        const float own = grey(step, 0), left = grey(step, -1), right = grey(step, 1);
        const float nearer = grey(step - 1, 0), farther = grey(step + 1, 0);
        const float soft = (own * 2 + left + right + nearer + farther) * (1.0f / 6);
        total += own;
        peak = fmaxf(peak, soft);
        float* cell = out + step * n_rays;
        cell[0] = own;
        cell[cells] = sqrtf(fabsf(left - right) + fabsf(nearer - farther));
        cell[2 * cells] = sqrtf(fabsf(grey(step - 2, 0) + grey(step + 2, 0) - own * 2));
        cell[3 * cells] = total / (step + 1);
        cell[4 * cells] = peak;
        cell[6 * cells] = soft;
    }
    total = 0.0f;
    peak = LOWEST;
    for (int step = n_steps - 1; step >= 0; --step) {
        float* cell = out + step * n_rays;
        total += cell[0];
        peak = fmaxf(peak, cell[6 * cells]);
        cell[5 * cells] = total / (n_steps - step);
        cell[6 * cells] = peak;
    }
}
