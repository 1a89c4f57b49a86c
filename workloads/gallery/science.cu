/* Kernels from simulation and finance: doubles, structs, and much arithmetic. */
#include "workloads/gallery.h"

__device__ inline void relax(const double *u, double *next, int row, int column, int rows, int n) {
    if (row > 0 && row < rows - 1 && column > 0 && column < n - 1) {
        int i = row * n + column;
        next[i] = 0.25 * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1]);
    }
}

__global__ void jacobi_slow(const double *u, double *next, int rows, int n) {
    relax(u, next, thread_id(), thread_y(), rows, n);
}

__global__ void jacobi_fixed(const double *u, double *next, int rows, int n) {
    relax(u, next, thread_y(), thread_id(), rows, n);
}

PAIR(jacobi) {
    const int n = 3000, rows = run.scaled(2000);
    DeviceArray<double> u = input_of<double>(rows * n), next(rows * n);
    auto mean = [&](int i) {
        if (i < n || i >= (rows - 1) * n || i % n == 0 || i % n == n - 1)
            return 0.0;
        return 0.25 * (input_sum(i - n, 2, 2 * n) + input_sum(i - 1, 2, 2));
    };
    run.both(next, rows * n, mean,
             LAUNCH(jacobi_slow, dim3(blocks_for(rows, 32), blocks_for(n, 8)), dim3(32, 8), u, next,
                    rows, n),
             LAUNCH(jacobi_fixed, dim3(blocks_for(n, 32), blocks_for(rows, 8)), dim3(32, 8), u,
                    next, rows, n));
}

__device__ inline void diffuse(const float *u, float *next, int i, int j, int k, int depth, int n) {
    if (i < 1 || j < 1 || k < 1 || i >= depth - 1 || j >= n - 1 || k >= n - 1)
        return;
    int at = (i * n + j) * n + k;
    next[at] =
        u[at] + u[at - 1] + u[at + 1] + u[at - n] + u[at + n] + u[at - n * n] + u[at + n * n];
}

__global__ void heat_volume_slow(const float *u, float *next, int depth, int n) {
    diffuse(u, next, thread_id(), thread_y(), blockIdx.z * blockDim.z + threadIdx.z, depth, n);
}

__global__ void heat_volume_fixed(const float *u, float *next, int depth, int n) {
    diffuse(u, next, blockIdx.z * blockDim.z + threadIdx.z, thread_y(), thread_id(), depth, n);
}

PAIR(heat_volume) {
    const int n = 160, depth = run.scaled(160, 16), count = depth * n * n;
    Input u(count);
    Output next(count);
    auto sum = [&](int at) {
        int i = at / (n * n), j = at / n % n, k = at % n;
        if (i < 1 || j < 1 || k < 1 || i >= depth - 1 || j >= n - 1 || k >= n - 1)
            return 0.0;
        return input_sum(at - 1, 3) + input_sum(at - n, 2, 2 * n) +
               input_sum(at - n * n, 2, 2 * n * n);
    };
    run.both(
        next, count, sum,
        LAUNCH(heat_volume_slow, dim3(depth / 8, n / 8, n / 8), dim3(8, 8, 8), u, next, depth, n),
        LAUNCH(heat_volume_fixed, dim3(n / 32, n / 2, depth / 8), dim3(32, 2, 8), u, next, depth,
               n));
}

/* Field f of body i is at[i * body_step + f * field_step]. */
__host__ __device__ inline float pull_on(int i, const float *at, int body_step, int field_step,
                                         int others) {
    const float *own = at + i * body_step;
    float x = own[0], y = own[field_step], z = own[2 * field_step], pull = 0;
    for (int j = 0; j < others; j++) {
        const float *other = at + j * body_step;
        float dx = other[0] - x, dy = other[field_step] - y, dz = other[2 * field_step] - z;
        pull += other[3 * field_step] / sqrtf(dx * dx + dy * dy + dz * dz + 1);
    }
    return pull;
}

__global__ void bodies_slow(const float *bodies, float *pull, int count, int others) {
    if (thread_id() < count)
        pull[thread_id()] = pull_on(thread_id(), bodies, 7, 1, others);
}

__global__ void bodies_fixed(const float *fields, float *pull, int count, int others) {
    if (thread_id() < count)
        pull[thread_id()] = pull_on(thread_id(), fields, 1, count, others);
}

PAIR(bodies) {
    const int count = run.scaled(102400, threads), others = 200;
    const std::vector<float> values = tabulated<float>(7 * count, input_at);
    Input in(7 * count);
    Output pull(count);
    run.one(
        SLOW, pull, count, [&](int i) { return pull_on(i, values.data(), 7, 1, others); },
        LAUNCH(bodies_slow, count / threads, threads, in, pull, count, others));
    run.one(
        FIXED, pull, count, [&](int i) { return pull_on(i, values.data(), 1, count, others); },
        LAUNCH(bodies_fixed, count / threads, threads, in, pull, count, others));
}

__host__ __device__ inline double call_price(double spot, double strike, double years, double rate,
                                             double volatility) {
    spot += 100, strike += 100, years += 1, rate /= 100, volatility = (volatility + 5) / 50;
    double spread = volatility * sqrt(years);
    double d = (log(spot / strike) + rate * years) / spread + spread / 2;
    return (spot * erfc(-d / sqrt(2.0)) -
            strike * exp(-rate * years) * erfc((spread - d) / sqrt(2.0))) /
           2;
}

struct Option {
    double spot, strike, years, rate, volatility;
};

__global__ void options_slow(const Option *options, double *price, int count) {
    if (thread_id() >= count)
        return;
    Option o = options[thread_id()];
    price[thread_id()] = call_price(o.spot, o.strike, o.years, o.rate, o.volatility);
}

__global__ void options_fixed(const double *fields, double *price, int count) {
    if (thread_id() >= count)
        return;
    const double *o = fields + thread_id();
    price[thread_id()] = call_price(o[0], o[count], o[2 * count], o[3 * count], o[4 * count]);
}

PAIR(options) {
    const int count = run.scaled(1500000, 32), blocks = blocks_for(count, 128);
    DeviceArray<double> in = input_of<double>(5 * count), price(count);
    auto priced = [](int at, int step) {
        return call_price(input_at(at), input_at(at + step), input_at(at + 2 * step),
                          input_at(at + 3 * step), input_at(at + 4 * step));
    };
    run.one(
        SLOW, price, count, [&](int i) { return priced(5 * i, 1); },
        LAUNCH(options_slow, blocks, 128, in.as<Option>(), price, count));
    run.one(
        FIXED, price, count, [&](int i) { return priced(i, count); },
        LAUNCH(options_fixed, blocks, 128, in, price, count));
}

__device__ inline double partial_product(const double *a, const double *b, int count) {
    double sum = 0;
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        sum += a[i] * b[i];
    return sum;
}

__global__ void dot_product_slow(const double *a, const double *b, double *total, int count) {
    atomicAdd(total, partial_product(a, b, count));
}

__global__ void dot_product_fixed(const double *a, const double *b, double *total, int count) {
    double sum = sum_of_block(partial_product(a, b, count));
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

PAIR(dot_product) {
    const int count = run.scaled(5000000);
    DeviceArray<double> a = input_of<double>(2 * count), total(1);
    double expected = 0;
    for (int i = 0; i < count; i++)
        expected += input_at(i) * input_at(count + i);
    run.both(
        total, 1, [&](int) { return expected; },
        LAUNCH(dot_product_slow, 264, 256, a, a + count, total, count),
        LAUNCH(dot_product_fixed, 264, 256, a, a + count, total, count));
}

__global__ void double_transpose_slow(const double *in, double *out, int n) {
    int x = thread_id(), y = thread_y();
    if (x < n && y < n)
        out[y * n + x] = in[x * n + y];
}

__global__ void double_transpose_fixed(const double *in, double *out, int n) {
    __shared__ double tile[32][33];
    const int left = blockIdx.x * 32, top = blockIdx.y * 32;
    const int thread = threadIdx.y * 16 + threadIdx.x, x = thread % 32;
    for (int y = thread / 32; y < 32; y += 8)
        if (left + y < n && top + x < n)
            tile[y][x] = in[(left + y) * n + top + x];
    __syncthreads();
    for (int y = thread / 32; y < 32; y += 8)
        if (top + y < n && left + x < n)
            out[(top + y) * n + left + x] = tile[x][y];
}

PAIR(double_transpose) {
    const int n = static_cast<int>(std::sqrt(run.scaled(1000000)));
    const dim3 block(16, 16), grid(blocks_for(n, 16), blocks_for(n, 16)),
        tiles(blocks_for(n, 32), blocks_for(n, 32));
    DeviceArray<double> in = input_of<double>(n * n), out(n * n);
    run.both(
        out, n * n, [&](int i) { return input_at(i % n * n + i / n); },
        LAUNCH(double_transpose_slow, grid, block, in, out, n),
        LAUNCH(double_transpose_fixed, tiles, block, in, out, n));
}

/* Two bad lines: one array is read at a stride, and another written at a different one. */
__global__ void two_layouts_slow(const float *cells, float *nodes, int count) {
    int i = thread_id();
    if (i >= count)
        return;
    float pressure = 1.5F * cells[12 * i + 4];
    nodes[5 * i + 1] = pressure;
}

__global__ void two_layouts_fixed(const float *energy, float *pressure, int count) {
    int i = thread_id();
    if (i < count)
        pressure[i] = 1.5F * energy[i];
}

PAIR(two_layouts) {
    const int count = run.scaled(2500000), blocks = blocks_for(count, 192);
    Input in(12 * count);
    Output out(5 * count);
    run.one(
        SLOW, out, 5 * count, [](int i) { return i % 5 == 1 ? 1.5 * input_at(i / 5 * 12 + 4) : 0; },
        LAUNCH(two_layouts_slow, blocks, 192, in, out, count));
    run.one(
        FIXED, out, count, [](int i) { return 1.5 * input_at(i); },
        LAUNCH(two_layouts_fixed, blocks, 192, in, out, count));
}

/* The stride wastes sectors, but it is the grid that costs the time. */
__device__ inline void drift(float *x, const float *v, int count) {
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        x[3 * i] += 0.5F * v[3 * i];
}

__global__ void few_strided_slow(float *x, const float *v, int count) {
    drift(x, v, count);
}

__global__ void few_strided_fixed(float *x, const float *v, int count) {
    drift(x, v, count);
}

PAIR(few_strided) {
    const int count = run.scaled(1000000);
    Input v(3 * count);
    Output x(3 * count);
    run.both(
        x, 3 * count, [](int i) { return i % 3 ? 0 : 0.5 * input_at(i); },
        LAUNCH(few_strided_slow, 16, 128, x, v, count),
        LAUNCH(few_strided_fixed, filling_blocks(count, 128), 128, x, v, count));
}

__global__ void double_tree_slow(const double *in, double *out, int count) {
    extern __shared__ double partial[];
    const unsigned t = threadIdx.x;
    partial[t] = thread_id() < count ? in[thread_id()] : 0;
    __syncthreads();
    for (unsigned stride = 1; stride < blockDim.x; stride *= 2) {
        if (t % (2 * stride) == 0)
            partial[t] += partial[t + stride];
        __syncthreads();
    }
    if (t == 0)
        out[blockIdx.x] = partial[0];
}

__global__ void double_tree_fixed(const double *in, double *out, int count) {
    extern __shared__ double partial[];
    const unsigned t = threadIdx.x;
    partial[t] = thread_id() < count ? in[thread_id()] : 0;
    __syncthreads();
    for (unsigned stride = blockDim.x / 2; stride > 0; stride /= 2) {
        if (t < stride)
            partial[t] += partial[t + stride];
        __syncthreads();
    }
    if (t == 0)
        out[blockIdx.x] = partial[0];
}

PAIR(double_tree) {
    const int block = 512, blocks = run.scaled(6000), count = blocks * block;
    const size_t bytes = block * sizeof(double);
    DeviceArray<double> in = input_of<double>(count), out(blocks);
    run.both(
        out, blocks, [&](int at) { return input_sum(at * block, block); },
        [&] { double_tree_slow<<<blocks, block, bytes>>>(in, out, count); },
        [&] { double_tree_fixed<<<blocks, block, bytes>>>(in, out, count); });
}
