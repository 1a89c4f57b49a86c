/* The data lie badly for the lanes. Several of these fixes save sectors and no time. */
#include "workloads/gallery.h"

__global__ void two_fields_slow(const float *in, float *out) {
    int i = thread_id();
    out[i] = in[16 * i] + in[16 * i + 8];
}

__global__ void two_fields_fixed(const float *first, const float *second, float *out) {
    int i = thread_id();
    out[i] = first[i] + second[i];
}

PAIR(two_fields) {
    const int count = run.elements / 8;
    Input in(16 * count), first(count), second(count);
    Output out(count);
    run.one(
        SLOW, out, count, [](int i) { return input_sum(16 * i, 2, 8); },
        LAUNCH(two_fields_slow, count / threads, threads, in, out));
    run.one(
        FIXED, out, count, [](int i) { return 2 * input_at(i); },
        LAUNCH(two_fields_fixed, count / threads, threads, first, second, out));
}

__global__ void padded_records_slow(const float *in, float *out) {
    int i = thread_id();
    out[i] = in[i % 6 + 16 * (i / 6)];
}

__global__ void padded_records_fixed(const float *in, float *out) {
    int i = thread_id();
    out[i] = in[i];
}

PAIR(padded_records) {
    const int count = run.elements / 8 * 6;
    Input in(2 * run.elements);
    Output out(count);
    run.one(
        SLOW, out, count, [](int i) { return input_at(i % 6 + 16 * (i / 6)); },
        LAUNCH(padded_records_slow, count / threads, threads, in, out));
    run.one(FIXED, out, count, input_at,
            LAUNCH(padded_records_fixed, count / threads, threads, in, out));
}

struct Particle {
    float x, y, z, vx, vy, vz, mass, charge;
};

__global__ void particles_slow(Particle *particles, float dt) {
    Particle &particle = particles[thread_id()];
    particle.vz += dt;
    particle.z += particle.vz * dt;
}

__global__ void particles_fixed(float *z, float *vz, float dt) {
    int i = thread_id();
    float speed = vz[i] + dt;
    vz[i] = speed;
    z[i] += speed * dt;
}

PAIR(particles) {
    const int count = run.elements / 4;
    Output particles(8 * count), z(count), vz(count);
    run.one(
        SLOW, particles, 8 * count, [](int i) { return 4 * (i % 8 == 2) + 2 * (i % 8 == 5); },
        LAUNCH(particles_slow, count / threads, threads, particles.as<Particle>(), 2));
    run.one(
        FIXED, z, count, [](int) { return 4; },
        LAUNCH(particles_fixed, count / threads, threads, z, vz, 2));
}

__global__ void grid_stride_field_slow(const float *in, float *out, int count) {
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        out[i] = in[4 * i] + 1;
}

__global__ void grid_stride_field_fixed(const float *in, float *out, int count) {
    for (int i = thread_id(); i < count; i += gridDim.x * blockDim.x)
        out[i] = in[i] + 1;
}

PAIR(grid_stride_field) {
    const int count = run.elements / 2;
    Input in(4 * count);
    Output out(count);
    run.one(
        SLOW, out, count, [](int i) { return input_at(4 * i) + 1; },
        LAUNCH(grid_stride_field_slow, 1024, threads, in, out, count));
    run.one(
        FIXED, out, count, [](int i) { return input_at(i) + 1; },
        LAUNCH(grid_stride_field_fixed, 1024, threads, in, out, count));
}

__global__ void float3_length_slow(const float3 *in, float *out) {
    float3 v = in[thread_id()];
    out[thread_id()] = v.x * v.x + v.y * v.y + v.z * v.z;
}

__global__ void float3_length_fixed(const float *x, const float *y, const float *z, float *out) {
    int i = thread_id();
    out[i] = x[i] * x[i] + y[i] * y[i] + z[i] * z[i];
}

PAIR(float3_length) {
    const int count = run.elements / 2;
    auto square = [](int i) { return input_at(i) * input_at(i); };
    Input in(3 * count), x(count), y(count), z(count);
    Output out(count);
    run.one(
        SLOW, out, count,
        [&](int i) { return square(3 * i) + square(3 * i + 1) + square(3 * i + 2); },
        LAUNCH(float3_length_slow, count / threads, threads, in.as<float3>(), out));
    run.one(
        FIXED, out, count, [&](int i) { return 3 * square(i); },
        LAUNCH(float3_length_fixed, count / threads, threads, x, y, z, out));
}

__global__ void offset_copy_slow(const float *in, float *out) {
    out[thread_id()] = in[thread_id() + 1];
}

__global__ void offset_copy_fixed(const float *in, float *out) {
    out[thread_id()] = in[thread_id()];
}

PAIR(offset_copy) {
    const int count = run.elements;
    Input in(count + 1);
    Output out(count);
    run.one(
        SLOW, out, count, [](int i) { return input_at(i + 1); },
        LAUNCH(offset_copy_slow, count / threads, threads, in, out));
    run.one(FIXED, out, count, input_at,
            LAUNCH(offset_copy_fixed, count / threads, threads, in, out));
}

__device__ inline void crop(const float *in, float *out, int pitch) {
    int x = thread_id(), y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * 1024 + x] = in[y * pitch + x];
}

__global__ void odd_rows_slow(const float *in, float *out) {
    crop(in, out, 1027);
}

__global__ void odd_rows_fixed(const float *in, float *out) {
    crop(in, out, 1056);
}

PAIR(odd_rows) {
    const int height = run.elements / 1024;
    const dim3 grid(1024 / 32, height / 8), block(32, 8);
    Input in(height * 1056);
    Output out(run.elements);
    run.one(
        SLOW, out, run.elements, [](int i) { return input_at(i / 1024 * 1027 + i % 1024); },
        LAUNCH(odd_rows_slow, grid, block, in, out));
    run.one(
        FIXED, out, run.elements, [](int i) { return input_at(i / 1024 * 1056 + i % 1024); },
        LAUNCH(odd_rows_fixed, grid, block, in, out));
}

__global__ void byte_lanes_slow(const unsigned char *in, unsigned char *out) {
    out[thread_id()] = min(in[thread_id()] + 40, 255);
}

__global__ void byte_lanes_fixed(const Vector<unsigned char> *in, Vector<unsigned char> *out) {
    Vector<unsigned char> pixels = in[thread_id()];
    for (unsigned char &pixel : pixels.at)
        pixel = min(pixel + 40, 255);
    out[thread_id()] = pixels;
}

PAIR(byte_lanes) {
    using Bytes = Vector<unsigned char>;
    const int count = run.elements;
    DeviceArray<unsigned char> in(tabulated<unsigned char>(count, mixed)), out(count);
    run.both(
        out, count, [](int i) { return std::min(mixed(i) % 256 + 40, 255U); },
        LAUNCH(byte_lanes_slow, count / threads, threads, in, out),
        LAUNCH(byte_lanes_fixed, count / 16 / threads, threads, in.as<Bytes>(), out.as<Bytes>()));
}

__global__ void short_lanes_slow(const short *a, const short *b, short *sum) {
    sum[thread_id()] = a[thread_id()] + b[thread_id()];
}

__global__ void short_lanes_fixed(const Vector<short> *a, const Vector<short> *b,
                                  Vector<short> *sum) {
    Vector<short> left = a[thread_id()], right = b[thread_id()];
    for (int k = 0; k < 8; k++)
        left.at[k] += right.at[k];
    sum[thread_id()] = left;
}

PAIR(short_lanes) {
    using Shorts = Vector<short>;
    const int count = run.elements;
    const std::vector<short> values = tabulated<short>(count, input_at);
    DeviceArray<short> a(values), b(values), sum(count);
    run.both(
        sum, count, [](int i) { return 2 * input_at(i); },
        LAUNCH(short_lanes_slow, count / threads, threads, a, b, sum),
        LAUNCH(short_lanes_fixed, count / 8 / threads, threads, a.as<Shorts>(), b.as<Shorts>(),
               sum.as<Shorts>()));
}

struct Colour {
    float r, g, b, a;
};

__global__ void colour_fields_slow(const Colour *in, Colour *out) {
    Colour c = in[thread_id()];
    out[thread_id()] = {c.b, c.g, c.r, c.a};
}

__global__ void colour_fields_fixed(const float4 *in, float4 *out) {
    float4 c = in[thread_id()];
    out[thread_id()] = {c.z, c.y, c.x, c.w};
}

PAIR(colour_fields) {
    const int blocks = run.elements / 4 / threads;
    Input in(run.elements);
    Output out(run.elements);
    run.both(
        out, run.elements, [](int i) { return input_at(i % 2 ? i : i ^ 2); },
        LAUNCH(colour_fields_slow, blocks, threads, in.as<Colour>(), out.as<Colour>()),
        LAUNCH(colour_fields_fixed, blocks, threads, in.as<float4>(), out.as<float4>()));
}

__global__ void unrolled_run_slow(const float *in, float *out, int count) {
    for (int i = 4 * thread_id(); i < count; i += 4 * gridDim.x * blockDim.x) {
#pragma unroll
        for (int k = 0; k < 4; k++)
            out[i + k] = 3 * in[i + k];
    }
}

__global__ void unrolled_run_fixed(const float4 *in, float4 *out, int count) {
    for (int i = thread_id(); i < count / 4; i += gridDim.x * blockDim.x) {
        float4 v = in[i];
        out[i] = {3 * v.x, 3 * v.y, 3 * v.z, 3 * v.w};
    }
}

PAIR(unrolled_run) {
    const int count = run.elements / 4;
    Input in(count);
    Output out(count);
    run.both(
        out, count, [](int i) { return 3 * input_at(i); },
        LAUNCH(unrolled_run_slow, 64, threads, in, out, count),
        LAUNCH(unrolled_run_fixed, filling_blocks(count / 4), threads, in.as<float4>(),
               out.as<float4>(), count));
}

constexpr int features = 24, centres = 8;

__device__ inline float least_distance(const float *point, int step, const float *centre) {
    float least = INFINITY;
#pragma unroll 1
    for (int c = 0; c < centres; c++) {
        float distance = 0;
#pragma unroll 4
        for (int f = 0; f < features; f++)
            distance += fabsf(point[f * step] - centre[c * features + f]);
        least = fminf(least, distance);
    }
    return least;
}

__global__ void nearest_centre_slow(const float *points, const float *centre, float *out) {
    out[thread_id()] = least_distance(points + thread_id() * features, 1, centre);
}

__global__ void nearest_centre_fixed(const float *points, const float *centre, float *out,
                                     int count) {
    out[thread_id()] = least_distance(points + thread_id(), count, centre);
}

PAIR(nearest_centre) {
    const int count = run.elements / 64;
    Input points(count * features), centre(centres * features);
    Output out(count);
    auto least = [](int first, int step) {
        int found = 1 << 30;
        for (int c = 0; c < centres; c++) {
            int distance = 0;
            for (int f = 0; f < features; f++)
                distance += abs(input_at(first + f * step) - input_at(c * features + f));
            found = std::min(found, distance);
        }
        return found;
    };
    run.one(
        SLOW, out, count, [&](int i) { return least(i * features, 1); },
        LAUNCH(nearest_centre_slow, count / threads, threads, points, centre, out));
    run.one(
        FIXED, out, count, [&](int i) { return least(i, count); },
        LAUNCH(nearest_centre_fixed, count / threads, threads, points, centre, out, count));
}

__host__ __device__ inline float iterated(float value, int rounds) {
    float x = value;
    for (int round = 0; round < rounds; round++)
        x = fmaf(x, 0.999F, value);
    return x;
}

__global__ void much_arithmetic_slow(const float *in, float *out, int rounds) {
    out[thread_id()] = iterated(in[8 * thread_id()], rounds);
}

__global__ void much_arithmetic_fixed(const float *in, float *out, int rounds) {
    out[thread_id()] = iterated(in[thread_id()], rounds);
}

PAIR(much_arithmetic) {
    const int count = run.elements / 8, rounds = 1000;
    Input in(run.elements);
    Output out(count);
    run.one(
        SLOW, out, count, [&](int i) { return iterated(input_at(8 * i), rounds); },
        LAUNCH(much_arithmetic_slow, count / threads, threads, in, out, rounds));
    run.one(
        FIXED, out, count, [&](int i) { return iterated(input_at(i), rounds); },
        LAUNCH(much_arithmetic_fixed, count / threads, threads, in, out, rounds));
}

/* The table is small enough to stay in L1. */
__global__ void cached_table_slow(const float *in, const float *table, float *out) {
    out[thread_id()] = in[thread_id()] * table[2 * threadIdx.x];
}

__global__ void cached_table_fixed(const float *in, const float *table, float *out) {
    out[thread_id()] = in[thread_id()] * table[threadIdx.x];
}

PAIR(cached_table) {
    const int count = run.elements;
    Input in(count), table(2 * threads);
    Output out(count);
    run.one(
        SLOW, out, count, [](int i) { return input_at(i) * input_at(2 * (i % threads)); },
        LAUNCH(cached_table_slow, count / threads, threads, in, table, out));
    run.one(
        FIXED, out, count, [](int i) { return input_at(i) * input_at(i % threads); },
        LAUNCH(cached_table_fixed, count / threads, threads, in, table, out));
}

__global__ void small_grid_slow(const float *in, float *out) {
    out[thread_id()] = in[32 * thread_id()];
}

__global__ void small_grid_fixed(const float *in, float *out) {
    out[thread_id()] = in[thread_id()];
}

PAIR(small_grid) {
    const int count = run.elements / 1024;
    Input in(32 * count);
    Output out(count);
    run.one(
        SLOW, out, count, [](int i) { return input_at(32 * i); },
        LAUNCH(small_grid_slow, count / threads, threads, in, out));
    run.one(FIXED, out, count, input_at,
            LAUNCH(small_grid_fixed, count / threads, threads, in, out));
}
