/* Atomics that wait for each other, and arrays that do not stay in registers. */
#include "workloads/gallery.h"

__global__ void float_total_slow(const float *in, float *total) {
    atomicAdd(total, in[thread_id()]);
}

__global__ void float_total_fixed(const float *in, float *total) {
    float sum = sum_of_block(in[thread_id()]);
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

PAIR(float_total) {
    const int count = run.elements / 64;
    Input in(count);
    Output total(1);
    run.both(
        total, 1, [&](int) { return input_sum(0, count); },
        LAUNCH(float_total_slow, count / threads, threads, in, total),
        LAUNCH(float_total_fixed, count / threads, threads, in, total));
}

/* The compiler already sums a warp's integers, so the fix has to go as far as the block. */
__global__ void integer_total_slow(const float *in, int *total) {
    atomicAdd(total, static_cast<int>(in[thread_id()]));
}

__global__ void integer_total_fixed(const float *in, int *total) {
    int sum = sum_of_block(static_cast<int>(in[thread_id()]));
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

PAIR(integer_total) {
    const int count = run.elements / 4;
    Input in(count);
    DeviceArray<int> total(1);
    run.both(
        total, 1, [&](int) { return input_sum(0, count); },
        LAUNCH(integer_total_slow, count / threads, threads, in, total),
        LAUNCH(integer_total_fixed, count / threads, threads, in, total));
}

__global__ void row_totals_slow(const float *in, float *totals) {
    atomicAdd(&totals[thread_id() / 1024], in[thread_id()]);
}

__global__ void row_totals_fixed(const float *in, float *totals) {
    float sum = sum_of_block(in[thread_id()]);
    if (threadIdx.x == 0)
        atomicAdd(&totals[thread_id() / 1024], sum);
}

PAIR(row_totals) {
    const int count = run.elements / 4, rows = count / 1024;
    Input in(count);
    Output totals(rows);
    run.both(
        totals, rows, [](int row) { return input_sum(row * 1024, 1024); },
        LAUNCH(row_totals_slow, count / threads, threads, in, totals),
        LAUNCH(row_totals_fixed, count / threads, threads, in, totals));
}

__global__ void histogram_slow(const unsigned char *in, int *bins, int count) {
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[in[i]], 1);
}

__global__ void histogram_fixed(const unsigned char *in, int *bins, int count) {
    __shared__ int own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        atomicAdd(&own[in[i]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

PAIR(histogram) {
    const int count = run.elements / 4;
    const std::vector<unsigned char> values = tabulated<unsigned char>(count, mixed);
    int expected[256] = {};
    for (unsigned char value : values)
        expected[value]++;
    DeviceArray<unsigned char> in(values);
    DeviceArray<int> bins(256);
    run.both(
        bins, 256, [&](int bin) { return expected[bin]; },
        LAUNCH(histogram_slow, 256, 256, in, bins, count),
        LAUNCH(histogram_fixed, 256, 256, in, bins, count));
}

template <bool by_warp> __device__ inline void sum_block(const float *in, float *out) {
    __shared__ float sum;
    if (threadIdx.x == 0)
        sum = 0;
    __syncthreads();
    float value = by_warp ? sum_of_lanes(in[thread_id()]) : in[thread_id()];
    if (!by_warp || threadIdx.x % 32 == 0)
        atomicAdd(&sum, value);
    __syncthreads();
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum;
}

__global__ void shared_total_slow(const float *in, float *out) {
    sum_block<false>(in, out);
}

__global__ void shared_total_fixed(const float *in, float *out) {
    sum_block<true>(in, out);
}

PAIR(shared_total) {
    const int blocks = run.elements / 64 / threads;
    Input in(blocks * threads);
    Output out(blocks);
    run.both(
        out, blocks, [](int block) { return input_sum(block * threads, threads); },
        LAUNCH(shared_total_slow, blocks, threads, in, out),
        LAUNCH(shared_total_fixed, blocks, threads, in, out));
}

__global__ void atomic_field_slow(const float *in, float *records) {
    atomicAdd(&records[8 * thread_id()], in[thread_id()]);
}

__global__ void atomic_field_fixed(const float *in, float *field) {
    atomicAdd(&field[thread_id()], in[thread_id()]);
}

PAIR(atomic_field) {
    const int count = run.elements / 8;
    Input in(count);
    Output out(run.elements);
    run.one(
        SLOW, out, run.elements, [](int i) { return i % 8 ? 0 : input_at(i / 8); },
        LAUNCH(atomic_field_slow, count / threads, threads, in, out));
    run.one(FIXED, out, count, input_at,
            LAUNCH(atomic_field_fixed, count / threads, threads, in, out));
}

__global__ void rotated_array_slow(const float *in, float *out, int n) {
    float t[64], first = in[thread_id()], sum = 0;
#pragma unroll
    for (int k = 0; k < 64; k++)
        t[k] = first * k;
#pragma unroll
    for (int k = 0; k < 64; k++)
        sum += t[(k + n) & 63] * k;
    out[thread_id()] = sum;
}

/* The array's index is a constant, and the weight takes the rotation. */
__global__ void rotated_array_fixed(const float *in, float *out, int n) {
    float t[64], first = in[thread_id()], sum = 0;
#pragma unroll
    for (int k = 0; k < 64; k++)
        t[k] = first * k;
#pragma unroll
    for (int k = 0; k < 64; k++)
        sum += t[k] * ((k - n) & 63);
    out[thread_id()] = sum;
}

PAIR(rotated_array) {
    const int count = run.elements / 8, n = 5;
    int weight = 0;
    for (int k = 0; k < 64; k++)
        weight += ((k + n) & 63) * k;
    Input in(count);
    Output out(count);
    run.both(
        out, count, [&](int i) { return input_at(i) * weight; },
        LAUNCH(rotated_array_slow, count / threads, threads, in, out, n),
        LAUNCH(rotated_array_fixed, count / threads, threads, in, out, n));
}

/* Each thread finds how often its most frequent value comes. */
template <typename Count>
__device__ inline void most_frequent(const float *in, float *out, int values, Count count) {
    int counts[16] = {}, most = 0;
    for (int k = 0; k < values; k++)
        count(counts, static_cast<int>(in[k * gridDim.x * blockDim.x + thread_id()]));
#pragma unroll
    for (int bin = 0; bin < 16; bin++)
        most = max(most, counts[bin]);
    out[thread_id()] = most;
}

__global__ void local_counts_slow(const float *in, float *out, int values) {
    most_frequent(in, out, values, [](int *counts, int value) { counts[value]++; });
}

__global__ void local_counts_fixed(const float *in, float *out, int values) {
    most_frequent(in, out, values, [](int *counts, int value) {
#pragma unroll
        for (int bin = 0; bin < 16; bin++)
            counts[bin] += value == bin;
    });
}

PAIR(local_counts) {
    const int values = 32, count = run.elements / values;
    Input in(run.elements);
    Output out(count);
    auto most = [&](int i) {
        int counts[16] = {}, found = 0;
        for (int k = 0; k < values; k++)
            found = std::max(found, ++counts[input_at(k * count + i)]);
        return found;
    };
    run.both(out, count, most, LAUNCH(local_counts_slow, count / threads, threads, in, out, values),
             LAUNCH(local_counts_fixed, count / threads, threads, in, out, values));
}
