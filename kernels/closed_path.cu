// The cheapest closed path through each item's costs, refined and smoothed.
//   in   costs (count, n_steps, n_rays) int16
//   out  path (count, n_rays), in steps
// Launch: a block for each item, with a thread for each step or more. Shared memory holds
//   2 * n_steps + n_rays floats, then n_rays * n_steps int16 costs, then 2 * n_rays * n_steps int8 moves.
// Contract: Backend.closed_path. CPU twin: stdsnake_gpu/backends/cpu/closed_path.py.

constexpr int MAX_JUMP = 3;
constexpr float COST_UNIT = 256.0f;

// The lowest point of the parabola through a step and its neighbours, within half a step.
__device__ float refined(const short* line, int step, int n_steps) {
    if (step == 0 || step == n_steps - 1) return step;
    const float before = line[step - 1], after = line[step + 1], curvature = before + after - 2 * line[step];
    return curvature > 0 ? step + fminf(fmaxf((before - after) / (2 * curvature), -0.5f), 0.5f) : step;
}

extern "C" __global__ void closed_path(const short* __restrict__ costs, float* __restrict__ path, int n_steps,
                                       int n_rays, float stiffness) {
    extern __shared__ float memory[];
    const int cells = n_steps * n_rays, step = threadIdx.x;
    float* best = memory;  // two rows, read and written in turn
    float* found = best + 2 * n_steps;
    short* by_ray = reinterpret_cast<short*>(found + n_rays);
    signed char* moves = reinterpret_cast<signed char*>(by_ray + cells);
    const float bend = rintf(stiffness * COST_UNIT);  // whole numbers keep the sums exact

    for (int cell = threadIdx.x; cell < cells; cell += blockDim.x) {
        by_ray[cell % n_rays * n_steps + cell / n_rays] = costs[(long long)blockIdx.x * cells + cell];
    }
    if (step < n_steps) best[step] = 0.0f;
    __syncthreads();

    for (int turn = 0; turn < 2 * n_rays; ++turn) {
        if (step < n_steps) {
            const float* before = best + turn % 2 * n_steps;
            float least = before[step];
            int move = 0;
#pragma unroll
            for (int k = 0; k < 2 * MAX_JUMP; ++k) {
                const int jump = k % 2 ? k / 2 + 1 : -(k / 2 + 1);  // -1, 1, -2, 2 ...
                if (step + jump < 0 || step + jump >= n_steps) continue;
                const float cost = before[step + jump] + bend * (jump * jump);
                if (cost < least) {
                    least = cost;
                    move = jump;
                }
            }
            const int ray = (turn + n_rays / 2) % n_rays;
            best[(turn + 1) % 2 * n_steps + step] = least + by_ray[ray * n_steps + step];
            moves[turn * n_steps + step] = (signed char)move;
        }
        __syncthreads();
    }

    if (threadIdx.x == 0) {
        int at = n_steps / 2;
        for (int other = 0; other < n_steps; ++other) at = best[other] < best[at] ? other : at;
        for (int ray = n_rays + n_rays / 2 - 1; ray >= 0; --ray) {
            if (ray < n_rays) found[ray] = refined(by_ray + ray * n_steps, at, n_steps);
            at += moves[(ray + n_rays / 2) * n_steps + at];
        }
    }
    __syncthreads();

    for (int ray = threadIdx.x; ray < n_rays; ray += blockDim.x) {
        const float near = found[(ray + n_rays - 1) % n_rays] + found[(ray + 1) % n_rays];
        const float far = found[(ray + n_rays - 2) % n_rays] + found[(ray + 2) % n_rays];
        path[(long long)blockIdx.x * n_rays + ray] = (6 * found[ray] + 4 * near + far) / 16;
    }
}
