/* Kernels for what a trace holds besides its totals. The argument names one case. */
#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include "workloads/workload.h"

constexpr int elements = 1 << 22;

__device__ int global_thread() {
    return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}

__device__ __noinline__ float not_inlined(const float *in, int index) {
    return in[index];
}

/* Each block runs a loop of its own length. */
__global__ void walk(const float *in, float *out, int rounds) {
    __shared__ float staged[256];
    float own[16];
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < rounds + static_cast<int>(blockIdx.x % 4); k++) {
        sum += not_inlined(in, 3 * global_thread() + 1000 * k);
        staged[2 * threadIdx.x + k % 2] = sum;
        own[k % 16] = sum;
    }
    __syncthreads();
    out[global_thread()] = staged[threadIdx.x] + own[rounds % 7];
}

/* All of its launches have the same totals. */
__global__ void spread(const float *in, float *out, int stride, int offset, int flip) {
    out[global_thread()] = in[(global_thread() ^ flip) * stride + offset];
}

__global__ void two_arrays(const float *near, const float *far, float *out) {
    out[threadIdx.x] = (threadIdx.x % 2 ? far : near)[threadIdx.x];
}

static void samples(float *in, float *out) {
    walk<<<1000, 128>>>(in, out, 300);
    DeviceArray<float> other(elements);
    for (int i = 0; i < 20; i++)
        spread<<<64, 128>>>(i % 2 ? in : other, out, 32, 0, 0);
    DeviceArray<float> far(size_t{5} << 28); /* spans more than 4 GB */
    two_arrays<<<1, 32>>>(far, far + (size_t{9} << 27), out);
    spread<<<64, 128>>>(in, out, 64, 0, 0);
    spread<<<32, 128>>>(in, out, 32, 0, 0);
    spread<<<32, 128>>>(in, out, 64, 0, 0);
    spread<<<32, 128>>>(in, out, 32, 32, 0);
    spread<<<32, 128>>>(in, out, 32, 0, 32);
    finish_launches();
}

template <typename T> __global__ void add_to_one(T *sum, const int *bin) {
    atomicAdd(sum + bin[threadIdx.x], T{1});
}

__global__ void add_floats(float *sum) {
    atomicAdd(sum, 1.0F);
}

__global__ void add_integers(int *sum) {
    atomicAdd(sum, 1);
}

__global__ void copy_with_conflicts(const float4 *in, float4 *out) {
    __shared__ float4 staged[128 * 8];
#pragma unroll 1
    for (unsigned k = 0; k < 8; k++)
        __pipeline_memcpy_async(&staged[threadIdx.x * 8 + k],
                                &in[(blockIdx.x * 8 + k) * 128 + threadIdx.x], 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    out[global_thread()] = staged[threadIdx.x];
}

static void contention(DeviceArray<float> &in, DeviceArray<float> &out) {
    add_floats<<<640, 256>>>(out);
    add_integers<<<640, 256>>>(out.as<int>());
    add_to_one<<<640, 256>>>(out.as<float>(), in.as<int>());
    add_to_one<<<640, 256>>>(out.as<int>(), in.as<int>());
    copy_with_conflicts<<<64, 128>>>(in.as<float4>(), out.as<float4>());
}

#if __CUDA_ARCH__ >= 900
#define IN_PAIRS __cluster_dims__(2, 1, 1)
#else
#define IN_PAIRS
#endif

__device__ unsigned shared_address(const void *pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

#if __CUDA_ARCH__ >= 900
__device__ unsigned in_partner(const void *pointer) {
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;"
        : "=r"(address)
        : "r"(shared_address(pointer)), "r"(~blockIdx.x & 1));
    return address;
}

__device__ void expect_bytes(uint64_t *barrier, unsigned bytes) {
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(barrier)));
        asm volatile(
            "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(barrier)),
            "r"(bytes));
        asm volatile("fence.proxy.async;");
    }
    cooperative_groups::this_cluster().sync();
}

__device__ void await_bytes(uint64_t *barrier) {
    for (unsigned done = 0; !done;)
        asm volatile(
            "{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
            : "=r"(done)
            : "r"(shared_address(barrier))
            : "memory");
    cooperative_groups::this_cluster().sync();
}
#endif

__global__ void IN_PAIRS read_partner([[maybe_unused]] float *out) {
#if __CUDA_ARCH__ >= 900
    __shared__ float staged[128];
    auto cluster = cooperative_groups::this_cluster();
    staged[threadIdx.x] = staged[threadIdx.x + 64] = 1;
    cluster.sync();
    float *partner = cluster.map_shared_rank(staged, ~blockIdx.x & 1);
    out[global_thread()] = partner[2 * threadIdx.x];
    cluster.sync();
    partner[threadIdx.x] = 2;
    cluster.sync();
    atomicAdd(reinterpret_cast<int *>(partner) + threadIdx.x, 1);
    cluster.sync();
#endif
}

__global__ void IN_PAIRS send_to_partner([[maybe_unused]] float *out) {
#if __CUDA_ARCH__ >= 900
    __shared__ __align__(128) float staged[64], sent[64], received[64];
    __shared__ uint64_t barrier;
    expect_bytes(&barrier, 2 * sizeof staged);
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %0, [%1];" ::"r"(
            in_partner(&staged[threadIdx.x])),
        "r"(in_partner(&barrier)));
    if (threadIdx.x == 0)
        asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], "
                     "[%1], 256, [%2];" ::"r"(in_partner(received)),
                     "r"(shared_address(sent)), "r"(in_partner(&barrier)));
    await_bytes(&barrier);
    out[global_thread()] = staged[threadIdx.x] + received[threadIdx.x];
#endif
}

/* The load starts in the middle of a sector. */
__global__ void copy_in_bulk([[maybe_unused]] const float *in, [[maybe_unused]] float *out) {
#if __CUDA_ARCH__ >= 900
    __shared__ __align__(128) float staged[4096];
    __shared__ uint64_t barrier;
    expect_bytes(&barrier, sizeof staged);
    if (threadIdx.x == 0)
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], "
                     "[%1], 16384, [%2];" ::"r"(shared_address(staged)),
                     "l"(in + 4096 * blockIdx.x + 4), "r"(shared_address(&barrier)));
    await_bytes(&barrier);
    if (threadIdx.x == 0) {
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 8192;" ::"l"(
                         out + 4096 * blockIdx.x),
                     "r"(shared_address(staged)));
        asm volatile(
            "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], 1024;" ::"l"(
                out + 4096 * blockIdx.x + 2048),
            "r"(shared_address(staged)));
        asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
    }
#endif
}

/* It holds the instruction, and runs it only if it is given a map. */
__global__ void with_tensor_map([[maybe_unused]] const void *map) {
#if __CUDA_ARCH__ >= 900
    __shared__ __align__(128) float staged[32];
    if (map)
        asm volatile(
            "cp.async.bulk.tensor.1d.global.shared::cta.tile.bulk_group [%0, {0}], [%1];" ::"l"(
                map),
            "r"(shared_address(staged)));
#endif
}

static void hopper(float *in, float *out) {
    read_partner<<<8, 64>>>(out);
    send_to_partner<<<8, 64>>>(out);
    copy_in_bulk<<<8, 64>>>(in, out);
    with_tensor_map<<<1, 1>>>(nullptr);
}

/* Thread 5 of block 2 goes `bytes` further than it should. */
__device__ int slip(int bytes) {
    return blockIdx.x == 2 && threadIdx.x == 5 ? bytes : 0;
}

__global__ void store_shared(float *out, int bytes) {
    __shared__ __align__(16) char staged[400];
    reinterpret_cast<float4 *>(staged + slip(bytes))[threadIdx.x] = make_float4(1, 2, 3, 4);
    __syncthreads();
    out[threadIdx.x] = staged[threadIdx.x];
}

__global__ void load_global(const char *in, double *out, int bytes) {
    out[threadIdx.x] = reinterpret_cast<const double *>(in + slip(bytes))[threadIdx.x];
}

__global__ void load_local(int *out, int bytes) {
    int own[32];
    for (int i = 0; i < 32; i++)
        own[(i + out[i]) & 31] = i;
    asm volatile("ld.local.u32 %0, [%1];"
                 : "=r"(out[threadIdx.x])
                 : "l"(__cvta_generic_to_local(own + threadIdx.x) + slip(bytes))
                 : "memory");
}

/* Padding lies between the two arrays, and both are used to their ends. */
__global__ void fill_shared(float *out) {
    __shared__ char flags[3];
    extern __shared__ __align__(16) float rest[];
    flags[threadIdx.x % 3] = 1;
    rest[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = rest[24 - threadIdx.x] + flags[threadIdx.x % 3];
}

int main(int argc, char **argv) {
    Arguments arguments(argc, argv,
                        "usage: traced samples | contention | hopper | within_shared |\n"
                        "       misaligned_shared | misaligned_global | misaligned_local |\n"
                        "       just_past_shared | far_past_shared | before_shared\n");
    DeviceArray<float> in(elements), out(elements);
    if (arguments.flag("samples"))
        samples(in, out);
    if (arguments.flag("contention"))
        contention(in, out);
    if (arguments.flag("hopper"))
        hopper(in, out);
    if (arguments.flag("within_shared"))
        fill_shared<<<4, 25, 100>>>(out);
    if (arguments.flag("misaligned_shared"))
        store_shared<<<4, 25>>>(out, 12);
    if (arguments.flag("misaligned_global"))
        load_global<<<4, 25>>>(in.as<char>(), out.as<double>(), 4);
    if (arguments.flag("misaligned_local"))
        load_local<<<4, 25>>>(out.as<int>(), 2);
    if (arguments.flag("just_past_shared"))
        for (int i = 0; i < 20; i++)
            store_shared<<<4, 25>>>(out, i == 19 ? 320 : 0);
    if (arguments.flag("far_past_shared"))
        store_shared<<<4, 25>>>(out, 1 << 20);
    if (arguments.flag("before_shared"))
        store_shared<<<4, 25>>>(out, -4096);
    arguments.finish();
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
    return 0;
}
