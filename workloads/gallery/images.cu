/* Kernels on images and signals: bytes, channels, windows and histograms. */
#include "workloads/gallery.h"

using Byte = unsigned char;

static dim3 covering(int width, int height, dim3 block) {
    return {blocks_for(width, block.x), blocks_for(height, block.y)};
}

/* The stride of three bytes costs nothing. Each thread does too little for so many blocks. */
__device__ inline void to_gray(const Byte *in, Byte *out, int width, int height) {
    if (thread_id() >= width || thread_y() >= height)
        return;
    int i = thread_y() * width + thread_id();
    out[i] = (77 * in[3 * i] + 150 * in[3 * i + 1] + 29 * in[3 * i + 2]) >> 8;
}

__global__ void gray_slow(const Byte *in, Byte *out, int width, int height) {
    to_gray(in, out, width, height);
}

__global__ void gray_fixed(const Byte *in, Byte *out, int width, int height) {
    to_gray(in, out, width, height);
}

PAIR(gray) {
    const int width = 3840, height = run.scaled(2160), count = width * height;
    const dim3 usual(32, 8), large(32, 16);
    DeviceArray<Byte> in = input_of<Byte>(3 * count), out(count);
    auto gray = [](int i) {
        return (77 * input_at(3 * i) + 150 * input_at(3 * i + 1) + 29 * input_at(3 * i + 2)) >> 8;
    };
    run.both(out, count, gray,
             LAUNCH(gray_slow, covering(width, height, usual), usual, in, out, width, height),
             LAUNCH(gray_fixed, covering(width, height, large), large, in, out, width, height));
}

__host__ __device__ inline int clamped(int value, int count) {
    return max(0, min(value, count - 1));
}

__host__ __device__ inline float box_mean(const float *in, int x, int y, int width, int height,
                                          int r) {
    float sum = 0;
    for (int dy = -r; dy <= r; dy++)
        for (int dx = -r; dx <= r; dx++)
            sum += in[clamped(y + dy, height) * width + clamped(x + dx, width)];
    return sum / ((2 * r + 1) * (2 * r + 1));
}

__device__ inline void blur(const float *in, float *out, int x, int y, int width, int height,
                            int radius) {
    if (x < width && y < height)
        out[y * width + x] = box_mean(in, x, y, width, height, radius);
}

__global__ void box_blur_slow(const float *in, float *out, int width, int height, int radius) {
    blur(in, out, thread_y(), thread_id(), width, height, radius);
}

__global__ void box_blur_fixed(const float *in, float *out, int width, int height, int radius) {
    blur(in, out, thread_id(), thread_y(), width, height, radius);
}

PAIR(box_blur) {
    const int width = 1920, height = run.scaled(1080), radius = 2;
    const dim3 block(16, 16);
    Input in(width * height);
    Output out(width * height);
    const std::vector<float> pixels = tabulated<float>(width * height, input_at);
    auto mean = [&](int i) {
        return box_mean(pixels.data(), i % width, i / width, width, height, radius);
    };
    run.both(out, width * height, mean,
             LAUNCH(box_blur_slow, covering(height, width, block), block, in, out, width, height,
                    radius),
             LAUNCH(box_blur_fixed, covering(width, height, block), block, in, out, width, height,
                    radius));
}

__device__ inline void blend(const float *a, const float *b, float *out, int width, int height) {
    int i = thread_y() * width + thread_id();
    if (thread_id() < width && thread_y() < height)
        out[i] = 0.75F * a[i] + 0.25F * b[i];
}

__global__ void tiny_tiles_slow(const float *a, const float *b, float *out, int width, int height) {
    blend(a, b, out, width, height);
}

__global__ void tiny_tiles_fixed(const float *a, const float *b, float *out, int width,
                                 int height) {
    blend(a, b, out, width, height);
}

PAIR(tiny_tiles) {
    const int width = 1280, height = run.scaled(720), count = width * height;
    const dim3 tiny(4, 4), wide(32, 8);
    Input in(2 * count);
    Output out(count);
    run.both(
        out, count, [&](int i) { return 0.75 * input_at(i) + 0.25 * input_at(count + i); },
        LAUNCH(tiny_tiles_slow, covering(width, height, tiny), tiny, in, in + count, out, width,
               height),
        LAUNCH(tiny_tiles_fixed, covering(width, height, wide), wide, in, in + count, out, width,
               height));
}

constexpr int window = 9;

__global__ void median_slow(const float *in, float *out, int count) {
    float sorted[window];
    if (thread_id() >= count)
        return;
#pragma unroll 1
    for (int k = 0; k < window; k++) {
        float value = in[thread_id() + k * count];
        int at = k;
        for (; at > 0 && sorted[at - 1] > value; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    out[thread_id()] = sorted[window / 2];
}

__global__ void median_fixed(const float *in, float *out, int count) {
    float sorted[window];
    if (thread_id() >= count)
        return;
#pragma unroll
    for (int k = 0; k < window; k++) {
        float value = in[thread_id() + k * count];
#pragma unroll
        for (int at = 0; at < k; at++) {
            float larger = fmaxf(sorted[at], value);
            sorted[at] = fminf(sorted[at], value);
            value = larger;
        }
        sorted[k] = value;
    }
    out[thread_id()] = sorted[window / 2];
}

PAIR(median) {
    const int count = run.scaled(1280 * 720, 32), blocks = blocks_for(count, 128);
    Input frames(window * count);
    Output out(count);
    auto median = [&](int i) {
        auto values = tabulated<int>(window, [&](int k) { return input_at(i + k * count); });
        std::sort(values.begin(), values.end());
        return values[window / 2];
    };
    run.both(out, count, median, LAUNCH(median_slow, blocks, 128, frames, out, count),
             LAUNCH(median_fixed, blocks, 128, frames, out, count));
}

constexpr int levels = 64;

__global__ void level_counts_slow(const float *in, unsigned *counts, int count) {
    if (thread_id() < count)
        atomicAdd(&counts[static_cast<int>(in[thread_id()] * levels)], 1);
}

__global__ void level_counts_fixed(const float *in, unsigned *counts, int count) {
    __shared__ unsigned own[levels];
    if (threadIdx.x < levels)
        own[threadIdx.x] = 0;
    __syncthreads();
    if (thread_id() < count)
        atomicAdd(&own[static_cast<int>(in[thread_id()] * levels)], 1);
    __syncthreads();
    if (threadIdx.x < levels)
        atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

PAIR(level_counts) {
    const int count = run.scaled(1920 * 1080), blocks = blocks_for(count, 512);
    auto level = [](int i) { return (mixed(i) % levels + mixed(i) / 256 % levels) / 2; };
    int expected[levels] = {};
    for (int i = 0; i < count; i++)
        expected[level(i)]++;
    Output in(tabulated<float>(count, [&](int i) { return 1.0 * level(i) / levels; }));
    DeviceArray<unsigned> counts(levels);
    run.both(
        counts, levels, [&](int at) { return expected[at]; },
        LAUNCH(level_counts_slow, blocks, 512, in, counts, count),
        LAUNCH(level_counts_fixed, blocks, 512, in, counts, count));
}

struct Complex {
    float re, im;
};

template <typename Sample>
__device__ inline void mix_signals(const Sample *a, const Sample *b, Sample *out, int count) {
    int i = thread_id();
    if (i >= count)
        return;
    Sample x = a[i], y = b[i], product;
    product.re = x.re * y.re - x.im * y.im;
    product.im = x.re * y.im + x.im * y.re;
    out[i] = product;
}

struct alignas(8) AlignedComplex : Complex {};

__global__ void complex_product_slow(const Complex *a, const Complex *b, Complex *out, int count) {
    mix_signals(a, b, out, count);
}

__global__ void complex_product_fixed(const AlignedComplex *a, const AlignedComplex *b,
                                      AlignedComplex *out, int count) {
    mix_signals(a, b, out, count);
}

PAIR(complex_product) {
    const int count = run.scaled(1 << 20), blocks = blocks_for(count, threads);
    Input a(2 * count), b(2 * count);
    Output out(2 * count);
    auto square = [](int i) {
        int re = input_at(i & ~1), im = input_at(i | 1);
        return i % 2 ? 2 * re * im : re * re - im * im;
    };
    run.both(out, 2 * count, square,
             LAUNCH(complex_product_slow, blocks, threads, a.as<Complex>(), b.as<Complex>(),
                    out.as<Complex>(), count),
             LAUNCH(complex_product_fixed, blocks, threads, a.as<AlignedComplex>(),
                    b.as<AlignedComplex>(), out.as<AlignedComplex>(), count));
}

/* From planes to pixels of 16 channels. */
constexpr int channels = 16;

__global__ void pack_channels_slow(const float *planes, float *pixels, int count) {
    int i = thread_id();
    if (i < count)
        for (int c = 0; c < channels; c++)
            pixels[i * channels + c] = planes[c * count + i];
}

__global__ void pack_channels_fixed(const float *planes, float *pixels, int count) {
    __shared__ float tile[threads][channels + 1];
    for (int c = 0; c < channels; c++)
        tile[threadIdx.x][c] = planes[c * count + thread_id()];
    __syncthreads();
    for (int k = threadIdx.x; k < threads * channels; k += threads)
        pixels[blockIdx.x * threads * channels + k] = tile[k / channels][k % channels];
}

PAIR(pack_channels) {
    const int count = run.scaled(640 * 480, threads);
    Input planes(channels * count);
    Output pixels(channels * count);
    run.both(
        pixels, channels * count,
        [&](int i) { return input_at(i % channels * count + i / channels); },
        LAUNCH(pack_channels_slow, count / threads, threads, planes, pixels, count),
        LAUNCH(pack_channels_fixed, count / threads, threads, planes, pixels, count));
}
