// Samples frames at the same points, bilinearly, and standardises each frame's samples.
//   in   frames (n, height, width) of the entry point's type; index (count,); poses (n_poses, 2, 3), with
//        n_poses count or 1; points (2, n_points)
//   out  deviations (count,); samples (count, n_points)
// Launch: a block for each item, of a power of two threads, with a float of shared memory for each.
// Contract: Backend.sample_frames. CPU twin: stdsnake_gpu/backends/cpu/sample_frames.py.
#include "bilinear.cuh"

// The sum of every thread's value, given to all of them.
__device__ float block_sum(float value, float* sums) {
    sums[threadIdx.x] = value;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
        __syncthreads();
    }
    const float total = sums[0];
    __syncthreads();
    return total;
}

template <typename Pixel>
__device__ void sample_frames(const Pixel* frames, const int* index, const float* poses, const float* points,
                              float* deviations, float* samples, int height, int width, int n_poses,
                              int n_points, float* sums) {
    const int item = blockIdx.x;
    const Pixel* frame = frames + (long long)index[item] * height * width;
    const float* pose = poses + item % n_poses * 6;
    float* found = samples + (long long)item * n_points;
    const auto grey = [&](int point) {
        const float u = points[point], v = points[n_points + point];
        return bilinear(frame, height, width, u * pose[0] + v * pose[1] + pose[2], u * pose[3] + v * pose[4] + pose[5]);
    };

    const float origin = grey(0);  // sums about it keep their digits under any offset of the grey values
    float total = 0.0f;
    for (int point = threadIdx.x; point < n_points; point += blockDim.x) total += found[point] = grey(point) - origin;
    const float mean = block_sum(total, sums) / n_points;
    total = 0.0f;
    for (int point = threadIdx.x; point < n_points; point += blockDim.x) total += (found[point] - mean) * (found[point] - mean);
    const float deviation = sqrtf(block_sum(total, sums) / n_points), gain = deviation > 0 ? 1 / deviation : 0.0f;
    for (int point = threadIdx.x; point < n_points; point += blockDim.x) found[point] = (found[point] - mean) * gain;
    if (threadIdx.x == 0) deviations[item] = deviation;
}

#define ENTRY(name, Pixel)                                                                                   \
    extern "C" __global__ void sample_frames_##name(const Pixel* frames, const int* index, const float* poses, \
                                                    const float* points, float* deviations, float* samples,  \
                                                    int height, int width, int n_poses, int n_points) {      \
        extern __shared__ float sums[];                                                                      \
        sample_frames(frames, index, poses, points, deviations, samples, height, width, n_poses, n_points, sums); \
    }

ENTRY(uint8, unsigned char)
ENTRY(int16, short)
ENTRY(uint16, unsigned short)
ENTRY(float32, float)
