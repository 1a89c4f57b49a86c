/* Kernels from machine learning, in the shapes and types that they have there. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "workloads/gallery.h"

/* With one lane, each of these row kernels is the plain loop of a thread that has its own row. */
template <int lanes> __device__ inline void softmax(const float *in, float *out, int rows, int n) {
    int row = thread_id() / lanes, lane = threadIdx.x % lanes;
    if (row >= rows)
        return;
    const float *x = in + static_cast<size_t>(row) * n;
    float most = -INFINITY, sum = 0;
    for (int k = lane; k < n; k += lanes)
        most = fmaxf(most, x[k]);
    most = most_of_lanes<lanes>(most);
    for (int k = lane; k < n; k += lanes)
        sum += expf(x[k] - most);
    sum = sum_of_lanes<lanes>(sum);
    for (int k = lane; k < n; k += lanes)
        out[static_cast<size_t>(row) * n + k] = expf(x[k] - most) / sum;
}

__global__ void softmax_slow(const float *in, float *out, int rows, int n) {
    softmax<1>(in, out, rows, n);
}

__global__ void softmax_fixed(const float *in, float *out, int rows, int n) {
    softmax<32>(in, out, rows, n);
}

PAIR(softmax) {
    const int n = 1000, rows = run.scaled(4096), block = 128;
    Input in(rows * n);
    Output out(rows * n);
    std::vector<double> sums(rows);
    for (int i = 0; i < rows * n; i++)
        sums[i / n] += std::exp(static_cast<float>(input_at(i)));
    run.within(1e-4).both(
        out, rows * n, [&](int i) { return std::exp(input_at(i)) / sums[i / n]; },
        LAUNCH(softmax_slow, blocks_for(rows, block), block, in, out, rows, n),
        LAUNCH(softmax_fixed, blocks_for(rows * 32, block), block, in, out, rows, n));
}

template <int lanes>
__device__ inline void rms_norm(const __half *__restrict__ in, const float *__restrict__ weight,
                                __half *__restrict__ out, int rows, int n) {
    int row = thread_id() / lanes, lane = threadIdx.x % lanes;
    if (row >= rows)
        return;
    float squares = 0;
    for (int k = lane; k < n; k += lanes) {
        float x = __half2float(in[row * n + k]);
        squares += x * x;
    }
    float scale = rsqrtf(sum_of_lanes<lanes>(squares) / n);
    for (int k = lane; k < n; k += lanes)
        out[row * n + k] = __float2half(__half2float(in[row * n + k]) * scale * weight[k]);
}

__global__ void rms_norm_slow(const __half *in, const float *weight, __half *out, int rows, int n) {
    rms_norm<1>(in, weight, out, rows, n);
}

__global__ void rms_norm_fixed(const __half *in, const float *weight, __half *out, int rows,
                               int n) {
    rms_norm<32>(in, weight, out, rows, n);
}

PAIR(rms_norm) {
    const int n = 768, rows = run.scaled(12000);
    DeviceArray<__half> in = input_of<__half>(rows * n), out(rows * n);
    Input weight(n);
    std::vector<double> squares(rows);
    for (int i = 0; i < rows * n; i++)
        squares[i / n] += input_at(i) * input_at(i);
    run.within(2e-3).both(
        out, rows * n,
        [&](int i) { return input_at(i) * input_at(i % n) / std::sqrt(squares[i / n] / n); },
        LAUNCH(rms_norm_slow, blocks_for(rows, threads), threads, in, weight, out, rows, n),
        LAUNCH(rms_norm_fixed, blocks_for(rows * 32, threads), threads, in, weight, out, rows, n));
}

template <int lanes, typename T>
__device__ inline void row_maximum(const T *in, T *out, int rows, int n) {
    int row = thread_id() / lanes, lane = threadIdx.x % lanes;
    T most = 0;
    if (row < rows)
        for (int k = lane; k < n; k += lanes)
            most = max(most, in[row * n + k]);
    most = most_of_lanes<lanes>(most);
    if (row < rows && lane == 0)
        out[row] = most;
}

template <typename T> using RowKernel = void (*)(const T *, T *, int, int);

template <typename T>
static void run_maxima(const Run &run, int rows, int n, int block, int lanes, RowKernel<T> slow,
                       RowKernel<T> fixed) {
    auto value = [](int i) { return mixed(i); };
    DeviceArray<T> in(tabulated<T>(rows * n, value)), out(rows);
    auto most = [&](int row) {
        unsigned found = 0;
        for (int k = 0; k < n; k++)
            found = std::max(found, value(row * n + k));
        return found;
    };
    run.both(out, rows, most, LAUNCH(slow, blocks_for(rows, block), block, in, out, rows, n),
             LAUNCH(fixed, blocks_for(rows * lanes, block), block, in, out, rows, n));
}

__global__ void double_maxima_slow(const double *in, double *out, int rows, int n) {
    row_maximum<1>(in, out, rows, n);
}

__global__ void double_maxima_fixed(const double *in, double *out, int rows, int n) {
    row_maximum<16>(in, out, rows, n);
}

PAIR(double_maxima) {
    run_maxima(run, run.scaled(100000), 100, 512, 16, double_maxima_slow, double_maxima_fixed);
}

__global__ void few_long_rows_slow(const float *in, float *out, int rows, int n) {
    row_maximum<1>(in, out, rows, n);
}

__global__ void few_long_rows_fixed(const float *in, float *out, int rows, int n) {
    row_maximum<32>(in, out, rows, n);
}

PAIR(few_long_rows) {
    run_maxima(run, 256, run.scaled(32000), 64, 32, few_long_rows_slow, few_long_rows_fixed);
}

__global__ void small_batch_slow(const int *in, int *out, int rows, int n) {
    row_maximum<1>(in, out, rows, n);
}

__global__ void small_batch_fixed(const int *in, int *out, int rows, int n) {
    row_maximum<32>(in, out, rows, n);
}

PAIR(small_batch) {
    run_maxima(run, 2000, 128, 256, 32, small_batch_slow, small_batch_fixed);
}

__host__ __device__ inline float gelu(float x) {
    return 0.5F * x * (1 + tanhf(0.7978846F * (x + 0.044715F * x * x * x)));
}

__global__ void gelu_slow(const __nv_bfloat16 *in, __nv_bfloat16 *out, int count) {
    int i = thread_id();
    if (i < count)
        out[i] = gelu(in[i]);
}

__global__ void gelu_fixed(const Vector<__nv_bfloat16> *in, Vector<__nv_bfloat16> *out, int count) {
    int i = thread_id();
    if (i >= count / 8)
        return;
    Vector<__nv_bfloat16> values = in[i];
    for (__nv_bfloat16 &value : values.at)
        value = gelu(value);
    out[i] = values;
}

PAIR(gelu) {
    using Eight = Vector<__nv_bfloat16>;
    const int count = run.scaled(4096) * 3072, block = 512;
    DeviceArray<__nv_bfloat16> in = input_of<__nv_bfloat16>(count), out(count);
    run.within(1e-2).both(
        out, count, [](int i) { return gelu(input_at(i)); },
        LAUNCH(gelu_slow, blocks_for(count, block), block, in, out, count),
        LAUNCH(gelu_fixed, blocks_for(count / 8, block), block, in.as<Eight>(), out.as<Eight>(),
               count));
}

__global__ void bias_gradient_slow(const float *g, float *bias, int rows, int n) {
    int column = thread_id();
    if (column < n)
        for (int row = blockIdx.y; row < rows; row += gridDim.y)
            atomicAdd(&bias[column], g[row * n + column]);
}

__global__ void bias_gradient_fixed(const float *g, float *bias, int rows, int n) {
    int column = thread_id();
    float sum = 0;
    if (column >= n)
        return;
    for (int row = blockIdx.y; row < rows; row += gridDim.y)
        sum += g[row * n + column];
    atomicAdd(&bias[column], sum);
}

PAIR(bias_gradient) {
    const int n = 640, rows = run.scaled(8192, 128);
    const dim3 grid(n / 128, 128);
    Input g(rows * n);
    Output bias(n);
    run.both(
        bias, n, [&](int column) { return input_sum(column, rows, n); },
        LAUNCH(bias_gradient_slow, grid, 128, g, bias, rows, n),
        LAUNCH(bias_gradient_fixed, grid, 128, g, bias, rows, n));
}

template <int lanes>
__device__ inline void add_to_clusters(const float *points, const int *label, float *sums,
                                       int count, int n) {
    int i = thread_id() / lanes;
    if (i >= count)
        return;
    int cluster = label[i];
    for (int k = threadIdx.x % lanes; k < n; k += lanes)
        atomicAdd(&sums[cluster * n + k], points[i * n + k]);
}

__global__ void cluster_sums_slow(const float *points, const int *label, float *sums, int count,
                                  int n) {
    add_to_clusters<1>(points, label, sums, count, n);
}

__global__ void cluster_sums_fixed(const float *points, const int *label, float *sums, int count,
                                   int n) {
    add_to_clusters<32>(points, label, sums, count, n);
}

PAIR(cluster_sums) {
    const int n = 64, clusters = 1000, count = run.scaled(60000);
    auto label_at = [&](int i) { return mixed(i) % clusters; };
    std::vector<int> expected(clusters * n);
    for (int i = 0; i < count * n; i++)
        expected[label_at(i / n) * n + i % n] += input_at(i);
    DeviceArray<int> label(tabulated<int>(count, label_at));
    Input points(count * n);
    Output sums(clusters * n);
    run.both(
        sums, clusters * n, [&](int i) { return expected[i]; },
        LAUNCH(cluster_sums_slow, blocks_for(count, 128), 128, points, label, sums, count, n),
        LAUNCH(cluster_sums_fixed, blocks_for(count * 32, 128), 128, points, label, sums, count,
               n));
}

/* c = a * transposed b, through tiles. */
template <int pitch>
__device__ inline void multiply_tiles(const float *a, const float *b, float *c, int n) {
    __shared__ float left[32][32], right[32][pitch];
    const int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    for (int first = 0; first < n; first += 32) {
        left[y][x] = a[thread_y() * n + first + x];
        right[y][x] = b[(blockIdx.x * 32 + y) * n + first + x];
        __syncthreads();
        for (int k = 0; k < 32; k++)
            sum += left[y][k] * right[x][k];
        __syncthreads();
    }
    c[thread_y() * n + thread_id()] = sum;
}

__global__ void attention_scores_slow(const float *a, const float *b, float *c, int n) {
    multiply_tiles<32>(a, b, c, n);
}

__global__ void attention_scores_fixed(const float *a, const float *b, float *c, int n) {
    multiply_tiles<36>(a, b, c, n);
}

PAIR(attention_scores) {
    const int n = 768, rows = run.scaled(768, 32);
    const dim3 grid(n / 32, rows / 32), block(32, 32);
    Input a(rows * n), b(n * n);
    Output c(rows * n);
    auto product = [&](int i) {
        int sum = 0;
        for (int k = 0; k < n; k++)
            sum += input_at(i / n * n + k) * input_at(i % n * n + k);
        return sum;
    };
    run.both(c, rows * n, product, LAUNCH(attention_scores_slow, grid, block, a, b, c, n),
             LAUNCH(attention_scores_fixed, grid, block, a, b, c, n));
}

__device__ inline float squared_error(const float *x, int count) {
    float sum = 0;
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        sum += (x[i] - 7) * (x[i] - 7);
    return sum_of_block(sum);
}

__global__ void one_block_loss_slow(const float *x, float *loss, int count) {
    float sum = squared_error(x, count);
    if (threadIdx.x == 0)
        *loss = sum;
}

__global__ void one_block_loss_fixed(const float *x, float *loss, int count) {
    float sum = squared_error(x, count);
    if (threadIdx.x == 0)
        atomicAdd(loss, sum);
}

PAIR(one_block_loss) {
    const int count = run.scaled(3000000);
    double expected = 0;
    for (int i = 0; i < count; i++)
        expected += (input_at(i) - 7) * (input_at(i) - 7);
    Input x(count);
    Output loss(1);
    run.both(
        loss, 1, [&](int) { return expected; },
        LAUNCH(one_block_loss_slow, 1, 1024, x, loss, count),
        LAUNCH(one_block_loss_fixed, filling_blocks(count, 1024), 1024, x, loss, count));
}
