/* The cases that guides to CUDA teach, and some in which the lesson does not pay. */
#include "workloads/gallery.h"

__device__ inline void add_column(const float *in, float *sums, int rows, int n) {
    const int column = blockIdx.x % n, parts = gridDim.x / n;
    float sum = 0;
    for (int row = blockIdx.x / n * threads + threadIdx.x; row < rows; row += parts * threads)
        sum += in[row * n + column];
    sum = sum_of_block(sum);
    if (threadIdx.x == 0)
        atomicAdd(&sums[column], sum);
}

__global__ void column_sums_slow(const float *in, float *sums, int rows, int n) {
    add_column(in, sums, rows, n);
}

__global__ void column_sums_fixed(const float *in, float *sums, int rows, int n) {
    add_column(in, sums, rows, n);
}

PAIR(column_sums) {
    const int n = 12, rows = run.scaled(700000), parts = std::max(1, filling_blocks(rows * n) / n);
    Input in(rows * n);
    Output sums(n);
    run.both(
        sums, n, [&](int column) { return input_sum(column, rows, n); },
        LAUNCH(column_sums_slow, n, threads, in, sums, rows, n),
        LAUNCH(column_sums_fixed, n * parts, threads, in, sums, rows, n));
}

/* Each thread computes 4 by 4 of a block's 64 by 64. The left tile is stored transposed. */
template <int pitch>
__device__ inline void multiply_blocks(const float *a, const float *b, float *c, int n) {
    __shared__ alignas(16) float left[32][pitch], right[32][64];
    const int x = threadIdx.x % 16 * 4, y = threadIdx.x / 16 * 4;
    float sum[4][4] = {};
    for (int first = 0; first < n; first += 32) {
        for (int i = threadIdx.x; i < 2048; i += threads) {
            left[i % 32][i / 32] = a[(blockIdx.y * 64 + i / 32) * n + first + i % 32];
            right[i / 64][i % 64] = b[(first + i / 64) * n + blockIdx.x * 64 + i % 64];
        }
        __syncthreads();
        for (int k = 0; k < 32; k++)
            for (int i = 0; i < 16; i++)
                sum[i / 4][i % 4] += left[k][y + i / 4] * right[k][x + i % 4];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        reinterpret_cast<float4 &>(c[(blockIdx.y * 64 + y + i) * n + blockIdx.x * 64 + x]) = {
            sum[i][0], sum[i][1], sum[i][2], sum[i][3]};
}

__global__ void register_tiles_slow(const float *a, const float *b, float *c, int n) {
    multiply_blocks<64>(a, b, c, n);
}

__global__ void register_tiles_fixed(const float *a, const float *b, float *c, int n) {
    multiply_blocks<68>(a, b, c, n);
}

static int product_of_inputs(int i, int depth, int n) {
    int sum = 0;
    for (int k = 0; k < depth; k++)
        sum += input_at(i / n * depth + k) * input_at(k * n + i % n);
    return sum;
}

PAIR(register_tiles) {
    const int n = 1024, rows = run.scaled(2048, 64);
    const dim3 grid(n / 64, rows / 64);
    Input a(rows * n), b(n * n);
    Output c(rows * n);
    run.both(
        c, rows * n, [&](int i) { return product_of_inputs(i, n, n); },
        LAUNCH(register_tiles_slow, grid, threads, a, b, c, n),
        LAUNCH(register_tiles_fixed, grid, threads, a, b, c, n));
}

__device__ inline void dense_layer(const float *in, const float *weights, float *out, int row,
                                   int column, int depth, int n) {
    float sum = 0;
    for (int k = 0; k < depth; k++)
        sum += in[row * depth + k] * weights[k * n + column];
    out[row * n + column] = sum;
}

__global__ void dense_layer_slow(const float *in, const float *weights, float *out, int depth,
                                 int n) {
    dense_layer(in, weights, out, thread_id(), thread_y(), depth, n);
}

__global__ void dense_layer_fixed(const float *in, const float *weights, float *out, int depth,
                                  int n) {
    dense_layer(in, weights, out, thread_y(), thread_id(), depth, n);
}

PAIR(dense_layer) {
    const int depth = 200, n = 320, rows = run.scaled(2048, 16);
    Input in(rows * depth), weights(depth * n);
    Output out(rows * n);
    run.both(
        out, rows * n, [&](int i) { return product_of_inputs(i, depth, n); },
        LAUNCH(dense_layer_slow, dim3(rows / 16, n / 16), dim3(16, 16), in, weights, out, depth, n),
        LAUNCH(dense_layer_fixed, dim3(n / 16, rows / 16), dim3(16, 16), in, weights, out, depth,
               n));
}

__host__ __device__ inline float waves(float x) {
    float sum = 30;
    for (int k = 1; k <= 6; k++)
        sum += sinf(k * x) / k;
    return sum;
}

/* The arithmetic hides only a part of the stride's cost. */
__global__ void partly_hidden_slow(const float *in, float *out) {
    out[thread_id()] = waves(in[thread_id() * 20]);
}

__global__ void partly_hidden_fixed(const float *in, float *out) {
    out[thread_id()] = waves(in[thread_id()]);
}

PAIR(partly_hidden) {
    const int count = run.scaled(2400000, threads);
    Input in(20 * count);
    Output out(count);
    run.one(
        SLOW, out, count, [](int i) { return waves(input_at(20 * i)); },
        LAUNCH(partly_hidden_slow, count / threads, threads, in, out));
    run.one(
        FIXED, out, count, [](int i) { return waves(input_at(i)); },
        LAUNCH(partly_hidden_fixed, count / threads, threads, in, out));
}

__device__ inline void add_from(const double *x, double *y, int first, int count) {
    for (int i = first + thread_id(); i < first + count; i += gridDim.x * blockDim.x)
        y[i] += 2 * x[i];
}

__global__ void one_based_slow(const double *x, double *y, int count) {
    add_from(x, y, 1, count);
}

__global__ void one_based_fixed(const double *x, double *y, int count) {
    add_from(x, y, 0, count);
}

PAIR(one_based) {
    const int count = run.scaled(10000000);
    DeviceArray<double> x = input_of<double>(count + 1), y(count + 1);
    run.one(
        SLOW, y, count, [](int i) { return i ? 2 * input_at(i) : 0; },
        LAUNCH(one_based_slow, 2048, threads, x, y, count));
    run.one(
        FIXED, y, count, [](int i) { return 2 * input_at(i); },
        LAUNCH(one_based_fixed, 2048, threads, x, y, count));
}

__global__ void write_points_slow(float3 *points) {
    const float t = thread_id() % 64;
    points[thread_id()] = {t, 2 * t, 3 * t};
}

__global__ void write_points_fixed(float *x, float *y, float *z) {
    const int i = thread_id();
    const float t = i % 64;
    x[i] = t, y[i] = 2 * t, z[i] = 3 * t;
}

PAIR(write_points) {
    const int count = run.scaled(8000000, 512);
    Output out(3 * count);
    run.one(
        SLOW, out, 3 * count, [](int i) { return i / 3 % 64 * (i % 3 + 1); },
        LAUNCH(write_points_slow, count / 512, 512, out.as<float3>()));
    run.one(
        FIXED, out, 3 * count, [&](int i) { return i % 64 * (i / count + 1); },
        LAUNCH(write_points_fixed, count / 512, 512, out, out + count, out + 2 * count));
}

template <int pitch> __device__ inline void walk_table(float *out, int rounds) {
    __shared__ float table[128 * pitch];
    for (int k = 0; k < 8; k++)
        table[threadIdx.x * pitch + k] = threadIdx.x + k;
    __syncthreads();
    float sum = 0;
    for (int round = 0; round < rounds; round++)
        sum += table[(threadIdx.x + round) % 128 * pitch + 3];
    out[thread_id()] = sum;
}

__global__ void eight_way_slow(float *out, int rounds) {
    walk_table<8>(out, rounds);
}

__global__ void eight_way_fixed(float *out, int rounds) {
    walk_table<9>(out, rounds);
}

PAIR(eight_way) {
    const int blocks = run.scaled(2000), rounds = 256;
    Output out(blocks * 128);
    run.both(
        out, blocks * 128, [&](int) { return rounds * (63.5 + 3); },
        LAUNCH(eight_way_slow, blocks, 128, out, rounds),
        LAUNCH(eight_way_fixed, blocks, 128, out, rounds));
}

constexpr int bins = 2048;

__global__ void wide_histogram_slow(const unsigned short *in, int *counts, int count) {
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        atomicAdd(&counts[in[i]], 1);
}

__global__ void wide_histogram_fixed(const unsigned short *in, int *counts, int count) {
    __shared__ int own[bins];
    for (int bin = threadIdx.x; bin < bins; bin += blockDim.x)
        own[bin] = 0;
    __syncthreads();
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        atomicAdd(&own[in[i]], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < bins; bin += blockDim.x)
        atomicAdd(&counts[bin], own[bin]);
}

PAIR(wide_histogram) {
    const int count = run.scaled(12000000);
    const auto values = tabulated<unsigned short>(count, [](int i) { return mixed(i) % bins; });
    std::vector<int> expected(bins);
    for (unsigned short value : values)
        expected[value]++;
    DeviceArray<unsigned short> in(values);
    DeviceArray<int> counts(bins);
    run.both(
        counts, bins, [&](int bin) { return expected[bin]; },
        LAUNCH(wide_histogram_slow, 528, 512, in, counts, count),
        LAUNCH(wide_histogram_fixed, 528, 512, in, counts, count));
}

__device__ inline void square_all(const int *in, int *out, int count) {
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        out[i] = in[i] * in[i];
}

__global__ void one_warp_slow(const int *in, int *out, int count) {
    square_all(in, out, count);
}

__global__ void one_warp_fixed(const int *in, int *out, int count) {
    square_all(in, out, count);
}

PAIR(one_warp) {
    const int count = 32 * run.scaled(1500);
    DeviceArray<int> in = input_of<int>(count), out(count);
    run.both(
        out, count, [](int i) { return input_at(i) * input_at(i); },
        LAUNCH(one_warp_slow, 1, 32, in, out, count),
        LAUNCH(one_warp_fixed, count / 32, 32, in, out, count));
}

/* Both arrays stay in L2. */
__global__ void cached_stride_slow(const float *in, float *out) {
    out[thread_id() * 8] = in[thread_id() * 8] + 1;
}

__global__ void cached_stride_fixed(const float *in, float *out) {
    out[thread_id()] = in[thread_id()] + 1;
}

PAIR(cached_stride) {
    const int count = run.scaled(300000, 128);
    Input in(8 * count);
    Output out(8 * count);
    run.one(
        SLOW, out, 8 * count, [](int i) { return i % 8 ? 0 : input_at(i) + 1; },
        LAUNCH(cached_stride_slow, count / 128, 128, in, out));
    run.one(
        FIXED, out, count, [](int i) { return input_at(i) + 1; },
        LAUNCH(cached_stride_fixed, count / 128, 128, in, out));
}
