#include <cuda_pipeline.h>

#include <functional>

#include "gallery.h"

static const char usage[] =
    "usage: patterns [--pairs] [--size N] [--repeat N] [NAME...]\n"
    "       patterns --list\n\n"
    "A gallery of access patterns, each bad form beside its fix. With no NAME it runs the\n"
    "basic patterns. A NAME is one of those, a pair, or a pair's NAME_slow or NAME_fixed.\n\n"
    "  --pairs     run every pair\n"
    "  --list      print the pairs' names\n"
    "  --size N    a pair's large arrays hold about 2^N floats; 18 to 26 (default 24)\n"
    "  --repeat N  launch each of a pair's kernels N times (default 1)\n";

constexpr int count = 1 << 20; /* threads in most launches */
constexpr int side = 1024;     /* of the matrices */
constexpr int tile = 32;
constexpr int chunk = 16;
constexpr int frame = 48; /* floats in the local array */

__global__ void contiguous_float(const float *in, float *out) {
    out[thread_id()] = in[thread_id()];
}
__global__ void contiguous_double(const double *in, double *out) {
    out[thread_id()] = in[thread_id()];
}
__global__ void contiguous_float4(const float4 *in, float4 *out) {
    out[thread_id()] = in[thread_id()];
}

/* contiguous_float is the fix for these four. */
__global__ void shifted_float(const float *in, float *out) {
    out[thread_id()] = in[thread_id() + 1];
}
__global__ void stride_2(const float *in, float *out) {
    out[thread_id()] = in[thread_id() * 2];
}
__global__ void stride_8(const float *in, float *out) {
    out[thread_id()] = in[thread_id() * 8];
}
__global__ void stride_32(const float *in, float *out) {
    out[thread_id()] = in[thread_id() * 32];
}

__global__ void float3_copy(const float3 *in, float3 *out) {
    out[thread_id()] = in[thread_id()];
}

__global__ void float3_planes(const float *in, float *out) {
    for (int plane = 0; plane < 3; plane++)
        out[plane * count + thread_id()] = in[plane * count + thread_id()];
}

struct Pair {
    float a, b;
};

__global__ void pair_fields(const Pair *in, float *out) {
    out[thread_id()] = in[thread_id()].a + in[thread_id()].b;
}

__global__ void pair_vector(const float2 *in, float *out) {
    float2 pair = in[thread_id()];
    out[thread_id()] = pair.x + pair.y;
}

__global__ void broadcast_float(const float *in, float *out) {
    out[thread_id()] = in[thread_id() / 32];
}
__global__ void broadcast_float4(const float4 *in, float4 *out) {
    out[thread_id()] = in[thread_id() / 32];
}

/* One to one on the numbers below `count`, so no two lanes share a sector. */
__host__ __device__ inline unsigned shuffled(unsigned i) {
    i = i * 0x9e3779b1U % count;
    return (i ^ i >> 9) * 0x85ebca6bU % count;
}

__global__ void hashed_gather(const float *in, float *out) {
    out[thread_id()] = in[shuffled(thread_id()) * 8];
}

__global__ void partial_block(const float *in, float *out) {
    if (threadIdx.x < 40)
        out[thread_id()] = in[thread_id()];
}

__global__ void alternate_lanes(const float *in, float *out) {
    if (threadIdx.x % 2 == 0)
        out[thread_id()] = in[thread_id()];
}

__global__ void async_copy(const float4 *in, float4 *out) {
    __shared__ float4 staged[threads];
    __pipeline_memcpy_async(&staged[threadIdx.x], &in[thread_id()], sizeof(float4));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[thread_id()] = staged[threadIdx.x];
}

__global__ void struct_of_doubles(double3 *points) {
    double3 &point = points[thread_id()];
    point.x += 1;
    point.y += 1;
    point.z += 1;
}

__global__ void flat_doubles(double *values) {
    values[thread_id()] += 1;
}

__global__ void vector_add(const float *a, const float *b, float *sum, int elements) {
    if (thread_id() < elements)
        sum[thread_id()] = a[thread_id()] + b[thread_id()];
}

__global__ void chunk_per_thread(const float *in, float *out, int length) {
#pragma unroll 1
    for (int k = 0; k < length; k++)
        out[thread_id() * length + k] = in[thread_id() * length + k];
}

__global__ void lanes_interleaved(const float *in, float *out, int length) {
#pragma unroll 1
    for (int k = 0; k < length; k++)
        out[k * gridDim.x * blockDim.x + thread_id()] =
            in[k * gridDim.x * blockDim.x + thread_id()];
}

__device__ inline void copy_rows(const float *in, float *out, int pitch) {
    int x = thread_id(), y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * side + x] = in[y * pitch + x];
}

__global__ void odd_pitch(const float *in, float *out) {
    copy_rows(in, out, side + 1);
}
__global__ void padded_pitch(const float *in, float *out) {
    copy_rows(in, out, side + 32);
}
__global__ void narrow_block(const float *in, float *out) {
    copy_rows(in, out, side);
}
__global__ void wide_block(const float *in, float *out) {
    copy_rows(in, out, side);
}

__global__ void transpose_naive(const float *in, float *out) {
    int x = thread_id(), y = blockIdx.y * tile + threadIdx.y;
    out[x * side + y] = in[y * side + x];
}

template <int row> __device__ inline void transpose_through_tile(const float *in, float *out) {
    __shared__ float staged[tile][row];
    staged[threadIdx.y][threadIdx.x] = in[(blockIdx.y * tile + threadIdx.y) * side + thread_id()];
    __syncthreads();
    float value = staged[threadIdx.x][threadIdx.y];
    out[(blockIdx.x * tile + threadIdx.y) * side + blockIdx.y * tile + threadIdx.x] = value;
}

__global__ void transpose_tile(const float *in, float *out) {
    transpose_through_tile<tile>(in, out);
}
__global__ void transpose_padded(const float *in, float *out) {
    transpose_through_tile<tile + 1>(in, out);
}

__global__ void atomic_strided(float *out) {
    atomicAdd(&out[thread_id() * 8], 1.0F);
}
__global__ void atomic_contiguous(float *out) {
    atomicAdd(&out[thread_id()], 1.0F);
}

/* Indexing by a run-time value puts the array in local memory. */
__device__ inline float pick_from_local_array(const float *in, unsigned index) {
    float held[frame];
    float first = in[thread_id()];
#pragma unroll 1
    for (int k = 0; k < frame; k++)
        held[k] = first + static_cast<float>(k);
    return held[index % frame];
}

__global__ void local_array(const float *in, float *out) {
    out[thread_id()] = pick_from_local_array(in, shuffled(thread_id()) >> 8);
}
__global__ void local_uniform(const float *in, float *out) {
    out[thread_id()] = pick_from_local_array(in, blockIdx.x);
}

__global__ void divergent_loop(const float *in, float *out) {
    float sum = 0;
#pragma unroll 1
    for (unsigned k = 0; k <= threadIdx.x % 4; k++)
        sum += in[k * count + thread_id()];
    __syncwarp();
    out[thread_id()] = sum;
}

/* Element i of the input. Small whole numbers keep every sum exact. */
static int input(long long i) {
    return static_cast<int>(i % 4093);
}

static int divergent_sum(int i) {
    int sum = 0;
    for (long long k = 0; k <= i % 4; k++)
        sum += input(k * count + i);
    return sum;
}

/* Float i of an array of doubles that are all 1. */
static float half_of_one(int i) {
    return i % 2 ? 1.875F : 0;
}

struct Pattern {
    const char *name;
    std::function<void()> launch;
    int outputs; /* floats to check */
    std::function<double(int)> expected;
};

#define PATTERN(kernel, grid, block, arguments, outputs, expected)                                 \
    Pattern {                                                                                      \
#kernel, [&] { kernel<<<grid, block>>> arguments; }, outputs,                              \
                                                          [](int i) -> double { return expected; } \
    }

using Floats = const DeviceArray<float> &;

static std::vector<Pattern> gallery(Floats in, Floats out) {
    static const dim3 blocks(count / threads), tiles(side / tile, side / tile), square(tile, tile);
    static const dim3 wide(32, 8), wide_grid(side / 32, side / 8), narrow(4, 64),
        narrow_grid(side / 4, side / 64);
    return {
        PATTERN(contiguous_float, blocks, threads, (in, out), count, input(i)),
        PATTERN(contiguous_double, blocks, threads, (in.as<double>(), out.as<double>()), 2 * count,
                input(i)),
        PATTERN(contiguous_float4, blocks, threads, (in.as<float4>(), out.as<float4>()), 4 * count,
                input(i)),
        PATTERN(shifted_float, blocks, threads, (in, out), count, input(i + 1)),
        PATTERN(stride_2, blocks, threads, (in, out), count, input(i * 2LL)),
        PATTERN(stride_8, blocks, threads, (in, out), count, input(i * 8LL)),
        PATTERN(stride_32, blocks, threads, (in, out), count, input(i * 32LL)),
        PATTERN(float3_copy, blocks, threads, (in.as<float3>(), out.as<float3>()), 3 * count,
                input(i)),
        PATTERN(float3_planes, blocks, threads, (in, out), 3 * count, input(i)),
        PATTERN(pair_fields, blocks, threads, (in.as<Pair>(), out), count,
                input(i * 2LL) + input(i * 2LL + 1)),
        PATTERN(pair_vector, blocks, threads, (in.as<float2>(), out), count,
                input(i * 2LL) + input(i * 2LL + 1)),
        PATTERN(broadcast_float, blocks, threads, (in, out), count, input(i / 32)),
        PATTERN(broadcast_float4, blocks, threads, (in.as<float4>(), out.as<float4>()), 4 * count,
                input(i / 128 * 4 + i % 4)),
        PATTERN(hashed_gather, blocks, threads, (in, out), count, input(shuffled(i) * 8LL)),
        PATTERN(partial_block, blocks, threads, (in, out), count, i % threads < 40 ? input(i) : 0),
        PATTERN(alternate_lanes, blocks, threads, (in, out), count, i % 2 ? 0 : input(i)),
        PATTERN(async_copy, blocks, threads, (in.as<float4>(), out.as<float4>()), 4 * count,
                input(i)),
        PATTERN(struct_of_doubles, blocks, threads, (out.as<double3>()), 6 * count, half_of_one(i)),
        PATTERN(flat_doubles, 3 * count / threads, threads, (out.as<double>()), 6 * count,
                half_of_one(i)),
        PATTERN(vector_add, blocks_for(50000, threads), threads, (in, in + count, out, 50000),
                50000, input(i) + input(count + i)),
        PATTERN(chunk_per_thread, count / chunk / threads, threads, (in, out, chunk), count,
                input(i)),
        PATTERN(lanes_interleaved, count / chunk / threads, threads, (in, out, chunk), count,
                input(i)),
        PATTERN(odd_pitch, wide_grid, wide, (in, out), count,
                input(i / side * (side + 1) + i % side)),
        PATTERN(padded_pitch, wide_grid, wide, (in, out), count,
                input(i / side * (side + 32) + i % side)),
        PATTERN(narrow_block, narrow_grid, narrow, (in, out), count, input(i)),
        PATTERN(wide_block, wide_grid, wide, (in, out), count, input(i)),
        PATTERN(transpose_naive, tiles, square, (in, out), count,
                input(i % side * side + i / side)),
        PATTERN(transpose_tile, tiles, square, (in, out), count, input(i % side * side + i / side)),
        PATTERN(transpose_padded, tiles, square, (in, out), count,
                input(i % side * side + i / side)),
        PATTERN(atomic_strided, blocks, threads, (out), 8 * count, i % 8 == 0),
        PATTERN(atomic_contiguous, blocks, threads, (out), count, i >= 0),
        PATTERN(local_array, blocks, threads, (in, out), count,
                input(i) + (shuffled(i) >> 8) % frame),
        PATTERN(local_uniform, blocks, threads, (in, out), count, input(i) + i / threads % frame),
        PATTERN(divergent_loop, blocks, threads, (in, out), count, divergent_sum(i)),
    };
}

static void run_basic_patterns(Arguments &arguments) {
    std::vector<float> values(32L * count);
    for (size_t i = 0; i < values.size(); i++)
        values[i] = static_cast<float>(input(static_cast<long long>(i)));
    DeviceArray<float> in(values), out(8L * count);
    bool all = arguments.words.empty();
    for (const Pattern &pattern : gallery(in, out)) {
        if (!all && !arguments.flag(pattern.name))
            continue;
        out.clear();
        pattern.launch();
        verify(pattern.name, out, pattern.outputs, pattern.expected);
    }
}

int main(int argc, char **argv) {
    Arguments arguments(argc, argv, usage);
    if (arguments.flag("--list")) {
        arguments.finish();
        list_pairs();
        return 0;
    }
    const bool all_pairs = arguments.flag("--pairs");
    const long long size = arguments.option("--size", 24, 26);
    const long long repeats = arguments.option("--repeat", 1, 100000);
    if (size < 18)
        arguments.refuse("--size");
    const bool nothing_named = !all_pairs && arguments.words.empty();
    const bool correct = run_pairs(arguments, all_pairs, 1 << size, static_cast<int>(repeats));
    if (nothing_named || !arguments.words.empty())
        run_basic_patterns(arguments);
    arguments.finish();
    return correct ? 0 : 1;
}
