// Adds the prior and the bounds to the costs, and passes messages both ways along the sequence.
//   in   costs (n_frames, n_steps, n_rays) int16; guides (n_frames, 3, n_rays)
//   out  totals and from_later (count, n_steps, n_rays) int16, for frames first to first + count
// Launch: grid (count / block rounded up, n_rays / blockDim.x, 2 directions), block (some rays, n_steps / 4
//   rounded up), and 6 floats of shared memory a thread. A thread keeps a run of 4 steps in registers, and
//   hears of the other runs through their ends, so a frame takes one barrier and no sweep along the whole ray.
//   The two directions run side by side, and `aggregate_sum` then adds from_later to totals, a block a frame.
// Contract: Backend.aggregate. CPU twin: stdsnake_gpu/backends/cpu/aggregate.py.

constexpr int RUN = 4;
constexpr float COST_UNIT = 256.0f, INT16_LIMIT = 32767.0f, HUGE_COST = 1e30f;

// Turns one ray's costs into the least cost of arriving at each step, above the cheapest.
// `ends` is this ray's column of (runs, 3, blockDim.x): each run's first and last arrival, and its cheapest.
__device__ __forceinline__ void spread(float (&message)[RUN], float* ends, float rise, float ceiling) {
    const int run = threadIdx.y, runs = blockDim.y, rays = blockDim.x;
    float least = message[0];
#pragma unroll
    for (int k = 1; k < RUN; ++k) {
        least = fminf(least, message[k]);
        message[k] = fminf(message[k], message[k - 1] + rise);
    }
#pragma unroll
    for (int k = RUN - 2; k >= 0; --k) message[k] = fminf(message[k], message[k + 1] + rise);
    ends[3 * run * rays] = message[0];
    ends[(3 * run + 1) * rays] = message[RUN - 1];
    ends[(3 * run + 2) * rays] = least;
    __syncthreads();

    float from_below = HUGE_COST, from_above = HUGE_COST;
    for (int other = 0; other < runs; ++other) {
        const float* theirs = ends + 3 * other * rays;
        if (other < run) from_below = fminf(from_below, theirs[rays] + rise * ((run - other - 1) * RUN + 1));
        if (other > run) from_above = fminf(from_above, theirs[0] + rise * ((other - run - 1) * RUN + 1));
        least = fminf(least, theirs[2 * rays]);
    }
#pragma unroll
    for (int k = 0; k < RUN; ++k) {
        const float from_afar = fminf(from_below + rise * k, from_above + rise * (RUN - 1 - k));
        message[k] = fminf(fminf(message[k], from_afar) - least, ceiling);
    }
}

extern "C" __global__ void aggregate(const short* __restrict__ costs, const float* __restrict__ guides,
                                     short* __restrict__ totals, short* __restrict__ from_later, int n_frames,
                                     int n_steps, int n_rays, int first, int count, float prior_weight,
                                     float prior_reach, float wall_weight, float slope, float ceiling,
                                     float decay, float weight, int block, int run_in) {
    extern __shared__ float ends[];  // two sets, used in turn, so that none is written while it is read
    const int ray = blockIdx.y * blockDim.x + threadIdx.x, lowest = threadIdx.y * RUN;
    const int begin = first + blockIdx.x * block, end = min(begin + block, first + count);
    const long long cells = n_steps * n_rays;
    const int way = blockIdx.z == 0 ? 1 : -1;
    const int entry = way == 1 ? max(begin - run_in, 0) : min(end + run_in, n_frames) - 1;
    short* output = way == 1 ? totals : from_later;
    float message[RUN] = {};

    for (int frame = entry; frame != (way == 1 ? end : begin - 1); frame += way) {
        const float* guide = guides + (long long)frame * 3 * n_rays + ray;
        const float prior = guide[0], low = guide[n_rays], high = guide[2 * n_rays];
        const bool wanted = frame >= begin && frame < end;
        const long long in = frame * cells + ray, out = in - first * cells;
        short cost[RUN];  // all are asked for before any is waited for
#pragma unroll
        for (int k = 0; k < RUN; ++k) cost[k] = costs[in + min(lowest + k, n_steps - 1) * n_rays];
#pragma unroll
        for (int k = 0; k < RUN; ++k) {
            const int step = lowest + k;
            const float astray = fminf(fabsf(prior - step), prior_reach);
            const float beyond = fminf(fmaxf(fmaxf(low - step, step - high), 0.0f), prior_reach);
            const float local = cost[k] + beyond * (wall_weight * COST_UNIT) +
                                astray * astray * (prior_weight * COST_UNIT);
            const float total = (way == 1 ? local : 0.0f) + message[k] * weight;
            if (wanted && step < n_steps) output[out + step * n_rays] = short(rintf(fminf(total, INT16_LIMIT)));
            message[k] = step < n_steps ? local + message[k] * decay : HUGE_COST;
        }
        float* column = ends + frame % 2 * 3 * blockDim.y * blockDim.x + threadIdx.x;
        spread(message, column, slope * COST_UNIT, ceiling * COST_UNIT);
    }
}

extern "C" __global__ void aggregate_sum(const short* __restrict__ from_later, short* __restrict__ totals,
                                         int cells) {
    for (int cell = threadIdx.x; cell < cells; cell += blockDim.x) {
        const long long at = (long long)blockIdx.x * cells + cell;
        totals[at] = short(min(totals[at] + from_later[at], int(INT16_LIMIT)));
    }
}
