// Simulated annealing, then iterated conditional modes, of closed quintic splines on maps of image energy.
//   in   maps (n, side, side); counts, index and streams (count,); fences (count, 6); basis (2, 7, 32);
//        stiffness (7,)
//   out  energies (count,); moved (count, most, 2), which holds the starting points on entry
// Launch: a block of one warp for each spline, with a lane for each sample of the four segments that a
//   point moves. All lanes reach the same decisions. Shared memory holds 2 * most floats.
// Contract: Backend.anneal. CPU twin: stdsnake_gpu/backends/cpu/anneal.py.

constexpr int WARP = 32, NEIGHBOURS = 7, MIDDLE = 3, SEGMENT_SAMPLES = 8, ICM_SWEEPS = 32;
constexpr float SHORTEST_SIDE = 2.0f, ANCHOR_CLEARANCE = 0.5f;

struct Spline {
    float* points;
    const float *map, *fence, *basis, *stiffness;
    int count, side;
};

// What a point's moves depend on: this lane's sample and tangent, the point, its normal and the internal pull.
struct Site {
    float x, y, dx, dy, px, py, nx, ny, pull_x, pull_y;
};

__device__ unsigned hashed(unsigned value) {
    value = (value ^ value >> 16) * 0x21F0AAADu;
    value = (value ^ value >> 15) * 0x735A2D97u;
    return value ^ value >> 15;
}

__device__ __forceinline__ const float* point(const Spline& s, int i) {
    return s.points + 2 * (i < 0 ? i + s.count : i >= s.count ? i - s.count : i);
}

__device__ __forceinline__ Site site_of(const Spline& s, int i) {
    Site at = {};
    at.x = at.px = point(s, i)[0];
    at.y = at.py = point(s, i)[1];
#pragma unroll
    for (int j = 0; j < NEIGHBOURS; ++j) {
        const float off_x = point(s, i + j - MIDDLE)[0] - at.px, off_y = point(s, i + j - MIDDLE)[1] - at.py;
        const float place = s.basis[j * WARP], slope = s.basis[(NEIGHBOURS + j) * WARP];
        at.x += place * off_x;
        at.y += place * off_y;
        at.dx += slope * off_x;
        at.dy += slope * off_y;
        at.pull_x += s.stiffness[j] * off_x;
        at.pull_y += s.stiffness[j] * off_y;
    }
    const float nx = point(s, i + 1)[1] - point(s, i - 1)[1], ny = point(s, i - 1)[0] - point(s, i + 1)[0];
    const float length = fmaxf(sqrtf(nx * nx + ny * ny), 1e-6f);
    at.nx = nx / length;
    at.ny = ny / length;
    return at;
}

// The image energy of a point's four segments after a move, plus the change in internal energy.
__device__ __forceinline__ float energy_of(const Spline& s, const Site& at, float move) {
    const float place = s.basis[MIDDLE * WARP], slope = s.basis[(NEIGHBOURS + MIDDLE) * WARP];
    const float dx = at.dx + slope * (move * at.nx), dy = at.dy + slope * (move * at.ny);
    const float x = fminf(fmaxf(at.x + place * (move * at.nx), 0.0f), s.side - 1.0f);
    const float y = fminf(fmaxf(at.y + place * (move * at.ny), 0.0f), s.side - 1.0f);
    const int column = min(int(x), s.side - 2), row = min(int(y), s.side - 2);
    const float *upper = s.map + row * s.side + column, *lower = upper + s.side;
    const float above = upper[0] + (upper[1] - upper[0]) * (x - column);
    const float below = lower[0] + (lower[1] - lower[0]) * (x - column);
    float image = (above + (below - above) * (y - row)) * sqrtf(dx * dx + dy * dy);
#pragma unroll
    for (int bits = WARP / 2; bits; bits /= 2) image += __shfl_xor_sync(0xffffffffu, image, bits, WARP);
    image = __shfl_sync(0xffffffffu, image, 0, WARP);  // a fused multiply-add can round the lanes' sums apart
    const float pull = at.nx * at.pull_x + at.ny * at.pull_y;
    return image / SEGMENT_SAMPLES + move * (2 * pull + move * s.stiffness[MIDDLE]);
}

// Whether the origin is clear on the inner side of the line from a to b.
__device__ __forceinline__ bool faces(float ax, float ay, float bx, float by) {
    const float cross = ax * by - ay * bx, squared = (bx - ax) * (bx - ax) + (by - ay) * (by - ay);
    return cross > 0 && cross * cross > ANCHOR_CLEARANCE * ANCHOR_CLEARANCE * squared;
}

__device__ __forceinline__ bool allowed(const Spline& s, int i, const Site& at, float move, bool anchored) {
    float x = at.px + move * at.nx, y = at.py + move * at.ny;
    if (!(s.fence[2] <= x && x <= s.fence[4] && s.fence[3] <= y && y <= s.fence[5])) return false;
    x -= s.fence[0];
    y -= s.fence[1];
    const float old_x = at.px - s.fence[0], old_y = at.py - s.fence[1];
#pragma unroll
    for (int way = -1; way <= 1; way += 2) {
        const float next_x = point(s, i + way)[0] - s.fence[0], next_y = point(s, i + way)[1] - s.fence[1];
        const float side = (next_x - x) * (next_x - x) + (next_y - y) * (next_y - y);
        const float old_side = (next_x - old_x) * (next_x - old_x) + (next_y - old_y) * (next_y - old_y);
        if (side < SHORTEST_SIDE * SHORTEST_SIDE && side < old_side) return false;
        const bool faced = anchored && faces(old_x, way * old_y, next_x, way * next_y);
        if (faced && !faces(x, way * y, next_x, way * next_y)) return false;
    }
    return true;
}

__device__ __forceinline__ void shift(const Spline& s, int i, const Site& at, float move) {
    __syncthreads();
    if (threadIdx.x == 0) {
        s.points[2 * i] = at.px + move * at.nx;
        s.points[2 * i + 1] = at.py + move * at.ny;
    }
    __syncthreads();
}

extern "C" __global__ void anneal(const float* __restrict__ maps, const int* __restrict__ counts,
                                  const int* __restrict__ index, const float* __restrict__ fences,
                                  const int* __restrict__ streams, const float* __restrict__ basis,
                                  const float* __restrict__ stiffness, float* __restrict__ energies,
                                  float* __restrict__ moved, int side, int most, int sweeps, float heat, float reach,
                                  float step, int steps) {
    extern __shared__ float points[];
    const long long item = blockIdx.x;
    const Spline s = {points, maps + (long long)index[item] * side * side, fences + 6 * item,
                      basis + threadIdx.x, stiffness, counts[item], side};
    float* stored = moved + item * most * 2;
    for (int k = threadIdx.x; k < 2 * s.count; k += WARP) points[k] = stored[k];
    __syncthreads();

    const unsigned key = hashed(streams[item]);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
        const float temperature = heat / logf(2.0f + sweep);
        for (int i = 0; i < s.count; ++i) {
            const unsigned bits = hashed(key ^ hashed(sweep * s.count + i));
            const float u = ((bits >> 16) + 0.5f) / 32768 - 1, move = reach * u * fabsf(u);
            const Site at = site_of(s, i);
            if (!allowed(s, i, at, move, true)) continue;
            const float rise = energy_of(s, at, move) - energy_of(s, at, 0.0f);
            if (rise < -temperature * logf(((bits & 0xFFFF) + 0.5f) / 65536)) shift(s, i, at, move);
        }
    }

    for (int level = 0; level < steps; ++level, step /= 4) {
        bool at_rest = false;
        for (int sweep = 0; sweep < ICM_SWEEPS && !at_rest; ++sweep) {
            at_rest = true;
            for (int i = 0; i < s.count; ++i) {
                const Site at = site_of(s, i);
                float best = 0.0f, least = energy_of(s, at, 0.0f);
                for (int k = 0; k < 4; ++k) {
                    const float move = (k % 2 ? -step : step) * (k / 2 + 1);  // 1, -1, 2, -2 steps
                    const float energy = energy_of(s, at, move);
                    if (energy < least && allowed(s, i, at, move, false)) {
                        best = move;
                        least = energy;
                        at_rest = false;
                    }
                }
                if (best != 0.0f) shift(s, i, at, best);
            }
        }
    }

    float total = 0.0f;
    for (int i = 0; i < s.count; ++i) {  // each segment is met from four points
        const Site at = site_of(s, i);
        total += energy_of(s, at, 0.0f) / 4 + (at.px - s.fence[0]) * at.pull_x + (at.py - s.fence[1]) * at.pull_y;
    }
    if (threadIdx.x == 0) energies[item] = total;
    for (int k = threadIdx.x; k < 2 * s.count; k += WARP) stored[k] = points[k];
}
