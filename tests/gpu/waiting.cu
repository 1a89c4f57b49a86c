/* Kernels and streams that wait for each other or for the host. Each scenario ends at once when it
 * runs alone. Where it would hang, it gives up after 2.5 s and says so. */
#include <cuda.h>
#include <unistd.h>

#include <thread>

#include "tests/gpu/scenario.h"

constexpr int limit_ms = 2500;
enum { CLEAR, SET, GAVE_UP };
static volatile int *flag;

__global__ void spin(const volatile int *flag) {
    while (*flag == CLEAR)
        continue;
}

__global__ void release(volatile int *flag) {
    if (*flag == CLEAR)
        *flag = SET;
}

__device__ long long nanoseconds() {
    long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void dawdle(long long span) {
    for (long long start = nanoseconds(); nanoseconds() - start < span;)
        continue;
}

/* Long enough to be put aside for other processes. */
static void slow() {
    dawdle<<<300, 256>>>(30000000);
    launch(7);
}

/* Runs `middle` between launches of 1 and 2 blocks. Kernels are loaded first, since loading one
 * may wait for those that run. */
template <void middle(cudaStream_t, cudaStream_t)> static void scenario() {
    cudaFuncAttributes attributes;
    cudaStream_t first = new_stream(), second = new_stream();
    CHECK(cudaFuncGetAttributes(&attributes, spin));
    CHECK(cudaFuncGetAttributes(&attributes, release));
    CHECK(cudaMallocHost(const_cast<int **>(&flag), sizeof *flag));
    *flag = CLEAR;
    launch(1);
    finish_launches();
    std::thread timer([] {
        for (int waited = 0; waited < limit_ms && *flag == CLEAR; waited += 10)
            usleep(10000);
        if (*flag == CLEAR)
            *flag = GAVE_UP;
    });
    middle(first, second);
    finish_launches();
    timer.join();
    puts(*flag == SET ? "released" : "gave up");
    launch(2);
}

static void for_kernel(cudaStream_t first, cudaStream_t second) {
    spin<<<1, 1, 0, first>>>(flag);
    release<<<1, 1, 0, second>>>(flag);
}

/* The host goes on only after a further launch. */
static void for_host(cudaStream_t first, cudaStream_t second) {
    spin<<<1, 1, 0, first>>>(flag);
    launch(3, second);
    CHECK(cudaStreamSynchronize(second));
    if (*flag == CLEAR)
        *flag = SET;
}

static void for_value(cudaStream_t first, cudaStream_t second) {
    DRIVER(cuStreamWaitValue32, first, reinterpret_cast<CUdeviceptr>(flag), SET,
           CU_STREAM_WAIT_VALUE_GEQ);
    spin<<<1, 1, 0, first>>>(flag);
    release<<<1, 1, 0, second>>>(flag);
}

/* Enough changes between two kernels that a filter on one of them moves to pushed ranges. */
static void alternate() {
    CHECK(cudaMallocHost(const_cast<int **>(&flag), sizeof *flag));
    for (int i = 0; i < 9; i++) {
        launch(1);
        release<<<1, 1>>>(flag);
    }
}

/* 48 launches that take 1.5 s in all, and then one of 7 blocks. */
static void backlog() {
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, touch));
    for (int i = 0; i < 48; i++)
        dawdle<<<1, 1>>>(30000000);
    launch(7);
}

int main(int argc, char **argv) {
    return run_scenarios(argc, argv,
                         {{"alternate", alternate},
                          {"backlog", backlog},
                          {"slow", slow},
                          {"kernel", scenario<for_kernel>},
                          {"host", scenario<for_host>},
                          {"value", scenario<for_value>}});
}
