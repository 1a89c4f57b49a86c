/* Work that sampling must keep apart, or must let overlap. Where a scenario would hang, it gives up
 * after 2 s and says so. */
#include <unistd.h>

#include <chrono>

#include "tests/gpu/scenario.h"

constexpr long long limit_ns = 2000000000;

__device__ long long nanoseconds() {
    long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* flags[0] is what it waits for; it sets flags[1] if that never comes. */
__global__ void wait_for(volatile int *flags) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    long long start = nanoseconds();
    while (!flags[0] && !flags[1])
        if (nanoseconds() - start > limit_ns)
            flags[1] = 1;
}

__global__ void set(volatile int *flags) {
    flags[0] = 1;
}

/* Each block loads 8 sectors a turn. */
__global__ void reread(const volatile float *in, int turns) {
    for (int i = 0; i < turns; i++)
        in[threadIdx.x];
}

/* Kernels are loaded first, since loading one may wait for those that run. */
template <void scenario(int *)> static void with_flags() {
    cudaFuncAttributes attributes;
    int *flags;
    int seen[2];
    CHECK(cudaFuncGetAttributes(&attributes, set));
    CHECK(cudaMalloc(&flags, sizeof seen));
    CHECK(cudaMemset(flags, 0, sizeof seen));
    launch(1);
    finish_launches();
    scenario(flags);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(seen, flags, sizeof seen, cudaMemcpyDefault));
    puts(seen[1] ? "gave up" : "released");
    launch(2);
}

static void set_by_copy(int *flags) {
    static int *one;
    CHECK(one ? cudaSuccess : cudaMallocHost(&one, sizeof *one));
    *one = 1;
    if (flags)
        CHECK(cudaMemcpyAsync(flags, one, sizeof *one, cudaMemcpyDefault, new_stream()));
}

/* Programmatic dependent launch: the first kernel ends only if the second starts before that. */
static void dependent(int *flags) {
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, 1, 0, new_stream(), &early, 1};
    wait_for<<<1, 1, 0, config.stream>>>(flags);
    CHECK(cudaLaunchKernelEx(&config, set, flags));
}

/* A cooperative launch leaves no room on any SM, and waits for a copy. */
static void full(int *flags) {
    int blocks, multiprocessors;
    void *arguments[] = {&flags};
    set_by_copy(nullptr);
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, wait_for, 512, 0));
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(wait_for), blocks * multiprocessors,
                                      512, arguments, 0, new_stream()));
    usleep(1000);
    set_by_copy(flags);
}

/* Nearly as many launches as the driver queues, behind one that waits for the host to go on. */
static void queued(int *flags) {
    cudaStream_t stream = new_stream();
    set_by_copy(nullptr);
    wait_for<<<1, 1, 0, stream>>>(flags);
    for (int i = 0; i < 900; i++)
        launch(3 + i % 5, stream);
    set_by_copy(flags);
}

static void transfers() {
    constexpr size_t most = 1 << 22;
    DeviceArray<char> from(most), to(most);
    char *host;
    CHECK(cudaMallocHost(&host, most));
    for (size_t bytes : {size_t{256}, most}) {
        launch(1);
        CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault));
        launch(2);
        CHECK(cudaMemsetAsync(to, 1, bytes));
        launch(3);
        CHECK(cudaMemcpyAsync(to, host, bytes, cudaMemcpyDefault));
        launch(4);
        CHECK(cudaMemcpy(host, from, bytes, cudaMemcpyDefault));
    }
    finish_launches();
}

/* Sampling rests in between. */
static void pauses() {
    for (unsigned blocks = 1; blocks < 4; blocks++) {
        usleep(blocks == 1 ? 0 : 700000);
        launch(blocks);
    }
}

/* One that takes so long that the samples of its wait are joined. */
static void lengthy() {
    launch(1);
    launch(2);
    reread<<<1, threads>>>(buffer, 200000000);
    launch(3);
}

/* Short and long kernels for a second, with pauses. Two such programs get in each other's way. */
static void steady() {
    auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    for (int i = 0; std::chrono::steady_clock::now() < end; i++) {
        reread<<<1 + i % 200, threads>>>(buffer, i % 3 ? 1 : 100000);
        finish_launches();
        usleep(static_cast<unsigned>(i * 997 % 9000));
    }
}

int main(int argc, char **argv) {
    return run_scenarios(argc, argv,
                         {{"dependent", with_flags<dependent>},
                          {"full", with_flags<full>},
                          {"queued", with_flags<queued>},
                          {"transfers", transfers},
                          {"pauses", pauses},
                          {"lengthy", lengthy},
                          {"steady", steady}});
}
