/* Every access is coalesced, and the launch has the wrong number of blocks. */
#include "workloads/gallery.h"

__device__ inline void scale_all(const float *in, float *out, int count) {
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        out[i] = 2 * in[i];
}

using ScaleKernel = void (*)(const float *, float *, int);
static void run_scaling(const Run &run, int count, int few, ScaleKernel slow, ScaleKernel fixed) {
    const int many = filling_blocks(count);
    Input in(count);
    Output out(count);
    run.both(
        out, count, [](int i) { return 2 * input_at(i); },
        LAUNCH(slow, few, threads, in, out, count), LAUNCH(fixed, many, threads, in, out, count));
}

__global__ void three_blocks_slow(const float *in, float *out, int count) {
    scale_all(in, out, count);
}

__global__ void three_blocks_fixed(const float *in, float *out, int count) {
    scale_all(in, out, count);
}

PAIR(three_blocks) {
    run_scaling(run, run.elements / 64, 3, three_blocks_slow, three_blocks_fixed);
}

__global__ void block_per_sm_slow(const float *in, float *out, int count) {
    scale_all(in, out, count);
}

__global__ void block_per_sm_fixed(const float *in, float *out, int count) {
    scale_all(in, out, count);
}

PAIR(block_per_sm) {
    run_scaling(run, run.elements, 128, block_per_sm_slow, block_per_sm_fixed);
}

__host__ __device__ inline float polynomial(float x) {
    float sum = 1;
    for (int k = 0; k < 200; k++)
        sum = fmaf(sum, x / 16, 1);
    return sum;
}

__device__ inline void evaluate_all(const float *in, float *out, int count) {
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        out[i] = polynomial(in[i]);
}

__global__ void few_busy_blocks_slow(const float *in, float *out, int count) {
    evaluate_all(in, out, count);
}

__global__ void few_busy_blocks_fixed(const float *in, float *out, int count) {
    evaluate_all(in, out, count);
}

PAIR(few_busy_blocks) {
    const int count = run.elements / 8, many = filling_blocks(count);
    Input in(count);
    Output out(count);
    run.both(
        out, count, [](int i) { return polynomial(input_at(i)); },
        LAUNCH(few_busy_blocks_slow, 32, threads, in, out, count),
        LAUNCH(few_busy_blocks_fixed, many, threads, in, out, count));
}

__global__ void block_per_row_slow(const float *in, float *out, int columns) {
    int row = blockIdx.x, column = threadIdx.x;
    if (column < columns)
        out[row * columns + column] = in[row * columns + column] + row;
}

__global__ void block_per_row_fixed(const float *in, float *out, int columns) {
    int row = thread_id() / columns, column = thread_id() % columns;
    out[row * columns + column] = in[row * columns + column] + row;
}

PAIR(block_per_row) {
    const int columns = 8, count = run.elements / 4;
    Input in(count);
    Output out(count);
    run.both(
        out, count, [&](int i) { return input_at(i) + i / columns; },
        LAUNCH(block_per_row_slow, count / columns, 32, in, out, columns),
        LAUNCH(block_per_row_fixed, count / threads, threads, in, out, columns));
}

__global__ void one_warp_blocks_slow(const float *x, float *y) {
    y[thread_id()] += 3 * x[thread_id()];
}

__global__ void one_warp_blocks_fixed(const float *x, float *y) {
    y[thread_id()] += 3 * x[thread_id()];
}

PAIR(one_warp_blocks) {
    Input x(run.elements);
    Output y(run.elements);
    run.both(
        y, run.elements, [](int i) { return 3 * input_at(i); },
        LAUNCH(one_warp_blocks_slow, run.elements / 32, 32, x, y),
        LAUNCH(one_warp_blocks_fixed, run.elements / threads, threads, x, y));
}

__global__ void one_thread_blocks_slow(const float *in, float *out) {
    out[blockIdx.x] = in[blockIdx.x] + 1;
}

__global__ void one_thread_blocks_fixed(const float *in, float *out) {
    out[thread_id()] = in[thread_id()] + 1;
}

PAIR(one_thread_blocks) {
    const int count = run.elements / 128;
    Input in(count);
    Output out(count);
    run.both(
        out, count, [](int i) { return input_at(i) + 1; },
        LAUNCH(one_thread_blocks_slow, count, 1, in, out),
        LAUNCH(one_thread_blocks_fixed, count / threads, threads, in, out));
}
