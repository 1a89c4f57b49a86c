/* Each thread walks a row of its own. */
#include "workloads/gallery.h"

__global__ void row_sum_slow(const float *in, float *out, int columns) {
    int row = thread_id();
    float sum = 0;
    for (int k = 0; k < columns; k++)
        sum += in[row * columns + k];
    out[row] = sum;
}

__global__ void row_sum_fixed(const float *in, float *out, int columns) {
    int row = thread_id() / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int k = lane; k < columns; k += 32)
        sum += in[row * columns + k];
    sum = sum_of_lanes(sum);
    if (lane == 0)
        out[row] = sum;
}

PAIR(row_sum) {
    const int columns = 512, rows = run.elements / columns;
    Input in(run.elements);
    Output out(rows);
    run.both(
        out, rows, [&](int row) { return input_sum(row * columns, columns); },
        LAUNCH(row_sum_slow, rows / threads, threads, in, out, columns),
        LAUNCH(row_sum_fixed, rows * 32 / threads, threads, in, out, columns));
}

__global__ void short_row_sum_slow(const float *in, float *out, int columns) {
    int row = thread_id();
    float sum = 0;
    for (int k = 0; k < columns; k++)
        sum += in[row * columns + k];
    out[row] = sum;
}

__global__ void short_row_sum_fixed(const float *in, float *out, int columns) {
    __shared__ float rows[threads * 8];
    for (int i = threadIdx.x; i < threads * columns; i += threads)
        rows[i] = in[blockIdx.x * threads * columns + i];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < columns; k++)
        sum += rows[threadIdx.x * columns + k];
    out[thread_id()] = sum;
}

PAIR(short_row_sum) {
    const int columns = 7, rows = run.elements / 8;
    Input in(rows * columns);
    Output out(rows);
    run.both(
        out, rows, [&](int row) { return input_sum(row * columns, columns); },
        LAUNCH(short_row_sum_slow, rows / threads, threads, in, out, columns),
        LAUNCH(short_row_sum_fixed, rows / threads, threads, in, out, columns));
}

__global__ void row_normalize_slow(const float *in, float *out, int columns) {
    int row = thread_id();
    float sum = 0;
    for (int k = 0; k < columns; k++)
        sum += in[row * columns + k];
    float scale = 1 / sum;
    for (int k = 0; k < columns; k++)
        out[row * columns + k] = in[row * columns + k] * scale;
}

__global__ void row_normalize_fixed(const float *in, float *out, int columns) {
    int row = thread_id() / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int k = lane; k < columns; k += 32)
        sum += in[row * columns + k];
    float scale = 1 / sum_of_lanes(sum);
    for (int k = lane; k < columns; k += 32)
        out[row * columns + k] = in[row * columns + k] * scale;
}

PAIR(row_normalize) {
    const int columns = 256, rows = run.elements / columns;
    Input in(run.elements);
    Output out(run.elements);
    run.both(
        out, run.elements, [&](int i) { return input_at(i) / input_sum(i - i % columns, columns); },
        LAUNCH(row_normalize_slow, rows / threads, threads, in, out, columns),
        LAUNCH(row_normalize_fixed, rows * 32 / threads, threads, in, out, columns));
}

__global__ void row_copy_slow(const float *in, float *out, int columns) {
    int row = thread_id();
    for (int k = 0; k < columns; k++)
        out[row * columns + k] = in[row * columns + k];
}

__global__ void row_copy_fixed(const float *in, float *out, int columns) {
    int row = thread_id() / 32;
    for (int k = threadIdx.x % 32; k < columns; k += 32)
        out[row * columns + k] = in[row * columns + k];
}

PAIR(row_copy) {
    const int columns = 64, rows = run.elements / columns;
    Input in(run.elements);
    Output out(run.elements);
    run.both(out, run.elements, input_at,
             LAUNCH(row_copy_slow, rows / threads, threads, in, out, columns),
             LAUNCH(row_copy_fixed, rows * 32 / threads, threads, in, out, columns));
}

__global__ void matrix_vector_slow(const float *a, const float *x, float *y, int columns) {
    int row = thread_id();
    float sum = 0;
    for (int k = 0; k < columns; k++)
        sum += a[row * columns + k] * x[k];
    y[row] = sum;
}

__global__ void matrix_vector_fixed(const float *a, const float *x, float *y, int columns) {
    int row = thread_id() / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int k = lane; k < columns; k += 32)
        sum += a[row * columns + k] * x[k];
    sum = sum_of_lanes(sum);
    if (lane == 0)
        y[row] = sum;
}

PAIR(matrix_vector) {
    const int columns = 2048, rows = run.elements / columns, block = 128;
    Input a(run.elements), x(columns);
    Output y(rows);
    auto product = [&](int row) {
        int sum = 0;
        for (int k = 0; k < columns; k++)
            sum += input_at(row * columns + k) * input_at(k);
        return sum;
    };
    run.both(y, rows, product, LAUNCH(matrix_vector_slow, rows / block, block, a, x, y, columns),
             LAUNCH(matrix_vector_fixed, rows * 32 / block, block, a, x, y, columns));
}

__device__ __noinline__ float squared(const float *values, int index) {
    return values[index] * values[index];
}

__global__ void called_row_slow(const float *in, float *out, int columns) {
    int row = thread_id();
    float sum = 0;
    for (int k = 0; k < columns; k++)
        sum += squared(in, row * columns + k);
    out[row] = sum;
}

__global__ void called_row_fixed(const float *in, float *out, int columns) {
    int row = thread_id() / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int k = lane; k < columns; k += 32)
        sum += squared(in, row * columns + k);
    sum = sum_of_lanes(sum);
    if (lane == 0)
        out[row] = sum;
}

PAIR(called_row) {
    const int columns = 128, rows = run.elements / columns;
    Input in(run.elements);
    Output out(rows);
    auto squares = [&](int row) {
        int sum = 0;
        for (int i = row * columns; i < (row + 1) * columns; i++)
            sum += input_at(i) * input_at(i);
        return sum;
    };
    run.both(out, rows, squares, LAUNCH(called_row_slow, rows / threads, threads, in, out, columns),
             LAUNCH(called_row_fixed, rows * 32 / threads, threads, in, out, columns));
}

__global__ void table_lookup_slow(const float *table, const int *id, float *out) {
    int i = thread_id();
    for (int c = 0; c < 96; c++)
        out[i * 96 + c] = table[id[i] * 96 + c];
}

__global__ void table_lookup_fixed(const float *table, const int *id, float *out) {
    int i = thread_id() / 32;
    for (int c = threadIdx.x % 32; c < 96; c += 32)
        out[i * 96 + c] = table[id[i] * 96 + c];
}

PAIR(table_lookup) {
    const int lookups = run.elements / 256, entries = run.elements / 128;
    auto id_at = [&](int i) { return mixed(i) % entries; };
    Input table(entries * 96);
    DeviceArray<int> id(tabulated<int>(lookups, id_at));
    Output out(lookups * 96);
    run.both(
        out, lookups * 96, [&](int i) { return input_at(id_at(i / 96) * 96 + i % 96); },
        LAUNCH(table_lookup_slow, lookups / threads, threads, table, id, out),
        LAUNCH(table_lookup_fixed, lookups * 32 / threads, threads, table, id, out));
}

/* A sparse matrix in compressed rows. */
struct Sparse {
    const int *start, *column;
    const float *value;
};

template <int lanes> __device__ inline void multiply_row(Sparse a, const float *x, float *y) {
    int row = thread_id() / lanes, lane = threadIdx.x % lanes;
    float sum = 0;
    for (int p = a.start[row] + lane; p < a.start[row + 1]; p += lanes)
        sum += a.value[p] * x[a.column[p]];
    sum = sum_of_lanes<lanes>(sum);
    if (lane == 0)
        y[row] = sum;
}

__global__ void csr_long_slow(Sparse a, const float *x, float *y) {
    int row = thread_id();
    float sum = 0;
    for (int p = a.start[row]; p < a.start[row + 1]; p++)
        sum += a.value[p] * x[a.column[p]];
    y[row] = sum;
}

__global__ void csr_long_fixed(Sparse a, const float *x, float *y) {
    multiply_row<16>(a, x, y);
}

__global__ void csr_short_slow(Sparse a, const float *x, float *y) {
    int row = thread_id();
    float sum = 0;
    for (int p = a.start[row]; p < a.start[row + 1]; p++)
        sum += a.value[p] * x[a.column[p]];
    y[row] = sum;
}

__global__ void csr_short_fixed(Sparse a, const float *x, float *y) {
    multiply_row<2>(a, x, y);
}

/* Rows hold from half to one and a half times `mean` entries, in a band beside the diagonal. */
using SparseKernel = void (*)(Sparse, const float *, float *);
static void run_sparse(const Run &run, int mean, int lanes, SparseKernel slow, SparseKernel fixed) {
    const int rows = run.elements / 2 / mean;
    std::vector<int> starts(1, 0), columns;
    for (int row = 0; row < rows; row++) {
        int length = mean / 2 + static_cast<int>(mixed(row) % (mean + 1));
        for (int k = 0; k < length; k++)
            columns.push_back((row + 2 * k + input_at(columns.size()) % 2) & (rows - 1));
        starts.push_back(starts.back() + length);
    }
    DeviceArray<int> start(starts), column(columns);
    Input value(columns.size()), x(rows);
    Output y(rows);
    const Sparse a = {start, column, value};
    auto product = [&](int row) {
        int sum = 0;
        for (int p = starts[row]; p < starts[row + 1]; p++)
            sum += input_at(p) * input_at(columns[p]);
        return sum;
    };
    run.both(y, rows, product, LAUNCH(slow, rows / threads, threads, a, x, y),
             LAUNCH(fixed, rows * lanes / threads, threads, a, x, y));
}

PAIR(csr_long) {
    run_sparse(run, 64, 16, csr_long_slow, csr_long_fixed);
}

PAIR(csr_short) {
    run_sparse(run, 8, 2, csr_short_slow, csr_short_fixed);
}

__global__ void thread_chunks_slow(const float *x, float *y, int chunk) {
    int first = thread_id() * chunk;
    for (int i = first; i < first + chunk; i++)
        y[i] += 2 * x[i];
}

__global__ void thread_chunks_fixed(const float *x, float *y, int chunk) {
    int step = gridDim.x * blockDim.x;
    for (int k = 0; k < chunk; k++)
        y[k * step + thread_id()] += 2 * x[k * step + thread_id()];
}

PAIR(thread_chunks) {
    const int chunk = 16, blocks = run.elements / chunk / threads;
    Input x(run.elements);
    Output y(run.elements);
    run.both(
        y, run.elements, [](int i) { return 2 * input_at(i); },
        LAUNCH(thread_chunks_slow, blocks, threads, x, y, chunk),
        LAUNCH(thread_chunks_fixed, blocks, threads, x, y, chunk));
}
