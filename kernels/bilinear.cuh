// A frame's grey value between its pixels; points outside take the nearest edge value.

template <typename Pixel>
__device__ float bilinear(const Pixel* frame, int height, int width, float x, float y) {
    x = fminf(fmaxf(x, 0.0f), width - 1.0f);
    y = fminf(fmaxf(y, 0.0f), height - 1.0f);
    const int column = min(int(x), width - 2), row = min(int(y), height - 2);
    const Pixel* corner = frame + row * width + column;
    const float a = corner[0], b = corner[1], c = corner[width], d = corner[width + 1];
    const float upper = a + (b - a) * (x - column), lower = c + (d - c) * (x - column);
    return upper + (lower - upper) * (y - row);
}
