/* Operations on tensors and tables, of several types and sizes. */
#include <cuda_fp16.h>

#include "workloads/gallery.h"

template <int lanes>
__device__ inline void cosine(const float *a, const float *b, float *out, int rows, int n) {
    int row = thread_id() / lanes;
    if (row >= rows)
        return;
    float dot = 0, aa = 0, bb = 0;
    for (int k = threadIdx.x % lanes; k < n; k += lanes) {
        float x = a[row * n + k], y = b[row * n + k];
        dot += x * y, aa += x * x, bb += y * y;
    }
    dot = sum_of_lanes<lanes>(dot), aa = sum_of_lanes<lanes>(aa), bb = sum_of_lanes<lanes>(bb);
    if (threadIdx.x % lanes == 0)
        out[row] = dot / sqrtf(aa * bb);
}

__global__ void cosine_slow(const float *a, const float *b, float *out, int rows, int n) {
    cosine<1>(a, b, out, rows, n);
}

__global__ void cosine_fixed(const float *a, const float *b, float *out, int rows, int n) {
    cosine<32>(a, b, out, rows, n);
}

PAIR(cosine) {
    const int n = 300, rows = run.scaled(36000), count = rows * n;
    Input in(2 * count);
    Output out(rows);
    auto dot = [&](int first, int second) {
        double sum = 0;
        for (int k = 0; k < n; k++)
            sum += input_at(first + k) * input_at(second + k);
        return sum;
    };
    auto cosine = [&](int row) {
        int a = row * n, b = count + a;
        return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
    };
    run.both(out, rows, cosine,
             LAUNCH(cosine_slow, blocks_for(rows, 128), 128, in, in + count, out, rows, n),
             LAUNCH(cosine_fixed, blocks_for(rows * 32, 128), 128, in, in + count, out, rows, n));
}

template <int lanes> __device__ inline void log_sum_exp(const float *in, float *out, int n) {
    int row = thread_id() / lanes;
    float sum = 0;
    for (int k = threadIdx.x % lanes; k < n; k += lanes)
        sum += __expf(in[row * n + k]);
    sum = sum_of_lanes<lanes>(sum);
    if (threadIdx.x % lanes == 0)
        out[row] = logf(sum);
}

__global__ void class_scores_slow(const float *in, float *out, int n) {
    log_sum_exp<1>(in, out, n);
}

__global__ void class_scores_fixed(const float *in, float *out, int n) {
    log_sum_exp<8>(in, out, n);
}

PAIR(class_scores) {
    const int n = 48, rows = run.scaled(400000, threads);
    Input in(rows * n);
    Output out(rows);
    auto score = [&](int row) {
        double sum = 0;
        for (int k = 0; k < n; k++)
            sum += std::exp(input_at(row * n + k));
        return std::log(sum);
    };
    run.both(out, rows, score, LAUNCH(class_scores_slow, rows / threads, threads, in, out, n),
             LAUNCH(class_scores_fixed, rows * 8 / threads, threads, in, out, n));
}

template <int lanes>
__device__ inline void add_row_offset(double *table, const double *offset, int rows, int n) {
    int row = thread_id() / lanes;
    if (row >= rows)
        return;
    const double added = offset[row];
#pragma unroll(lanes == 1 ? 4 : 1) /* or a row's lanes part ways, by their numbers of rounds */
    for (int k = threadIdx.x % lanes; k < n; k += lanes)
        table[row * n + k] += added;
}

__global__ void row_offsets_slow(double *table, const double *offset, int rows, int n) {
    add_row_offset<1>(table, offset, rows, n);
}

__global__ void row_offsets_fixed(double *table, const double *offset, int rows, int n) {
    add_row_offset<8>(table, offset, rows, n);
}

PAIR(row_offsets) {
    const int n = 26, rows = run.scaled(350000);
    DeviceArray<double> offset = input_of<double>(rows), table(rows * n);
    run.both(
        table, rows * n, [&](int i) { return input_at(i / n); },
        LAUNCH(row_offsets_slow, blocks_for(rows, threads), threads, table, offset, rows, n),
        LAUNCH(row_offsets_fixed, blocks_for(rows * 8, threads), threads, table, offset, rows, n));
}

template <int lanes>
__device__ inline void embed(const __half *table, const int *token, __half *out, int n) {
    int i = thread_id() / lanes;
    const __half *from = table + token[i] * n;
    for (int k = threadIdx.x % lanes; k < n; k += lanes)
        out[i * n + k] = from[k];
}

__global__ void token_embedding_slow(const __half *table, const int *token, __half *out, int n) {
    embed<1>(table, token, out, n);
}

__global__ void token_embedding_fixed(const __half *table, const int *token, __half *out, int n) {
    embed<32>(table, token, out, n);
}

PAIR(token_embedding) {
    const int n = 384, words = run.scaled(20000), tokens = run.scaled(8192, 64);
    auto token_at = [&](int i) { return mixed(i) % words; };
    DeviceArray<__half> table = input_of<__half>(words * n), out(tokens * n);
    DeviceArray<int> token(tabulated<int>(tokens, token_at));
    run.both(
        out, tokens * n, [&](int i) { return input_at(token_at(i / n) * n + i % n); },
        LAUNCH(token_embedding_slow, tokens / 64, 64, table, token, out, n),
        LAUNCH(token_embedding_fixed, tokens / 2, 64, table, token, out, n));
}

__global__ void channel_bias_slow(const float *in, const float *bias, float *out, int channels,
                                  int pixels) {
    int c = thread_id() % channels, p = thread_id() / channels;
    if (p < pixels)
        out[c * pixels + p] = fmaxf(in[c * pixels + p] - bias[c], 0);
}

__global__ void channel_bias_fixed(const float *in, const float *bias, float *out, int channels,
                                   int pixels) {
    int p = thread_id() % pixels, c = thread_id() / pixels;
    if (c < channels)
        out[c * pixels + p] = fmaxf(in[c * pixels + p] - bias[c], 0);
}

PAIR(channel_bias) {
    const int channels = 96, pixels = run.scaled(224 * 224, 32), count = channels * pixels;
    const int blocks = blocks_for(count, 512);
    Input in(count), bias(channels);
    Output out(count);
    run.both(
        out, count, [&](int i) { return std::max(input_at(i) - input_at(i / pixels), 0); },
        LAUNCH(channel_bias_slow, blocks, 512, in, bias, out, channels, pixels),
        LAUNCH(channel_bias_fixed, blocks, 512, in, bias, out, channels, pixels));
}

__global__ void integer_transpose_slow(const int *in, int *out, int rows, int n) {
    int column = thread_id(), row = thread_y();
    if (row < rows && column < n)
        out[column * rows + row] = in[row * n + column];
}

__global__ void integer_transpose_fixed(const int *in, int *out, int rows, int n) {
    __shared__ int tile[32][33];
    const int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x;
    for (int y = 0; y < 32; y += 8)
        if (top + threadIdx.y + y < rows && left + x < n)
            tile[threadIdx.y + y][x] = in[(top + threadIdx.y + y) * n + left + x];
    __syncthreads();
    for (int y = 0; y < 32; y += 8)
        if (left + threadIdx.y + y < n && top + x < rows)
            out[(left + threadIdx.y + y) * rows + top + x] = tile[x][threadIdx.y + y];
}

PAIR(integer_transpose) {
    const int n = 3000, rows = run.scaled(4000, 8), across = blocks_for(n, 32);
    DeviceArray<int> in = input_of<int>(rows * n), out(rows * n);
    run.both(
        out, rows * n, [&](int i) { return input_at(i % rows * n + i / rows); },
        LAUNCH(integer_transpose_slow, dim3(across, rows / 8), dim3(32, 8), in, out, rows, n),
        LAUNCH(integer_transpose_fixed, dim3(across, blocks_for(rows, 32)), dim3(32, 8), in, out,
               rows, n));
}

__global__ void largest_slow(const int *in, int *most, int count) {
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        atomicMax(most, abs(in[i]));
}

__global__ void largest_fixed(const int *in, int *most, int count) {
    __shared__ int of_warps[threads / 32];
    int own = 0;
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        own = max(own, abs(in[i]));
    own = most_of_lanes(own);
    if (threadIdx.x % 32 == 0)
        of_warps[threadIdx.x / 32] = own;
    __syncthreads();
    own = most_of_lanes<threads / 32>(of_warps[threadIdx.x % (threads / 32)]);
    if (threadIdx.x == 0)
        atomicMax(most, own);
}

PAIR(largest) {
    const int count = run.scaled(20000000);
    DeviceArray<int> in = input_of<int>(count), most(1);
    run.both(
        most, 1, [](int) { return 15; }, LAUNCH(largest_slow, 1024, threads, in, most, count),
        LAUNCH(largest_fixed, 1024, threads, in, most, count));
}

__device__ inline void sum_short_row(const float *in, float *out, int row, int n) {
    float sum = 0;
    for (int k = threadIdx.x % 32; k < n; k += 32)
        sum += in[row * n + k];
    sum = sum_of_lanes(sum);
    if (threadIdx.x % 32 == 0)
        out[row] = sum;
}

__global__ void warp_blocks_slow(const float *in, float *out, int n) {
    sum_short_row(in, out, blockIdx.x, n);
}

__global__ void warp_blocks_fixed(const float *in, float *out, int n) {
    sum_short_row(in, out, thread_id() / 32, n);
}

PAIR(warp_blocks) {
    const int n = 80, rows = run.scaled(120000, 8);
    Input in(rows * n);
    Output out(rows);
    run.both(
        out, rows, [&](int row) { return input_sum(row * n, n); },
        LAUNCH(warp_blocks_slow, rows, 32, in, out, n),
        LAUNCH(warp_blocks_fixed, rows / 8, threads, in, out, n));
}

__global__ void counting_slow(int *out) {
    out[thread_id()] = thread_id();
}

__global__ void counting_fixed(int *out) {
    out[thread_id()] = thread_id();
}

PAIR(counting) {
    const int count = run.scaled(12000000, 512);
    DeviceArray<int> out(count);
    run.both(
        out, count, [](int i) { return i; }, LAUNCH(counting_slow, count / 256, 256, out),
        LAUNCH(counting_fixed, count / 512, 512, out));
}

struct Order {
    long long customer, cents;
    int day, status;
};

__global__ void large_orders_slow(const Order *orders, int *large, int count) {
    if (thread_id() < count)
        large[thread_id()] = orders[thread_id()].cents > 7;
}

__global__ void large_orders_fixed(const long long *cents, int *large, int count) {
    if (thread_id() < count)
        large[thread_id()] = cents[thread_id()] > 7;
}

PAIR(large_orders) {
    const int count = run.scaled(6000000), blocks = blocks_for(count, 1024);
    DeviceArray<long long> in = input_of<long long>(3 * count);
    DeviceArray<int> large(count);
    run.one(
        SLOW, large, count, [](int i) { return input_at(3 * i + 1) > 7; },
        LAUNCH(large_orders_slow, blocks, 1024, in.as<Order>(), large, count));
    run.one(
        FIXED, large, count, [](int i) { return input_at(i) > 7; },
        LAUNCH(large_orders_fixed, blocks, 1024, in, large, count));
}
