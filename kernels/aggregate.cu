// Adds the prior and the bounds to the costs, and passes messages both ways along the sequence.
//   in   costs (n_frames, n_steps, n_rays) int16; guides (n_frames, 3, n_rays)
//   out  totals (count, n_steps, n_rays) int16, for frames first to first + count
// Launch: grid (count / block rounded up, n_rays / 32), block (32 rays, n_steps / 8 rounded up), and 6 floats
//   of shared memory a thread. A thread keeps a run of 8 steps in registers, and hears of the other runs
//   through their ends, so a frame takes one barrier and no sweep along the whole ray.
// Contract: Backend.aggregate. CPU twin: stdsnake_gpu/backends/cpu/aggregate.py.

constexpr int WARP = 32, RUN = 8;
constexpr float COST_UNIT = 256.0f, INT16_LIMIT = 32767.0f, HUGE_COST = 1e30f;

// Turns one ray's costs into the least cost of arriving at each step, above the cheapest.
// `ends` is this ray's column of (runs, 3, WARP): each run's first and last arrival, and its cheapest.
__device__ __forceinline__ void spread(float (&message)[RUN], float* ends, float rise, float ceiling) {
    const int run = threadIdx.y, runs = blockDim.y;
    float least = message[0];
#pragma unroll
    for (int k = 1; k < RUN; ++k) {
        least = fminf(least, message[k]);
        message[k] = fminf(message[k], message[k - 1] + rise);
    }
#pragma unroll
    for (int k = RUN - 2; k >= 0; --k) message[k] = fminf(message[k], message[k + 1] + rise);
    ends[3 * run * WARP] = message[0];
    ends[(3 * run + 1) * WARP] = message[RUN - 1];
    ends[(3 * run + 2) * WARP] = least;
    __syncthreads();

    float from_below = HUGE_COST, from_above = HUGE_COST;
    for (int other = 0; other < runs; ++other) {
        const float* own = ends + 3 * other * WARP;
        if (other < run) from_below = fminf(from_below, own[WARP] + rise * ((run - other - 1) * RUN + 1));
        if (other > run) from_above = fminf(from_above, own[0] + rise * ((other - run - 1) * RUN + 1));
        least = fminf(least, own[2 * WARP]);
    }
#pragma unroll
    for (int k = 0; k < RUN; ++k) {
        const float from_afar = fminf(from_below + rise * k, from_above + rise * (RUN - 1 - k));
        message[k] = fminf(fminf(message[k], from_afar) - least, ceiling);
    }
}

extern "C" __global__ void aggregate(const short* __restrict__ costs, const float* __restrict__ guides,
                                     short* __restrict__ totals, int n_frames, int n_steps, int n_rays,
                                     int first, int count, float prior_weight, float prior_reach,
                                     float wall_weight, float slope, float ceiling, float decay, float weight,
                                     int block, int run_in) {
    extern __shared__ float ends[];  // two sets, used in turn, so that none is written while it is read
    const int ray = blockIdx.y * WARP + threadIdx.x, lowest = threadIdx.y * RUN;
    const int begin = first + blockIdx.x * block, end = min(begin + block, first + count);
    const long long cells = n_steps * n_rays;
    int turn = 0;

    for (int way = 1; way >= -1; way -= 2) {
        float message[RUN] = {};
        const int entry = way == 1 ? max(begin - run_in, 0) : min(end + run_in, n_frames) - 1;
        for (int frame = entry; frame != (way == 1 ? end : begin - 1); frame += way) {
            const float* guide = guides + (long long)frame * 3 * n_rays + ray;
            const float prior = guide[0], low = guide[n_rays], high = guide[2 * n_rays];
            const bool wanted = frame >= begin && frame < end;
            const long long in = frame * cells + ray, out = in - first * cells;
            short cost[RUN], so_far[RUN];  // all are asked for before any is waited for
#pragma unroll
            for (int k = 0; k < RUN; ++k) {
                const int at = min(lowest + k, n_steps - 1) * n_rays;
                cost[k] = costs[in + at];
                so_far[k] = wanted && way == -1 ? totals[out + at] : 0;
            }
#pragma unroll
            for (int k = 0; k < RUN; ++k) {
                const int step = lowest + k;
                const float astray = fminf(fabsf(prior - step), prior_reach);
                const float beyond = fminf(fmaxf(fmaxf(low - step, step - high), 0.0f), prior_reach);
                const float own = cost[k] + beyond * (wall_weight * COST_UNIT) +
                                  astray * astray * (prior_weight * COST_UNIT);
                const float total = (way == 1 ? own : so_far[k]) + message[k] * weight;
                if (wanted && step < n_steps) totals[out + step * n_rays] = short(rintf(fminf(total, INT16_LIMIT)));
                message[k] = step < n_steps ? own + message[k] * decay : HUGE_COST;
            }
            turn = 1 - turn;
            spread(message, ends + turn * 3 * blockDim.y * WARP + threadIdx.x, slope * COST_UNIT, ceiling * COST_UNIT);
        }
    }
}
