/* Lanes meet in the banks of shared memory. */
#include <cuda_pipeline.h>

#include "workloads/gallery.h"

__global__ void tree_sum_slow(const float *in, float *out) {
    __shared__ float red[threads];
    int t = threadIdx.x;
    red[t] = in[thread_id()];
    __syncthreads();
    for (int k = 1; k < blockDim.x; k *= 2) {
        if (2 * k * t < blockDim.x)
            red[2 * k * t] += red[2 * k * t + k];
        __syncthreads();
    }
    if (t == 0)
        out[blockIdx.x] = red[0];
}

__global__ void tree_sum_fixed(const float *in, float *out) {
    __shared__ float red[threads];
    int t = threadIdx.x;
    red[t] = in[thread_id()];
    __syncthreads();
    for (int k = blockDim.x / 2; k > 0; k /= 2) {
        if (t < k)
            red[t] += red[t + k];
        __syncthreads();
    }
    if (t == 0)
        out[blockIdx.x] = red[0];
}

PAIR(tree_sum) {
    const int blocks = run.elements / 2 / threads;
    Input in(blocks * threads);
    Output out(blocks);
    run.both(
        out, blocks, [](int block) { return input_sum(block * threads, threads); },
        LAUNCH(tree_sum_slow, blocks, threads, in, out),
        LAUNCH(tree_sum_fixed, blocks, threads, in, out));
}

/* An inclusive scan of two elements a thread, up a tree and down again. */
template <typename Place> __device__ inline void scan(const float *in, float *out, Place place) {
    __shared__ float sums[2 * threads + 16];
    const int t = threadIdx.x, count = 2 * blockDim.x, first = blockIdx.x * count;
    sums[place(t)] = in[first + t];
    sums[place(t + threads)] = in[first + t + threads];
    for (int k = 1; k < count; k *= 2) {
        __syncthreads();
        int i = 2 * k * (t + 1) - 1;
        if (i < count)
            sums[place(i)] += sums[place(i - k)];
    }
    for (int k = count / 4; k > 0; k /= 2) {
        __syncthreads();
        int i = 2 * k * (t + 1) - 1;
        if (i + k < count)
            sums[place(i + k)] += sums[place(i)];
    }
    __syncthreads();
    out[first + t] = sums[place(t)];
    out[first + t + threads] = sums[place(t + threads)];
}

__global__ void tree_scan_slow(const float *in, float *out) {
    scan(in, out, [](int i) { return i; });
}

__global__ void tree_scan_fixed(const float *in, float *out) {
    scan(in, out, [](int i) { return i + (i >> 5); });
}

PAIR(tree_scan) {
    const int count = run.elements / 2, span = 2 * threads;
    Input in(count);
    Output out(count);
    run.both(
        out, count, [&](int i) { return input_sum(i - i % span, i % span + 1); },
        LAUNCH(tree_scan_slow, count / span, threads, in, out),
        LAUNCH(tree_scan_fixed, count / span, threads, in, out));
}

/* Transposes the block's own square of `side` by `side`. The tile's rows are `pitch` long, and the
 * bits of the row that are in `swizzle` are XORed into the column. */
template <int side, int pitch, int swizzle, int block_rows>
__device__ inline void turn_square(const float *in, float *out) {
    __shared__ float tile[side][pitch];
    const int x = threadIdx.x, first = blockIdx.x * side * side;
    for (int k = 0; k < side; k += block_rows) {
        int y = threadIdx.y + k;
        tile[y][x ^ (y & swizzle)] = in[first + y * side + x];
    }
    __syncthreads();
    for (int k = 0; k < side; k += block_rows) {
        int y = threadIdx.y + k;
        out[first + y * side + x] = tile[x][y ^ (x & swizzle)];
    }
}

using SquareKernel = void (*)(const float *, float *);
static void run_squares(const Run &run, dim3 block, SquareKernel slow, SquareKernel fixed) {
    const int side = block.x, size = side * side;
    Input in(run.elements);
    Output out(run.elements);
    run.both(
        out, run.elements,
        [&](int i) { return input_at(i - i % size + i % side * side + i % size / side); },
        LAUNCH(slow, run.elements / size, block, in, out),
        LAUNCH(fixed, run.elements / size, block, in, out));
}

__global__ void tile_columns_slow(const float *in, float *out) {
    turn_square<32, 32, 0, 8>(in, out);
}

__global__ void tile_columns_fixed(const float *in, float *out) {
    turn_square<32, 33, 0, 8>(in, out);
}

PAIR(tile_columns) {
    run_squares(run, dim3(32, 8), tile_columns_slow, tile_columns_fixed);
}

/* A warp covers two rows, so the padding that frees the load makes the store conflict. */
__global__ void narrow_tile_slow(const float *in, float *out) {
    turn_square<16, 16, 0, 16>(in, out);
}

__global__ void narrow_tile_fixed(const float *in, float *out) {
    turn_square<16, 18, 0, 16>(in, out);
}

PAIR(narrow_tile) {
    run_squares(run, dim3(16, 16), narrow_tile_slow, narrow_tile_fixed);
}

__global__ void weak_swizzle_slow(const float *in, float *out) {
    turn_square<32, 32, 1, 4>(in, out);
}

__global__ void weak_swizzle_fixed(const float *in, float *out) {
    turn_square<32, 32, 31, 4>(in, out);
}

PAIR(weak_swizzle) {
    run_squares(run, dim3(32, 4), weak_swizzle_slow, weak_swizzle_fixed);
}

/* Each thread takes eight neighbouring columns, as in a tiled matrix product. */
template <int pitch, typename Place>
__device__ inline void weigh_columns(const float *in, float *out, int width, Place place) {
    __shared__ float b[8][pitch];
    for (int k = 0; k < 8; k++)
        b[k][place(threadIdx.x)] = in[(blockIdx.x * 8 + k) * 128 + threadIdx.x];
    __syncthreads();
    float sum = 0;
#pragma unroll 1
    for (int j = 0; j < width; j++)
        for (int k = 0; k < 8; k++)
            sum += b[k][place(threadIdx.x % 16 * 8 + j)];
    out[thread_id()] = sum;
}

__global__ void lane_stride_slow(const float *in, float *out, int width) {
    weigh_columns<128>(in, out, width, [](int column) { return column; });
}

__global__ void lane_stride_fixed(const float *in, float *out, int width) {
    weigh_columns<132>(in, out, width, [](int column) { return column + (column >> 5); });
}

PAIR(lane_stride) {
    const int blocks = run.elements / 2 / 1024;
    Input in(blocks * 1024);
    Output out(blocks * 128);
    auto sum = [](int i) {
        double total = 0;
        for (int k = 0; k < 8; k++)
            total += input_sum(i / 128 * 1024 + k * 128 + i % 16 * 8, 8);
        return total;
    };
    run.both(out, blocks * 128, sum, LAUNCH(lane_stride_slow, blocks, 128, in, out, 8),
             LAUNCH(lane_stride_fixed, blocks, 128, in, out, 8));
}

/* Each thread keeps a running sum of 16 values in shared memory, and picks one. */
template <int pitch> __device__ inline void pick_sum(const float *in, float *out, int values) {
    __shared__ float scratch[threads * pitch];
    float *mine = scratch + threadIdx.x * pitch, sum = 0;
#pragma unroll 1
    for (int k = 0; k < values; k++) {
        sum += in[(blockIdx.x * values + k) * threads + threadIdx.x];
        mine[k] = sum;
    }
    float total = 0;
#pragma unroll 1
    for (int k = 0; k < values; k++)
        total += sum - mine[k];
    out[thread_id()] = total;
}

__global__ void thread_scratch_slow(const float *in, float *out, int values) {
    pick_sum<16>(in, out, values);
}

__global__ void thread_scratch_fixed(const float *in, float *out, int values) {
    pick_sum<17>(in, out, values);
}

PAIR(thread_scratch) {
    const int count = run.elements / 16;
    Input in(run.elements);
    Output out(count);
    auto weighted = [](int i) {
        int total = 0;
        for (int k = 0; k < 16; k++)
            total += k * input_at((i / threads * 16 + k) * threads + i % threads);
        return total;
    };
    run.both(out, count, weighted,
             LAUNCH(thread_scratch_slow, count / threads, threads, in, out, 16),
             LAUNCH(thread_scratch_fixed, count / threads, threads, in, out, 16));
}

/* Stages 32 rows of `chunks` 16-byte chunks. Each warp then loads every column of chunks with
 * ldmatrix, `rounds` times, as the warps of a matrix product do. */
template <int chunks, int swizzle>
__device__ inline void load_fragments(const float4 *in, float *out, int rounds) {
    __shared__ float4 tile[32][chunks];
    for (int i = threadIdx.x; i < 32 * chunks; i += 128)
        tile[i / chunks][(i % chunks) ^ (i / chunks & swizzle)] = in[blockIdx.x * 32 * chunks + i];
    __syncthreads();
    const int row = threadIdx.x % 32;
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < rounds * chunks; k++) {
        auto address = static_cast<unsigned>(
            __cvta_generic_to_shared(&tile[row][(k % chunks) ^ (row & swizzle)]));
        unsigned a, b, c, d;
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(address));
        sum += __uint_as_float(a) + __uint_as_float(b) + __uint_as_float(c) + __uint_as_float(d);
    }
    out[thread_id()] = sum;
}

using FragmentKernel = void (*)(const float4 *, float *, int);
static void run_fragments(const Run &run, int chunks, int rounds, FragmentKernel slow,
                          FragmentKernel fixed) {
    const int pitch = 4 * chunks, blocks = run.elements / 4 / (32 * pitch);
    Input in(blocks * 32 * pitch);
    Output out(blocks * 128);
    auto sum = [&](int i) {
        double total = 0;
        for (int row = i % 32 / 4; row < 32; row += 8)
            total += input_sum((i / 128 * 32 + row) * pitch + i % 4, chunks, 4);
        return rounds * total;
    };
    run.both(out, blocks * 128, sum, LAUNCH(slow, blocks, 128, in.as<float4>(), out, rounds),
             LAUNCH(fixed, blocks, 128, in.as<float4>(), out, rounds));
}

__global__ void ldmatrix_plain_slow(const float4 *in, float *out, int rounds) {
    load_fragments<8, 0>(in, out, rounds);
}

__global__ void ldmatrix_plain_fixed(const float4 *in, float *out, int rounds) {
    load_fragments<8, 7>(in, out, rounds);
}

PAIR(ldmatrix_plain) {
    run_fragments(run, 8, 2, ldmatrix_plain_slow, ldmatrix_plain_fixed);
}

__global__ void ldmatrix_swizzled_slow(const float4 *in, float *out, int rounds) {
    load_fragments<16, 3>(in, out, rounds);
}

__global__ void ldmatrix_swizzled_fixed(const float4 *in, float *out, int rounds) {
    load_fragments<16, 7>(in, out, rounds);
}

PAIR(ldmatrix_swizzled) {
    run_fragments(run, 16, 1, ldmatrix_swizzled_slow, ldmatrix_swizzled_fixed);
}

/* __pipeline_memcpy_async takes 16 bytes around L1, and padding helps only a copy through it. */
__device__ inline void copy_through_l1(float4 *to, const float4 *from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(
                     static_cast<unsigned>(__cvta_generic_to_shared(to))),
                 "l"(from));
#else
    *to = *from;
#endif
}

template <int pitch> __device__ inline void sum_staged(const float4 *in, float *out) {
    __shared__ float4 s[128 * pitch];
    const int t = threadIdx.x;
    for (int k = 0; k < 8; k++) {
        const float4 *from = &in[(blockIdx.x * 8 + k) * 128 + t];
        if (pitch == 8)
            __pipeline_memcpy_async(&s[t * pitch + k], from, 16);
        else
            copy_through_l1(&s[t * pitch + k], from);
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    float sum = 0;
    for (int k = 0; k < 8; k++) {
        float4 v = s[t * pitch + k];
        sum += v.x + v.y + v.z + v.w;
    }
    out[thread_id()] = sum;
}

__global__ void async_rows_slow(const float4 *in, float *out) {
    sum_staged<8>(in, out);
}

__global__ void async_rows_fixed(const float4 *in, float *out) {
    sum_staged<9>(in, out);
}

PAIR(async_rows) {
    const int blocks = run.elements / 4096;
    Input in(run.elements);
    Output out(blocks * 128);
    auto sum = [](int i) {
        double total = 0;
        for (int k = 0; k < 8; k++)
            total += input_sum(4 * ((i / 128 * 8 + k) * 128 + i % 128), 4);
        return total;
    };
    run.both(out, blocks * 128, sum, LAUNCH(async_rows_slow, blocks, 128, in.as<float4>(), out),
             LAUNCH(async_rows_fixed, blocks, 128, in.as<float4>(), out));
}

/* No bank is asked twice, but a 16-byte load takes half the wavefronts if lanes come in pairs. */
template <int lanes> __device__ inline void sum_vectors(const float4 *in, float *out, int rows) {
    __shared__ float4 s[threads];
    s[threadIdx.x] = in[thread_id()];
    __syncthreads();
    float sum = 0;
    for (int row = 0; row < rows; row++) {
        float4 v = s[4 * row + threadIdx.x / lanes % 4];
        sum += v.x * v.y + v.z * v.w;
    }
    out[thread_id()] = sum;
}

__global__ void unpaired_lanes_slow(const float4 *in, float *out, int rows) {
    sum_vectors<1>(in, out, rows);
}

__global__ void unpaired_lanes_fixed(const float4 *in, float *out, int rows) {
    sum_vectors<2>(in, out, rows);
}

PAIR(unpaired_lanes) {
    const int count = run.elements / 16, rows = threads / 4;
    Input in(4 * count);
    Output out(count);
    auto sum = [&](int i, int lanes) {
        int total = 0;
        for (int row = 0; row < rows; row++) {
            int v = 4 * (i - i % threads + 4 * row + i / lanes % 4);
            total += input_at(v) * input_at(v + 1) + input_at(v + 2) * input_at(v + 3);
        }
        return total;
    };
    run.one(
        SLOW, out, count, [&](int i) { return sum(i, 1); },
        LAUNCH(unpaired_lanes_slow, count / threads, threads, in.as<float4>(), out, rows));
    run.one(
        FIXED, out, count, [&](int i) { return sum(i, 2); },
        LAUNCH(unpaired_lanes_fixed, count / threads, threads, in.as<float4>(), out, rows));
}
