/* Measures the time model's hardware constants, each with a kernel that does nothing else. Prints
 * a name and a value on each line. */
#include <algorithm>

#include "workloads/workload.h"

constexpr int threads = 256;

__device__ inline unsigned thread_id() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void stream(const float4 *in, float4 *out) {
    out[thread_id()] = in[thread_id()];
}

/* Every lane writes a sector of another line: a request and a sector for each. */
__global__ void scatter(float *out, unsigned lines, int rounds) {
    for (int round = 0; round < rounds; round++)
        __stcg(&out[(thread_id() + round * 65599U) % lines * 32 + round % 4 * 8], round);
}

template <bool through_l1, typename T>
__global__ void reread(const T *in, float *out, unsigned mask, int rounds) {
    float sum = 0;
    for (int round = 0; round < rounds; round += 8) {
        const T *first = &in[(thread_id() + round * 4096U) & mask];
#pragma unroll
        for (int k = 0; k < 8; k++) {
            T value = through_l1 ? __ldca(first + k * threads) : __ldcg(first + k * threads);
            for (unsigned word = 0; word < sizeof value / sizeof sum; word++)
                sum += reinterpret_cast<float *>(&value)[word];
        }
    }
    if (sum != 0)
        *out = sum;
}

template <typename T> __global__ void add_to_one(T *total) {
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, static_cast<T>(threadIdx.x + 1));
}

__global__ void nothing() {
}

/* Each load's address needs the one before, and the array holds zeros. */
__global__ void chase(const char *in, size_t step, int steps, int rounds, long long *cycles) {
    for (int round = 0; round < rounds; round++) {
        const char *at = in;
        const long long start = clock64();
        for (int k = 0; k < steps; k++)
            at += step + *reinterpret_cast<const size_t *>(at);
        *cycles = at ? clock64() - start : 0;
    }
}

static double attribute(cudaDeviceAttr which) {
    int value;
    CHECK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

/* The least of several runs, in the cycles of an SM at its peak clock. */
template <typename Launch> static double cycles_of(Launch launch) {
    cudaEvent_t start, end;
    float least = 1e9F;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    for (int run = 0; run < 8; run++) {
        float milliseconds;
        CHECK(cudaEventRecord(start));
        launch();
        CHECK(cudaEventRecord(end));
        finish_launches();
        CHECK(cudaEventElapsedTime(&milliseconds, start, end));
        least = std::min(least, milliseconds);
    }
    return least * attribute(cudaDevAttrClockRate);
}

#define CYCLES(kernel, grid, block, ...) cycles_of([&] { kernel<<<grid, block>>>(__VA_ARGS__); })

static void show(const char *name, double value) {
    printf("%s %.4g\n", name, value);
}

int main() {
    const size_t bytes = 1 << 29;
    const double sms = attribute(cudaDevAttrMultiProcessorCount);
    const double peak = 2 * attribute(cudaDevAttrMemoryClockRate) /
                        attribute(cudaDevAttrClockRate) *
                        attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
    const int blocks = 8 * static_cast<int>(sms), rounds = 512, many = 1 << 17;
    const double lanes = 1.0 * blocks * threads * rounds;
    DeviceArray<char> in(bytes), out(bytes);
    DeviceArray<long long> taken(1);
    float *result = out.as<float>();
    const auto from_l2 = reread<false, float4>;
    const auto from_l1 = reread<true, float>;

    show("dram_efficiency", 2 * bytes / peak /
                                CYCLES(stream, bytes / sizeof(float4) / threads, threads,
                                       in.as<float4>(), out.as<float4>()));
    show("l2_packet_cycles",
         CYCLES(scatter, blocks, threads, result, 1 << 16, rounds) * sms / (2 * lanes));
    show("l2_sector_cycles",
         CYCLES(from_l2, blocks, threads, in.as<float4>(), result, (1 << 19) - 1, rounds) * sms /
             (lanes / 2));
    show("l1_request_cycles",
         CYCLES(from_l1, blocks, threads, in.as<float>(), result, 8191, 16 * rounds) * sms /
             (lanes / 2));
    show("integer_atomic_cycles", CYCLES(add_to_one, many, threads, out.as<int>()) / (many * 8));
    show("float_atomic_cycles", CYCLES(add_to_one, many, threads, result) / (many * 8));
    show("block_start_cycles", cycles_of([] { nothing<<<8 * many, 32>>>(); }) * sms / (8 * many));

    auto latency = [&](size_t step, int steps, int passes) {
        out.clear(); /* which pushes `in` out of L2 */
        chase<<<1, 1>>>(in, step, steps, passes, taken);
        finish_launches();
        return 1.0 * taken.read(1)[0] / steps;
    };
    show("l1_latency", latency(8, 4096, 2));
    show("l2_latency", latency(128, 32768, 2));
    show("dram_latency", latency(1024, 8192, 1));
    return 0;
}
