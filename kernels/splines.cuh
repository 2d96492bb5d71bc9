// What the kernels of the B-spline snakes share. CPU twin: stdsnake_gpu/backends/cpu/splines.py.

constexpr int SAMPLES = 4;  // of a patch

// The weight of a control point at this parameter from its knot.
__device__ __forceinline__ float basis_weight(float offset) {
    const float outer = fmaxf(2 - fabsf(offset), 0.0f), inner = fmaxf(1 - fabsf(offset), 0.0f);
    return (outer * outer * outer - 4 * inner * inner * inner) / 6;
}

// The curve of n control points (n, 2), at a parameter within half a segment of a knot.
__device__ __forceinline__ void point_at(const float* points, int n, int knot, float offset, float& x, float& y) {
    x = points[2 * knot], y = points[2 * knot + 1];
    float dx = 0.0f, dy = 0.0f;  // small numbers round less
#pragma unroll
    for (int k = -2; k <= 2; ++k) {
        const int p = (knot + k + n) % n;
        dx += basis_weight(offset - k) * (points[2 * p] - x);
        dy += basis_weight(offset - k) * (points[2 * p + 1] - y);
    }
    x += dx, y += dy;
}

// The row of a table (count, columns) at a share of the way round, from -1 to 1.
struct BetweenPatches {
    const float *low, *high;
    float part;

    __device__ __forceinline__ BetweenPatches(const float* table, int count, int columns, float share) {
        const float place = share * count;
        const int before = int(floorf(place)) + count;
        low = table + before % count * columns, high = table + (before + 1) % count * columns;
        part = place - floorf(place);
    }
    __device__ __forceinline__ float operator[](int i) const { return low[i] + part * (high[i] - low[i]); }
};

// Catmull-Rom's cubic along one axis of a box, whose pixels start at the place `origin`.
// Where the place has to be held inside the box, the slope is zero.
struct Cubic {
    int first;
    float value[4], slope[4];

    __device__ __forceinline__ Cubic(float place, int origin, int size) {
        const float held = fminf(fmaxf(place, origin + 1.0f), origin + size - 2.0f), loose = held == place;
        first = min(int(floorf(held)) - origin, size - 3) - 1;
#pragma unroll
        for (int tap = 0; tap < 4; ++tap) {
            const float side = tap < 2 ? 1.0f : -1.0f, d = (held - (origin + first + tap)) * side;
            const bool near = tap == 1 || tap == 2;
            value[tap] = near ? (1.5f * d - 2.5f) * d * d + 1 : ((2.5f - 0.5f * d) * d - 4) * d + 2;
            slope[tap] = (near ? (4.5f * d - 5) * d : (5 - 1.5f * d) * d - 4) * side * loose;
        }
    }
};

__device__ __forceinline__ float length(float x, float y) { return sqrtf(x * x + y * y); }

__device__ __forceinline__ float dot(const float* one, const float* other, int count) {
    float total = 0.0f;
    for (int i = 0; i < count; ++i) total += one[i] * other[i];
    return total;
}
