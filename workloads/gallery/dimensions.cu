/* The lanes run along the wrong dimension. */
#include "workloads/gallery.h"

__global__ void matrix_add_slow(const float *a, const float *b, float *sum, int columns) {
    int row = thread_id(), column = thread_y();
    sum[row * columns + column] = a[row * columns + column] + b[row * columns + column];
}

__global__ void matrix_add_fixed(const float *a, const float *b, float *sum, int columns) {
    int row = thread_y(), column = thread_id();
    sum[row * columns + column] = a[row * columns + column] + b[row * columns + column];
}

PAIR(matrix_add) {
    const int columns = 1024, rows = run.elements / columns;
    const dim3 block(16, 16);
    Input a(run.elements), b(run.elements);
    Output sum(run.elements);
    run.both(
        sum, run.elements, [](int i) { return 2 * input_at(i); },
        LAUNCH(matrix_add_slow, dim3(rows / 16, columns / 16), block, a, b, sum, columns),
        LAUNCH(matrix_add_fixed, dim3(columns / 32, rows / 8), dim3(32, 8), a, b, sum, columns));
}

__global__ void matrix_product_slow(const float *a, const float *b, float *c, int n) {
    int row = thread_id(), column = thread_y();
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__global__ void matrix_product_fixed(const float *a, const float *b, float *c, int n) {
    int row = thread_y(), column = thread_id();
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

/* The side of the matrices that are multiplied: 512 at the default size. */
static int product_side(const Run &run) {
    return static_cast<int>(std::lround(std::cbrt(8.0 * run.elements) / 32)) * 32;
}

/* Element i of a product whose second factor has these steps along k and along the columns. */
static int product_at(int i, int n, int k_step, int column_step) {
    int sum = 0;
    for (int k = 0; k < n; k++)
        sum += input_at(i / n * n + k) * input_at(k * k_step + i % n * column_step);
    return sum;
}

PAIR(matrix_product) {
    const int n = product_side(run);
    const dim3 grid(n / 32, n / 32), block(32, 32);
    Input a(n * n), b(n * n);
    Output c(n * n);
    run.both(
        c, n * n, [&](int i) { return product_at(i, n, n, 1); },
        LAUNCH(matrix_product_slow, grid, block, a, b, c, n),
        LAUNCH(matrix_product_fixed, grid, block, a, b, c, n));
}

__global__ void row_products_slow(const float *a, const float *b, float *c, int n) {
    int row = thread_y(), column = thread_id();
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[column * n + k];
    c[row * n + column] = sum;
}

__global__ void row_products_fixed(const float *a, const float *b, float *c, int n) {
    int row = thread_y(), column = thread_id() / 32;
    float sum = 0;
    for (int k = threadIdx.x; k < n; k += 32)
        sum += a[row * n + k] * b[column * n + k];
    sum = sum_of_lanes(sum);
    if (threadIdx.x == 0)
        c[row * n + column] = sum;
}

PAIR(row_products) {
    const int n = product_side(run);
    const dim3 block(32, 8);
    Input a(n * n), b(n * n);
    Output c(n * n);
    run.both(
        c, n * n, [&](int i) { return product_at(i, n, 1, n); },
        LAUNCH(row_products_slow, dim3(n / 32, n / 8), block, a, b, c, n),
        LAUNCH(row_products_fixed, dim3(n, n / 8), block, a, b, c, n));
}

__device__ inline void double_pixel(const float *in, float *out, int width) {
    out[thread_y() * width + thread_id()] = 2 * in[thread_y() * width + thread_id()];
}

__global__ void tall_blocks_slow(const float *in, float *out, int width) {
    double_pixel(in, out, width);
}

__global__ void tall_blocks_fixed(const float *in, float *out, int width) {
    double_pixel(in, out, width);
}

PAIR(tall_blocks) {
    const int width = 1024, height = run.elements / width;
    Input in(run.elements);
    Output out(run.elements);
    run.both(
        out, run.elements, [](int i) { return 2 * input_at(i); },
        LAUNCH(tall_blocks_slow, dim3(width / 2, height / 128), dim3(2, 128), in, out, width),
        LAUNCH(tall_blocks_fixed, dim3(width / 32, height / 8), dim3(32, 8), in, out, width));
}

__global__ void split_index_slow(const float *in, float *out, int rows, int columns) {
    int row = thread_id() % rows, column = thread_id() / rows;
    out[row * columns + column] = in[row * columns + column] + row;
}

__global__ void split_index_fixed(const float *in, float *out, int rows, int columns) {
    int row = thread_id() / columns, column = thread_id() % columns;
    if (row < rows)
        out[row * columns + column] = in[row * columns + column] + row;
}

PAIR(split_index) {
    const int columns = 768, rows = run.elements / 1024, count = rows * columns;
    Input in(count);
    Output out(count);
    run.both(
        out, count, [&](int i) { return input_at(i) + i / columns; },
        LAUNCH(split_index_slow, count / threads, threads, in, out, rows, columns),
        LAUNCH(split_index_fixed, count / threads, threads, in, out, rows, columns));
}

__global__ void embedding_gradient_slow(float *w, const int *id, const float *g, int n, int c) {
    int i = thread_id();
    atomicAdd(&w[id[i % n] * c + i / n], g[i % n * c + i / n]);
}

__global__ void embedding_gradient_fixed(float *w, const int *id, const float *g, int n, int c) {
    int i = thread_id();
    if (i / c < n)
        atomicAdd(&w[id[i / c] * c + i % c], g[i]);
}

PAIR(embedding_gradient) {
    const int c = 128, n = run.elements / 4 / c, words = n;
    const std::vector<int> ids = tabulated<int>(n, [&](int i) { return mixed(i) % words; });
    std::vector<std::vector<int>> uses(words);
    for (int i = 0; i < n; i++)
        uses[ids[i]].push_back(i);
    DeviceArray<int> id(ids);
    Input g(n * c);
    Output w(words * c);
    auto gradient = [&](int i) {
        int sum = 0;
        for (int use : uses[i / c])
            sum += input_at(use * c + i % c);
        return sum;
    };
    run.both(w, words * c, gradient,
             LAUNCH(embedding_gradient_slow, n * c / threads, threads, w, id, g, n, c),
             LAUNCH(embedding_gradient_fixed, n * c / threads, threads, w, id, g, n, c));
}

__global__ void channels_last_slow(const float *in, float *out, int pixels, int channels) {
    int image = blockIdx.x * pixels * channels;
    for (int c = 0; c < channels; c++)
        for (int p = threadIdx.x; p < pixels; p += blockDim.x)
            out[image + p * channels + c] = in[image + p * channels + c] + c;
}

__global__ void channels_last_fixed(const float *in, float *out, int pixels, int channels) {
    int image = blockIdx.x * pixels * channels;
    for (int p = 0; p < pixels; p++)
        for (int c = threadIdx.x; c < channels; c += blockDim.x)
            out[image + p * channels + c] = in[image + p * channels + c] + c;
}

PAIR(channels_last) {
    const int pixels = 128, channels = 64, images = run.elements / pixels / channels;
    Input in(run.elements);
    Output out(run.elements);
    run.both(
        out, run.elements, [&](int i) { return input_at(i) + i % channels; },
        LAUNCH(channels_last_slow, images, 64, in, out, pixels, channels),
        LAUNCH(channels_last_fixed, images, 64, in, out, pixels, channels));
}

/* Moves one 32 by 32 tile, whose first elements `in` and `out` point at. It works in a block of any
 * shape with whole warps. `rows` and `columns` are what is left of the input from there on. */
__device__ inline void turn_tile(const float *in, int in_pitch, float *out, int out_pitch,
                                 int rows = 32, int columns = 32) {
    __shared__ float tile[32][33];
    int thread = threadIdx.y * blockDim.x + threadIdx.x, warps = blockDim.x * blockDim.y / 32;
    int x = thread % 32;
    for (int y = thread / 32; y < 32; y += warps)
        if (y < rows && x < columns)
            tile[y][x] = in[y * in_pitch + x];
    __syncthreads();
    for (int y = thread / 32; y < 32; y += warps)
        if (y < columns && x < rows)
            out[y * out_pitch + x] = tile[x][y];
}

__global__ void matrix_transpose_slow(const float *in, float *out, int rows, int columns) {
    int x = thread_id(), y = thread_y();
    out[x * rows + y] = in[y * columns + x];
}

__global__ void matrix_transpose_fixed(const float *in, float *out, int rows, int columns) {
    __shared__ float tile[32][33];
    int left = blockIdx.x * 32, top = blockIdx.y * 32;
    tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * columns + left + threadIdx.x];
    __syncthreads();
    out[(left + threadIdx.y) * rows + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

PAIR(matrix_transpose) {
    const int columns = 2048, rows = run.elements / columns;
    const dim3 grid(columns / 32, rows / 32), block(32, 32);
    Input in(run.elements);
    Output out(run.elements);
    run.both(
        out, run.elements, [&](int i) { return input_at(i % rows * columns + i / rows); },
        LAUNCH(matrix_transpose_slow, grid, block, in, out, rows, columns),
        LAUNCH(matrix_transpose_fixed, grid, block, in, out, rows, columns));
}

__global__ void batched_transpose_slow(const float *in, float *out, int rows, int columns) {
    int i = thread_id();
    int row = i % rows, column = i / rows % columns, batch = i / (rows * columns);
    out[i] = in[(batch * rows + row) * columns + column];
}

__global__ void batched_transpose_fixed(const float *in, float *out, int rows, int columns) {
    int left = blockIdx.x * 32, top = blockIdx.y * 32, first = blockIdx.z * rows * columns;
    turn_tile(in + first + top * columns + left, columns, out + first + left * rows + top, rows);
}

PAIR(batched_transpose) {
    const int rows = 192, columns = 320, size = rows * columns, batches = run.elements / size;
    const dim3 tiles(columns / 32, rows / 32, batches);
    Input in(batches * size);
    Output out(batches * size);
    run.both(
        out, batches * size,
        [&](int i) { return input_at(i - i % size + i % rows * columns + i % size / rows); },
        LAUNCH(batched_transpose_slow, batches * size / threads, threads, in, out, rows, columns),
        LAUNCH(batched_transpose_fixed, tiles, threads, in, out, rows, columns));
}

__global__ void small_transpose_slow(const float *in, float *out) {
    int i = thread_id();
    if (i < 50 * 600)
        out[i % 600 * 50 + i / 600] = in[i];
}

__global__ void small_transpose_fixed(const float *in, float *out) {
    int left = blockIdx.x * 32, top = blockIdx.y * 32;
    turn_tile(in + top * 600 + left, 600, out + left * 50 + top, 50, 50 - top, 600 - left);
}

PAIR(small_transpose) {
    const int count = 50 * 600;
    Input in(count);
    Output out(count);
    run.both(
        out, count, [](int i) { return input_at(i % 50 * 600 + i / 50); },
        LAUNCH(small_transpose_slow, blocks_for(count, threads), threads, in, out),
        LAUNCH(small_transpose_fixed, dim3(19, 2), threads, in, out));
}

/* From [batch][channel][y][x] to [batch][x][y][channel]. */
__global__ void permute_slow(const float *in, float *out, int channels, int height, int width) {
    int i = thread_id();
    int x = i % width, y = i / width % height, c = i / (width * height) % channels;
    int batch = i / (width * height * channels);
    out[((batch * width + x) * height + y) * channels + c] = in[i];
}

__global__ void permute_fixed(const float *in, float *out, int channels, int height, int width) {
    int x = blockIdx.x * 32, c = blockIdx.y * 32;
    int y = blockIdx.z % height, batch = blockIdx.z / height;
    turn_tile(in + ((batch * channels + c) * height + y) * width + x, height * width,
              out + ((batch * width + x) * height + y) * channels + c, height * channels);
}

PAIR(permute) {
    const int channels = 64, height = 12, width = 96, size = channels * height * width;
    const int batches = run.elements / size, count = batches * size;
    const dim3 tiles(width / 32, channels / 32, batches * height);
    Input in(count);
    Output out(count);
    auto source = [&](int i) {
        int c = i % channels, y = i / channels % height, x = i % size / (channels * height);
        return input_at(i - i % size + (c * height + y) * width + x);
    };
    run.both(out, count, source,
             LAUNCH(permute_slow, count / threads, threads, in, out, channels, height, width),
             LAUNCH(permute_fixed, tiles, threads, in, out, channels, height, width));
}
