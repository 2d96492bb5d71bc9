// Adds the prior and the bounds to the costs, and passes messages both ways along the sequence.
//   in   costs (n_frames, n_steps, n_rays) int16; guides (n_frames, 3, n_rays)
//   out  totals (count, n_steps, n_rays) int16, for frames first to first + count
// Launch: grid (count / block rounded up, n_rays / 32), block (32 rays, any number of steps), and
//   n_steps * 32 floats of shared memory. All warps load and store; the first one sweeps along the rays.
// Contract: Backend.aggregate. CPU twin: stdsnake_gpu/backends/cpu/aggregate.py.

constexpr int WARP = 32;
constexpr float COST_UNIT = 256.0f, INT16_LIMIT = 32767.0f, HUGE_COST = 1e30f;

// Turns one ray's costs into the least cost of arriving at each step, above the cheapest.
__device__ void sweep(float* message, int n_steps, float rise, float ceiling) {
    float running = HUGE_COST, least = HUGE_COST;
    for (int step = 0; step < n_steps; ++step) {
        running = fminf(message[step * WARP], running + rise);
        least = fminf(least, running);
        message[step * WARP] = running;
    }
    running = ceiling;
    for (int step = n_steps - 1; step >= 0; --step) {
        running = fminf(fminf(message[step * WARP] - least, ceiling), running + rise);
        message[step * WARP] = running;
    }
}

extern "C" __global__ void aggregate(const short* __restrict__ costs, const float* __restrict__ guides,
                                     short* __restrict__ totals, int n_frames, int n_steps, int n_rays,
                                     int first, int count, float prior_weight, float prior_reach,
                                     float wall_weight, float slope, float ceiling, float decay, float weight,
                                     int block, int run_in) {
    extern __shared__ float messages[];  // (n_steps, WARP)
    float* message = messages + threadIdx.x;
    const int ray = blockIdx.y * WARP + threadIdx.x;
    const int begin = first + blockIdx.x * block, end = min(begin + block, first + count);
    const long long cells = n_steps * n_rays;

    for (int way = 1; way >= -1; way -= 2) {
        for (int step = threadIdx.y; step < n_steps; step += blockDim.y) message[step * WARP] = 0.0f;
        const int entry = way == 1 ? max(begin - run_in, 0) : min(end + run_in, n_frames) - 1;
        for (int frame = entry; frame != (way == 1 ? end : begin - 1); frame += way) {
            const float* guide = guides + (long long)frame * 3 * n_rays + ray;
            const float prior = guide[0], low = guide[n_rays], high = guide[2 * n_rays];
            for (int step = threadIdx.y; step < n_steps; step += blockDim.y) {
                const float astray = fminf(fabsf(prior - step), prior_reach);
                const float beyond = fminf(fmaxf(fmaxf(low - step, step - high), 0.0f), prior_reach);
                const float own = costs[frame * cells + step * n_rays + ray] +
                                  beyond * (wall_weight * COST_UNIT) +
                                  astray * astray * (prior_weight * COST_UNIT);
                const float heard = message[step * WARP];
                if (frame >= begin && frame < end) {
                    short* total = totals + (frame - first) * cells + step * n_rays + ray;
                    *total = short(rintf(fminf((way == 1 ? own : *total) + heard * weight, INT16_LIMIT)));
                }
                message[step * WARP] = own + heard * decay;
            }
            __syncthreads();
            if (threadIdx.y == 0) sweep(message, n_steps, slope * COST_UNIT, ceiling * COST_UNIT);
            __syncthreads();
        }
    }
}
