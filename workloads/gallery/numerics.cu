/* Small numerical kernels, many of them bound by something other than their sectors. */
#include "workloads/gallery.h"

/* The matrices are stored by columns. */
__device__ inline void update(double *a, const double *x, const double *y, int i, int j, int m,
                              int n) {
    if (i < m && j < n)
        a[i + j * m] += x[i] * y[j];
}

__global__ void rank_one_slow(double *a, const double *x, const double *y, int m, int n) {
    update(a, x, y, thread_y(), thread_id(), m, n);
}

__global__ void rank_one_fixed(double *a, const double *x, const double *y, int m, int n) {
    update(a, x, y, thread_id(), thread_y(), m, n);
}

PAIR(rank_one) {
    const int m = 2560, n = run.scaled(3200, 64);
    DeviceArray<double> x = input_of<double>(m), y = input_of<double>(n), a(m * n);
    run.both(
        a, m * n, [&](int i) { return input_at(i % m) * input_at(i / m); },
        LAUNCH(rank_one_slow, dim3(n / 32, m / 32), dim3(32, 32), a, x, y, m, n),
        LAUNCH(rank_one_fixed, dim3(m / 32, n / 32), dim3(32, 32), a, x, y, m, n));
}

__host__ __device__ inline float orbit(int x, int y, int steps) {
    float value = 0;
    for (int step = 0; step < steps; step++)
        value = fmaf(value, value, (x % 16 + y % 16) / 256.0F) * 0.5F;
    return value;
}

__global__ void fractal_slow(float *out, int width, int steps) {
    out[thread_id() * width + thread_y()] = orbit(thread_y(), thread_id(), steps);
}

__global__ void fractal_fixed(float *out, int width, int steps) {
    out[thread_y() * width + thread_id()] = orbit(thread_id(), thread_y(), steps);
}

PAIR(fractal) {
    const int width = 2048, height = run.scaled(1024, 32), steps = 250;
    Output out(width * height);
    run.both(
        out, width * height, [&](int i) { return orbit(i % width, i / width, steps); },
        LAUNCH(fractal_slow, dim3(height / 32, width / 8), dim3(32, 8), out, width, steps),
        LAUNCH(fractal_fixed, dim3(width / 32, height / 8), dim3(32, 8), out, width, steps));
}

__host__ __device__ inline int hits(unsigned state, int draws) {
    int inside = 0;
    for (int draw = 0; draw < draws; draw++) {
        state = state * 1664525U + 1013904223U;
        unsigned x = state >> 17, y = state & 32767;
        inside += x * x + y * y < 1U << 30;
    }
    return inside;
}

__global__ void monte_carlo_slow(int *inside, int draws) {
    inside[thread_id()] = hits(thread_id(), draws);
}

__global__ void monte_carlo_fixed(int *inside, int draws) {
    inside[thread_id()] = hits(thread_id(), draws);
}

PAIR(monte_carlo) {
    const int count = 20 * 1024, draws = run.scaled(2000);
    DeviceArray<int> inside(count);
    run.both(
        inside, count, [&](int i) { return hits(i, draws); },
        LAUNCH(monte_carlo_slow, 20, 1024, inside, draws),
        LAUNCH(monte_carlo_fixed, 160, 128, inside, draws));
}

__host__ __device__ inline float determinant(const float *m, int step) {
    return m[0] * (m[4 * step] * m[8 * step] - m[5 * step] * m[7 * step]) -
           m[step] * (m[3 * step] * m[8 * step] - m[5 * step] * m[6 * step]) +
           m[2 * step] * (m[3 * step] * m[7 * step] - m[4 * step] * m[6 * step]);
}

__global__ void determinants_slow(const float *matrices, float *out) {
    out[thread_id()] = determinant(matrices + 9 * thread_id(), 1);
}

__global__ void determinants_fixed(const float *entries, float *out, int count) {
    out[thread_id()] = determinant(entries + thread_id(), count);
}

PAIR(determinants) {
    const int count = run.scaled(500000, threads);
    const std::vector<float> values = tabulated<float>(9 * count, input_at);
    Output in(values), out(count);
    run.one(
        SLOW, out, count, [&](int i) { return determinant(&values[9 * i], 1); },
        LAUNCH(determinants_slow, count / threads, threads, in, out));
    run.one(
        FIXED, out, count, [&](int i) { return determinant(&values[i], count); },
        LAUNCH(determinants_fixed, count / threads, threads, in, out, count));
}

/* A filter that keeps every fourth sample, and reads its staged input `width` floats at a time. */
template <int width> __device__ inline void decimate(const float *in, float *out) {
    struct alignas(4 * width) Taps {
        float at[width];
    };
    constexpr int taps = 32, staged = 4 * threads + taps;
    __shared__ alignas(16) float window[staged];
    for (int i = threadIdx.x; i < staged; i += threads)
        window[i] = in[blockIdx.x * 4 * threads + i];
    __syncthreads();
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < taps; k += width) {
        const Taps values = *reinterpret_cast<Taps *>(&window[4 * threadIdx.x + k]);
        for (float value : values.at)
            sum += value;
    }
    out[thread_id()] = sum;
}

__global__ void decimate_slow(const float *in, float *out) {
    decimate<1>(in, out);
}

__global__ void decimate_fixed(const float *in, float *out) {
    decimate<4>(in, out);
}

PAIR(decimate) {
    const int count = run.scaled(2000000, threads);
    Input in(4 * count + 32);
    Output out(count);
    run.both(
        out, count, [](int i) { return input_sum(4 * i, 32); },
        LAUNCH(decimate_slow, count / threads, threads, in, out),
        LAUNCH(decimate_fixed, count / threads, threads, in, out));
}

/* Each thread sums a row of the block's own 64 by 64 doubles. */
template <int pitch> __device__ inline void sum_staged_rows(const double *in, double *out) {
    __shared__ double tile[64][pitch];
    for (int row = 0; row < 64; row++)
        tile[row][threadIdx.x] = in[(blockIdx.x * 64 + row) * 64 + threadIdx.x];
    __syncthreads();
    double sum = 0;
    for (int k = 0; k < 64; k++)
        sum += tile[threadIdx.x][k];
    out[thread_id()] = sum;
}

__global__ void staged_rows_slow(const double *in, double *out) {
    sum_staged_rows<64>(in, out);
}

__global__ void staged_rows_fixed(const double *in, double *out) {
    sum_staged_rows<66>(in, out);
}

PAIR(staged_rows) {
    const int blocks = run.scaled(2500);
    DeviceArray<double> in = input_of<double>(blocks * 4096), out(blocks * 64);
    run.both(
        out, blocks * 64, [](int row) { return input_sum(64 * row, 64); },
        LAUNCH(staged_rows_slow, blocks, 64, in, out),
        LAUNCH(staged_rows_fixed, blocks, 64, in, out));
}

__global__ void threshold_slow(const unsigned char *in, unsigned char *mask, int count) {
    if (thread_id() < count)
        mask[thread_id()] = in[thread_id()] > 7 ? 255 : 0;
}

__global__ void threshold_fixed(const Vector<unsigned char> *in, Vector<unsigned char> *mask,
                                int count) {
    if (thread_id() >= count / 16)
        return;
    Vector<unsigned char> pixels = in[thread_id()];
    for (unsigned char &pixel : pixels.at)
        pixel = pixel > 7 ? 255 : 0;
    mask[thread_id()] = pixels;
}

PAIR(threshold) {
    using Bytes = Vector<unsigned char>;
    const int count = 1920 * run.scaled(1080);
    DeviceArray<unsigned char> in = input_of<unsigned char>(count), mask(count);
    run.both(
        mask, count, [](int i) { return input_at(i) > 7 ? 255 : 0; },
        LAUNCH(threshold_slow, blocks_for(count, 1024), 1024, in, mask, count),
        LAUNCH(threshold_fixed, blocks_for(count / 16, 1024), 1024, in.as<Bytes>(),
               mask.as<Bytes>(), count));
}

/* Each thread multiplies a vector by a matrix of a size that is known only when it runs. */
template <bool unrolled>
__device__ inline void quadratic_form(const float *in, float *out, int count, int n) {
    constexpr int most = 12;
    float v[most], sum = 0;
#pragma unroll
    for (int k = 0; k < (unrolled ? most : n); k++)
        v[k] = k < n ? in[k * count + thread_id()] : 0;
#pragma unroll
    for (int i = 0; i < (unrolled ? most : n); i++)
#pragma unroll
        for (int j = 0; j < (unrolled ? most : n); j++)
            sum += v[i] * v[j];
    out[thread_id()] = sum;
}

__global__ void quadratic_form_slow(const float *in, float *out, int count, int n) {
    quadratic_form<false>(in, out, count, n);
}

__global__ void quadratic_form_fixed(const float *in, float *out, int count, int n) {
    quadratic_form<true>(in, out, count, n);
}

PAIR(quadratic_form) {
    const int n = 10, count = run.scaled(1000000, 128);
    Input in(n * count);
    Output out(count);
    run.both(
        out, count, [&](int i) { return std::pow(input_sum(i, n, count), 2); },
        LAUNCH(quadratic_form_slow, count / 128, 128, in, out, count, n),
        LAUNCH(quadratic_form_fixed, count / 128, 128, in, out, count, n));
}

/* Each particle adds its weight to a cell of a large grid: atomics that nothing would relieve much.
 * Its position is read at a stride. */
template <int step> __device__ inline void deposit(const int *cell, float *density, int count) {
    if (thread_id() < count)
        atomicAdd(&density[cell[step * thread_id()]], 1.0F);
}

__global__ void deposit_slow(const int *particles, float *density, int count) {
    deposit<2>(particles, density, count);
}

__global__ void deposit_fixed(const int *cell, float *density, int count) {
    deposit<1>(cell, density, count);
}

PAIR(deposit) {
    const int count = run.scaled(3000000), cells = 1 << 20, blocks = blocks_for(count, threads);
    auto cell_at = [&](int i) { return mixed(i) % cells; };
    std::vector<int> expected(cells);
    for (int i = 0; i < count; i++)
        expected[cell_at(i)]++;
    DeviceArray<int> particles(tabulated<int>(2 * count, [&](int i) { return cell_at(i / 2); }));
    DeviceArray<int> cell(tabulated<int>(count, cell_at));
    Output density(cells);
    run.both(
        density, cells, [&](int i) { return expected[i]; },
        LAUNCH(deposit_slow, blocks, threads, particles, density, count),
        LAUNCH(deposit_fixed, blocks, threads, cell, density, count));
}
