// The cheapest closed path through each item's costs, refined and smoothed.
//   in   costs (count, n_steps, n_rays) int16
//   out  path (count, n_rays), in steps
// Launch: a block for each item, with a thread for each step or more. Shared memory holds 2 * n_steps + n_rays
//   floats, then the int16 costs of 32 rays, then the int8 moves of the last lap and a half, which are all
//   that the way back needs.
// Contract: Backend.closed_path. CPU twin: stdsnake_gpu/backends/cpu/closed_path.py.

constexpr int MAX_JUMP = 3, TILE = 32;  // rays whose costs are read together
constexpr float COST_UNIT = 256.0f;

// The lowest point of the parabola through a step and its neighbours, within half a step.
__device__ float refined(const short* line, int step, int n_steps, int n_rays) {
    if (step == 0 || step == n_steps - 1) return step;
    const float before = line[(step - 1) * n_rays], after = line[(step + 1) * n_rays];
    const float curvature = before + after - 2 * line[step * n_rays];
    return curvature > 0 ? step + fminf(fmaxf((before - after) / (2 * curvature), -0.5f), 0.5f) : step;
}

extern "C" __global__ void closed_path(const short* __restrict__ costs, float* __restrict__ path, int n_steps,
                                       int n_rays, float stiffness) {
    extern __shared__ float memory[];
    const int step = threadIdx.x, half = n_rays / 2;
    costs += (long long)blockIdx.x * n_steps * n_rays;
    float* best = memory;  // two rows, read and written in turn
    float* found = best + 2 * n_steps;
    short* by_ray = reinterpret_cast<short*>(found + n_rays);
    signed char* moves = reinterpret_cast<signed char*>(by_ray + TILE * n_steps);
    const float bend = rintf(stiffness * COST_UNIT);  // whole numbers keep the sums exact

    if (step < n_steps) best[step] = 0.0f;

    for (int visit = 0; visit < 2 * n_rays; ++visit) {
        if (visit % TILE == 0) {
            for (int cell = threadIdx.x; cell < TILE * n_steps; cell += blockDim.x) {
                const int ray = (visit + half + cell % TILE) % n_rays;
                by_ray[cell % TILE * n_steps + cell / TILE] = costs[cell / TILE * n_rays + ray];
            }
            __syncthreads();
        }
        if (step < n_steps) {
            const float* before = best + visit % 2 * n_steps;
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
            best[(visit + 1) % 2 * n_steps + step] = least + by_ray[visit % TILE * n_steps + step];
            if (visit >= half) moves[(visit - half) * n_steps + step] = (signed char)move;
        }
        __syncthreads();
    }

    if (threadIdx.x == 0) {
        int at = n_steps / 2;
        for (int other = 0; other < n_steps; ++other) at = best[other] < best[at] ? other : at;
        for (int ray = n_rays + half - 1; ray >= 0; --ray) {
            if (ray < n_rays) found[ray] = at;
            at += moves[ray * n_steps + at];
        }
    }
    __syncthreads();
    for (int ray = threadIdx.x; ray < n_rays; ray += blockDim.x) {
        found[ray] = refined(costs + ray, int(found[ray]), n_steps, n_rays);
    }
    __syncthreads();

    for (int ray = threadIdx.x; ray < n_rays; ray += blockDim.x) {
        const float near = found[(ray + n_rays - 1) % n_rays] + found[(ray + 1) % n_rays];
        const float far = found[(ray + n_rays - 2) % n_rays] + found[(ray + 2) % n_rays];
        path[(long long)blockIdx.x * n_rays + ray] = (6 * found[ray] + 4 * near + far) / 16;
    }
}
