// Resamples frames along rays, bilinearly; points outside take the nearest edge value.
//   in   frames (n, height, width) of the entry point's type; index (count,); rays (n_fans, 4, n_rays);
//        tone (n_tones, 5). n_fans and n_tones are count or 1.
//   out  strips (count, 2, n_steps, n_rays); the ray varies fastest, so a warp's writes coalesce
// Launch: grid (count, n_steps * n_rays / blockDim.x rounded up), a thread for each cell of one channel.
//   Offsets are 64-bit: a pullback can exceed 2^31 pixels.
// Contract: Backend.unroll. CPU twin: stdsnake_gpu/backends/cpu/unroll.py. Change the two together.
#include "bilinear.cuh"

template <typename Pixel>
__device__ void unroll(const Pixel* frames, const int* index, const float* rays, const float* tone,
                       float* strips, int height, int width, int n_fans, int n_tones, int n_steps,
                       int n_rays, int first, int along, int across) {
    const int item = blockIdx.x, within = blockIdx.y * blockDim.x + threadIdx.x, cells = n_steps * n_rays;
    if (within >= cells) return;
    const int step = within / n_rays, ray = within % n_rays;
    const Pixel* frame = frames + (long long)index[item] * height * width;

    float middle[4], spread[4];  // this ray, and how it changes towards its neighbours
#pragma unroll
    for (int part = 0; part < 4; ++part) {
        const float* line = rays + ((long long)(item % n_fans) * 4 + part) * n_rays;
        middle[part] = line[ray];
        spread[part] = line[(ray + 1) % n_rays] - line[(ray + n_rays - 1) % n_rays];
    }
    float total = 0.0f;
    for (int i = 0; i < along; ++i) {
        const float distance = first + step + (i + 0.5f) / along - 0.5f;
        for (int j = 0; j < across; ++j) {
            const float lean = ((j + 0.5f) / across - 0.5f) / 2;
            const float x = middle[0] + lean * spread[0] + (middle[2] + lean * spread[2]) * distance;
            const float y = middle[1] + lean * spread[1] + (middle[3] + lean * spread[3]) * distance;
            total += bilinear(frame, height, width, x, y);
        }
    }
    const float grey = total * (1.0f / (along * across));
    const float* toning = tone + (item % n_tones) * 5;
    const float unlike = (grey - toning[3]) * toning[4];
    float* out = strips + (long long)item * 2 * cells + within;
    out[0] = fminf(fmaxf((grey - toning[0]) * toning[1], -toning[2]), toning[2]);
    out[cells] = 1.0f - 1.0f / (1.0f + unlike * unlike);
}

#define ENTRY_POINT(name, Pixel)                                                                         \
    extern "C" __global__ void name(const Pixel* frames, const int* index, const float* rays,            \
                                    const float* tone, float* strips, int height, int width, int n_fans, \
                                    int n_tones, int n_steps, int n_rays, int first, int along,          \
                                    int across) {                                                        \
        unroll(frames, index, rays, tone, strips, height, width, n_fans, n_tones, n_steps, n_rays,       \
               first, along, across);                                                                    \
    }

ENTRY_POINT(unroll_uint8, unsigned char)
ENTRY_POINT(unroll_int16, short)
ENTRY_POINT(unroll_uint16, unsigned short)
ENTRY_POINT(unroll_float32, float)
