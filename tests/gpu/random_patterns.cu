/* Seeded random access patterns, to compare traced counts with the hardware's and with ncu's.
 *   random_patterns global N   N launches, each with its own width, strides, offset, mask and block
 *   random_patterns shared     launches whose every shared instruction has its own lane pattern
 *   random_patterns atomics N  N launches of one atomic request, with lanes that share addresses
 *   random_patterns async N    N launches of one asynchronous copy
 *   random_patterns copies     launches whose every asynchronous copy has its own lane patterns
 * With --repeat N, each launch is made N times. */
#include <random>
#include <set>

#include "workloads/workload.h"

static std::mt19937 generator(20240229); // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded on purpose

static long long repeats;

static unsigned below(unsigned limit) {
    return generator() % limit;
}

static unsigned random_mask() {
    switch (below(6)) {
    case 0:
        return generator() | 1U << below(32);
    case 1:
        return (generator() & generator() & generator()) | 1U << below(32);
    case 2:
        return ~0U >> below(32);
    case 3:
        return ~0U << below(32);
    default:
        return ~0U;
    }
}

struct Walk {
    unsigned offset, thread[3], block, mask, scatter;
};

__device__ unsigned element(const Walk &walk) {
    unsigned index = walk.offset + walk.thread[0] * threadIdx.x + walk.thread[1] * threadIdx.y +
                     walk.thread[2] * threadIdx.z + walk.block * blockIdx.x;
    return walk.scatter ? (index * 0x9e3779b1U >> 7) % walk.scatter : index;
}

template <typename T> __global__ void copy(const T *in, T *out, Walk from, Walk to) {
    unsigned lane = (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
    if (from.mask >> lane & 1)
        out[element(to)] = in[element(from)];
}

static Walk random_walk() {
    const unsigned steps[] = {0, 1, 1, 1, 2, 3, 4, 5, 8, 17, 32, 33, 100, 1024};
    auto step = [&] { return steps[below(sizeof steps / sizeof *steps)]; };
    return {below(2) * below(70),
            {step(), step(), step()},
            below(300),
            random_mask(),
            below(6) ? 0 : 1 + below(500)};
}

template <typename T>
static void launch_copy(const DeviceArray<float4> &in, const DeviceArray<float4> &out) {
    unsigned dimensions = 1 + below(3);
    unsigned x = 1 + below(dimensions == 1 ? 300 : 40), y = dimensions > 1 ? 1 + below(6) : 1,
             z = dimensions > 2 ? 1 + below(4) : 1;
    Walk from = random_walk();
    unsigned blocks = 1 + below(9);
    Walk to = random_walk();
    for (long long i = 0; i < repeats; i++)
        copy<<<blocks, dim3(x, y, z)>>>(in.as<T>(), out.as<T>(), from, to);
}

static void global_patterns(long long launches) {
    DeviceArray<float4> in(1 << 19), out(1 << 19);
    decltype(&launch_copy<char>) launchers[] = {launch_copy<char>, launch_copy<short>,
                                                launch_copy<float>, launch_copy<float2>,
                                                launch_copy<float4>};
    for (long long i = 0; i < launches; i++)
        launchers[i % 5](in, out);
    finish_launches();
}

constexpr int sites = 100;
enum Access { LOAD, STORE, ATOMIC, MATRIX };

template <int width, Access access> __device__ int access_shared(unsigned address) {
    int a = 0, b = 0, c = 0, d = 0;
    if constexpr (access == ATOMIC)
        asm volatile("atom.shared.exch.b32 %0, [%1], %1;" : "=r"(a) : "r"(address));
    else if constexpr (access == MATRIX)
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                     : "=r"(a), "=r"(b)
                     : "r"(address));
    else if constexpr (access == STORE && width == 4)
        asm volatile("st.volatile.shared.u32 [%0], %0;" ::"r"(address));
    else if constexpr (access == STORE && width == 8)
        asm volatile("st.volatile.shared.v2.u32 [%0], {%0, %0};" ::"r"(address));
    else if constexpr (access == STORE)
        asm volatile("st.volatile.shared.v4.u32 [%0], {%0, %0, %0, %0};" ::"r"(address));
    else if constexpr (width == 1)
        asm volatile("ld.volatile.shared.u8 %0, [%1];" : "=r"(a) : "r"(address));
    else if constexpr (width == 4)
        asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(a) : "r"(address));
    else if constexpr (width == 8)
        asm volatile("ld.volatile.shared.v2.u32 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "r"(address));
    else
        asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(address));
    return a + b + c + d;
}

/* A negative offset switches the lane off. */
template <int width, Access access> __global__ void banks(const int *offsets, int *out) {
    __shared__ __align__(128) char memory[8192];
    int sum = 0;
#pragma unroll
    for (int site = 0; site < sites; site++) {
        int offset = offsets[site * 32 + threadIdx.x];
        if (offset >= 0)
            sum += access_shared<width, access>(
                static_cast<unsigned>(__cvta_generic_to_shared(memory + offset)));
        __syncwarp();
    }
    out[threadIdx.x] = sum;
}

/* Favours what the rules for wide lanes turn on: neighbours that share an address, and few banks.
 */
static void random_half(int *elements, unsigned kind, unsigned range) {
    unsigned step = below(5), start = below(2) * below(16);
    for (unsigned lane = 0; lane < 16; lane++) {
        unsigned twin = kind == 2 ? lane & ~1U : kind == 3 ? lane & ~2U : lane;
        elements[lane] = twin != lane ? elements[twin]
                                      : static_cast<int>(kind == 0   ? start + lane * step
                                                         : kind == 4 ? start + (lane >> step)
                                                                     : below(range));
    }
}

template <int width, Access access> static void launch_banks() {
    std::vector<int> offsets(static_cast<size_t>(sites) * 32);
    for (int *lanes = offsets.data(); lanes < offsets.data() + offsets.size(); lanes += 32) {
        unsigned kind = below(5), range = 1U << (below(2) ? below(4) : below(9));
        unsigned mask =
            access == MATRIX ? ~0U : random_mask() | (below(5) ? 0 : 0xffffU << 16 * below(2));
        random_half(lanes, kind, range);
        random_half(lanes + 16, below(2) ? kind : below(5), range);
        for (unsigned lane = 0; lane < 32; lane++)
            lanes[lane] = mask >> lane & 1 ? lanes[lane] * width : -1;
    }
    DeviceArray<int> table(offsets), out(32);
    for (long long i = 0; i < repeats; i++)
        banks<width, access><<<1, 32>>>(table, out);
    finish_launches();
}

static void shared_patterns() {
    launch_banks<1, LOAD>();
    launch_banks<4, LOAD>();
    launch_banks<4, STORE>();
    launch_banks<8, STORE>();
    launch_banks<16, STORE>();
    launch_banks<4, ATOMIC>();
    launch_banks<16, MATRIX>();
    for (int round = 0; round < 2; round++)
        launch_banks<8, LOAD>();
    for (int round = 0; round < 6; round++)
        launch_banks<16, LOAD>();
}

/* Each lane's element; a negative one switches the lane off. */
struct Lanes {
    int elements[32];
};

static Lanes random_lanes() {
    const unsigned steps[] = {1, 1, 1, 0, 2, 3, 4, 8, 9, 16, 32};
    unsigned kind = below(4), step = steps[below(11)], start = below(2) * below(16);
    unsigned group = 1U << below(5), pitch = steps[below(11)] * group + below(2) * below(4);
    unsigned range = 1U << below(10), flip = below(2) * below(32);
    Lanes lanes{};
    for (unsigned lane = 0; lane < 32; lane++) {
        unsigned element = below(range);
        if (kind < 2)
            element = start + lane * step;
        if (kind == 2)
            element = start + (lane ^ flip) / group * pitch + (lane ^ flip) % group * step;
        lanes.elements[lane] = static_cast<int>(element % 2048);
    }
    return lanes;
}

static Lanes masked(Lanes lanes) {
    unsigned mask = below(2) ? ~0U : random_mask();
    for (unsigned lane = 0; lane < 32; lane++)
        lanes.elements[lane] = mask >> lane & 1 ? lanes.elements[lane] : -1;
    return lanes;
}

enum Update { ADD, FETCH_ADD, MAXIMUM, EXCHANGE, COMPARE };

template <typename T, Update update>
__global__ void atomic(T *values, const __grid_constant__ Lanes lanes) {
    int element = lanes.elements[threadIdx.x];
    T old = 0;
    if (element < 0)
        return;
    if constexpr (update == ADD)
        atomicAdd(values + element, threadIdx.x);
    else if constexpr (update == FETCH_ADD)
        old = atomicAdd(values + element, threadIdx.x);
    else if constexpr (update == MAXIMUM)
        atomicMax(values + element, threadIdx.x);
    else if constexpr (update == EXCHANGE)
        old = atomicExch(values + element, threadIdx.x);
    else
        old = atomicCAS(values + element, threadIdx.x, 1);
    if (old == T{123456})
        values[0] = 0;
}

template <typename T, Update update> static void launch_atomic(const DeviceArray<double> &values) {
    Lanes lanes = masked(random_lanes());
    for (long long i = 0; i < repeats; i++)
        atomic<T, update><<<1, 32>>>(values.as<T>(), lanes);
}

static void atomic_patterns(long long launches) {
    using wide = unsigned long long;
    DeviceArray<double> values(2048);
    decltype(&launch_atomic<int, ADD>) launchers[] = {
        launch_atomic<float, ADD>,   launch_atomic<float, FETCH_ADD>,
        launch_atomic<int, ADD>,     launch_atomic<int, FETCH_ADD>,
        launch_atomic<int, MAXIMUM>, launch_atomic<int, EXCHANGE>,
        launch_atomic<int, COMPARE>, launch_atomic<wide, ADD>,
        launch_atomic<double, ADD>,  launch_atomic<wide, COMPARE>};
    for (long long i = 0; i < launches; i++)
        launchers[i % 10](values);
    finish_launches();
}

template <int width, bool cached> __device__ void copy_element(const char *in, int from, int to) {
    __shared__ __align__(1024) char memory[2048 * width];
    [[maybe_unused]] auto address =
        static_cast<unsigned>(__cvta_generic_to_shared(memory + to * width));
    [[maybe_unused]] const char *source = in + from * width;
#if __CUDA_ARCH__ >= 800
    if (from >= 0 && cached)
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(source),
                     "n"(width));
    else if (from >= 0)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(source));
    asm volatile("cp.async.wait_all;");
#endif
    __syncwarp();
}

template <int width, bool cached>
__global__ void one_copy(const char *in, const __grid_constant__ Lanes from,
                         const __grid_constant__ Lanes to) {
    copy_element<width, cached>(in, from.elements[threadIdx.x], to.elements[threadIdx.x]);
}

/* ncu gives no figures for a cp.async.cg that has a predicate, so here all of its lanes are on. */
template <int width, bool cached> __global__ void many_copies(const char *in, const Lanes *lanes) {
#pragma unroll
    for (int site = 0; site < sites; site++) {
        int from = lanes[2 * site].elements[threadIdx.x];
        copy_element<width, cached>(in, cached ? from : from & 2047,
                                    lanes[2 * site + 1].elements[threadIdx.x]);
    }
}

/* No two lanes write one element. */
static Lanes random_destinations() {
    for (;;) {
        Lanes lanes = random_lanes();
        if (std::set<int>(lanes.elements, lanes.elements + 32).size() == 32)
            return lanes;
    }
}

template <int width, bool cached>
static void launch_copies(const DeviceArray<char> &in, int count) {
    std::vector<Lanes> lanes;
    for (int site = 0; site < count; site++) {
        lanes.push_back(masked(random_lanes()));
        lanes.push_back(random_destinations());
    }
    for (int swizzle = 0; count > 8 && swizzle < 8; swizzle++) { /* as matrix products have */
        for (int lane = 0; lane < 32; lane++) {
            lanes[2 * swizzle].elements[lane] = lane / 8 * 64 + lane % 8;
            lanes[2 * swizzle + 1].elements[lane] = lane ^ (lane / 8 * (swizzle / 4) + swizzle) % 8;
        }
    }
    if (count == 1) {
        for (long long i = 0; i < repeats; i++)
            one_copy<width, cached><<<1, 32>>>(in, lanes[0], lanes[1]);
        return;
    }
    DeviceArray<Lanes> table(lanes);
    many_copies<width, cached><<<1, 32>>>(in, table);
    finish_launches();
}

/* `count` copies a launch: 1, or `sites`. */
static void copy_patterns(long long launches, int count) {
    DeviceArray<char> in(2048 * 16);
    decltype(&launch_copies<4, true>) launchers[] = {launch_copies<4, true>, launch_copies<8, true>,
                                                     launch_copies<16, true>,
                                                     launch_copies<16, false>};
    for (long long i = 0; i < launches; i++)
        launchers[i % 4](in, count);
    finish_launches();
}

int main(int argc, char **argv) {
    Arguments arguments(
        argc, argv,
        "usage: random_patterns shared | copies | global|atomics|async [N] [--repeat N]\n");
    repeats = arguments.option("--repeat", 1, 1000);
    if (arguments.flag("shared"))
        shared_patterns();
    else if (arguments.flag("global"))
        global_patterns(arguments.positional(500, 100000));
    else if (arguments.flag("atomics"))
        atomic_patterns(arguments.positional(100, 100000));
    else if (arguments.flag("async"))
        copy_patterns(arguments.positional(500, 100000), 1);
    else if (arguments.flag("copies"))
        copy_patterns(4, sites);
    arguments.finish();
    return 0;
}
