/* Things that real programs do to a profiler, one for each argument that main takes. */
#include <cooperative_groups.h>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/gpu/scenario.h"

namespace other {
template <int value> __global__ void fill(float *out) {
    out[threadIdx.x] = value;
}
} // namespace other

__global__ void poke(float *out, long long index) {
    if (blockIdx.x == 2 && threadIdx.x == 37)
        out[index] = 1; // the stray store
}

__global__ void ncclDevKernel_wait(const volatile float *flag) {
    while (*flag == 0)
        continue;
}

__global__ void __launch_bounds__(128) bounded(float *out) {
    out[threadIdx.x] = 1;
}

__global__ void hungry(float *out) {
    float held[96];
    for (int i = 0; i < 96; i++)
        held[i] = static_cast<volatile float *>(out)[i * 1024 + threadIdx.x];
    for (int i = 0; i < 96; i++)
        static_cast<volatile float *>(out)[i * 1024 + threadIdx.x] = held[95 - i];
}

__device__ float variable[threads];
__constant__ float constants[threads];

struct Table {
    float values[threads];
};

__device__ __noinline__ float read_through(const float *pointer) {
    return pointer[threadIdx.x];
}

__global__ void reach(float *a, float *b, float *c, const __grid_constant__ Table table) {
    auto *heap = static_cast<float *>(malloc(64));
    heap[0] = variable[threadIdx.x] = a[threadIdx.x] = b[threadIdx.x] = c[threadIdx.x] = 1;
    a[threadIdx.x] =
        read_through(heap - threadIdx.x) + read_through(constants) + read_through(table.values);
    free(heap);
    cooperative_groups::this_grid().sync();
    if (blockIdx.x + threadIdx.x == 0)
        printf("%s %g\n", "reached", a[0]);
}

__global__ void say() {
    printf("said on the device\n");
}

__global__ void add_one(int *a, int *b, int *c) {
    atomicAdd(a, 1);
    atomicAdd(b, 1);
    atomicAdd(c, 1);
}

static void report(const char *what, cudaError_t result) {
    printf("%s: %s\n", what, cudaGetErrorName(result));
}

static void launch_calls() {
    void *arguments[] = {&buffer};
    launch(1);
    CHECK(cudaLaunchKernel(reinterpret_cast<void *>(touch), 2, threads, arguments, 0, nullptr));
    CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(touch), 3, threads, arguments, 0,
                                      nullptr));
    cudaLaunchAttribute cluster = {};
    int has_clusters;
    CHECK(cudaDeviceGetAttribute(&has_clusters, cudaDevAttrClusterLaunch, 0));
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {4, threads, 0, nullptr, &cluster, has_clusters ? 1U : 0U};
    CHECK(cudaLaunchKernelEx(&config, touch, buffer));
    finish_launches();
    CHECK(cudaDeviceReset());
    allocate();
    launch(5);
}

static void streams() {
    std::vector<std::thread> workers;
    for (unsigned worker = 0; worker < 4; worker++) {
        workers.emplace_back([worker] {
            cudaStream_t both[] = {new_stream(), new_stream()};
            for (unsigned i = 0; i < 6; i++)
                launch(1 + worker * 6 + i, both[i % 2]);
        });
    }
    for (std::thread &worker : workers)
        worker.join();
}

/* A chain of 2, 3 and 4 blocks, launched twice; then 5 beside 6. Plain launches have 1, 7 and 8. */
static void graphs() {
    cudaStream_t stream = new_stream(), beside = new_stream();
    launch(1, stream);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch(2, stream);
    launch(7, beside); /* runs, while the other stream is being captured */
    launch(3, stream);
    launch(4, stream);
    cudaGraphExec_t chain = end_capture(stream);
    CHECK(cudaGraphLaunch(chain, stream));
    CHECK(cudaGraphLaunch(chain, stream));

    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaEventRecord(event, stream));
    CHECK(cudaStreamWaitEvent(beside, event));
    launch(5, stream);
    launch(6, beside);
    CHECK(cudaEventRecord(event, beside));
    CHECK(cudaStreamWaitEvent(stream, event));
    CHECK(cudaGraphLaunch(end_capture(stream), stream));
    launch(8, stream);
}

static void filters() {
    launch(1);
    nvtxRangePushA("step");
    launch(2);
    nvtxRangePushA("inner");
    launch(3);
    other::fill<2><<<1, threads>>>(buffer);
    nvtxRangePop();
    nvtxRangePop();
    CHECK(cudaProfilerStart());
    nvtxRangeId_t range = nvtxRangeStartA("span");
    launch(4);
    launch(4);
    nvtxRangeEnd(range);
    CHECK(cudaProfilerStop());
    launch(5);
}

/* Enough changes between two kernels that a filter on one of them moves to pushed ranges. */
static void alternate() {
    cudaStream_t first = new_stream(), second = new_stream();
    for (unsigned i = 1; i <= 20; i++) {
        other::fill<1><<<4096, threads, 0, first>>>(buffer);
        launch(i, second);
    }
}

static void peer() {
    launch(1);
    CHECK(cudaMemset(buffer, 0, sizeof *buffer));
    finish_launches();
    cudaStream_t first = new_stream(), second = new_stream();
    ncclDevKernel_wait<<<1, 1, 0, first>>>(buffer);
    launch(2, second); /* which sets the flag */
    finish_launches();
    launch(3);
}

static void rejected() {
    launch(1);
    launch(0);
    report("empty grid", cudaGetLastError());
    touch<<<1, 2048>>>(buffer);
    report("threads", cudaGetLastError());
    touch<<<2, threads, 1 << 20>>>(buffer);
    report("shared memory", cudaGetLastError());
    hungry<<<1, 1024>>>(buffer);
    report("registers", cudaGetLastError());
    bounded<<<1, 256>>>(buffer);
    report("launch bounds", cudaGetLastError());
    touch<<<dim3(1, 70000), threads>>>(buffer);
    report("large grid", cudaGetLastError());
    report("copy", cudaMemcpy(buffer, buffer + 1, 1 << 21, cudaMemcpyDeviceToDevice));
    report("free", cudaFree(buffer + 64));
    cudaGetLastError();
    launch(3);
}

static void fault() {
    launch(1);
    launch(2);
    poke<<<4, threads>>>(buffer, 1LL << 32);
    report("launch", cudaGetLastError());
    launch(3);
    report("wait", cudaDeviceSynchronize());
    launch(4);
    exit(3);
}

/* Allocations are rounded up, so a store just past this one does not fault. */
static void stray() {
    DeviceArray<float> small(1000);
    poke<<<4, threads>>>(small, 1002);
}

/* The same, after the launches that are sampled. */
static void late_stray() {
    DeviceArray<float> small(1000);
    for (int index = 980; index < 1000; index++)
        poke<<<4, threads>>>(small, index);
    poke<<<4, threads>>>(small, 1002);
}

static void memory_kinds() {
    float *pinned, *pooled;
    Table table = {};
    CHECK(cudaMallocHost(&pinned, 4096));
    CHECK(cudaMallocAsync(&pooled, 4096, nullptr));
    void *arguments[] = {&buffer, &pinned, &pooled, &table};
    CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(reach), 2, threads, arguments, 0,
                                      nullptr));
    CHECK(cudaFreeAsync(pooled, nullptr));
}

/* Replay must leave one launch's effects, in every kind of memory and on standard output. */
static void effects() {
    int *pinned, *managed, device;
    CHECK(cudaMallocHost(&pinned, sizeof *pinned));
    CHECK(cudaMallocManaged(&managed, sizeof *managed));
    CHECK(cudaMemset(buffer, 0, sizeof device));
    *pinned = *managed = 0;
    add_one<<<1, threads>>>(pinned, managed, reinterpret_cast<int *>(buffer));
    CHECK(cudaMemcpy(&device, buffer, sizeof device, cudaMemcpyDeviceToHost));
    printf("pinned %d, managed %d, device %d\n", *pinned, *managed, device);
    cudaStream_t stream = new_stream();
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    say<<<1, 2, 0, stream>>>();
    say<<<1, 1, 0, stream>>>();
    CHECK(cudaGraphLaunch(end_capture(stream), stream));
}

static void forks() {
    atexit([] { puts("an exit handler runs in both processes"); });
    launch(1);
    finish_launches();
    if (fork() == 0)
        exit(0);
    wait(nullptr);
    launch(2);
}

/* Launches, idles for 2 s, and then dies by the signal. */
static void die(int signal) {
    for (unsigned i = 1; i <= 100; i++)
        launch(i);
    finish_launches();
    sleep(2);
    raise(signal);
}

/* Holds the counters for long enough that a second rank finds them busy. */
static void lingers() {
    launch(1);
    sleep(2);
}

/* Holds the counters from its first line of output until nothing reads that pipe any more. */
static void holds() {
    launch(1);
    finish_launches();
    puts("holding");
    fflush(stdout);
    pollfd output = {STDOUT_FILENO, 0, 0};
    poll(&output, 1, -1);
    exit(0);
}

static void unflushed() {
    say<<<1, 1>>>();
    usleep(100000);
    exit(0);
}

int main(int argc, char **argv) {
    const std::map<std::string, void (*)()> scenarios = {{"launch_calls", launch_calls},
                                                         {"streams", streams},
                                                         {"graphs", graphs},
                                                         {"filters", filters},
                                                         {"alternate", alternate},
                                                         {"peer", peer},
                                                         {"rejected", rejected},
                                                         {"fault", fault},
                                                         {"stray", stray},
                                                         {"memory_kinds", memory_kinds},
                                                         {"effects", effects},
                                                         {"forks", forks},
                                                         {"lingers", lingers},
                                                         {"unflushed", unflushed},
                                                         {"killed", [] { die(SIGKILL); }},
                                                         {"one", [] { launch(1); }},
                                                         {"late_stray", late_stray},
                                                         {"holds", holds}};
    return run_scenarios(argc, argv, scenarios);
}
