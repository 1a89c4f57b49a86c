/* What the programs of scenarios share. Every launch of `touch` stores 8 sectors for each of its
 * blocks, so a count that lands on the wrong launch shows. */
#ifndef SECTORLENS_SCENARIO_H
#define SECTORLENS_SCENARIO_H

#include <dlfcn.h>

#include <map>
#include <string>

#include "workloads/workload.h"

constexpr int threads = 64;
static float *buffer;

__global__ void touch(float *out) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

inline void allocate() {
    CHECK(cudaMalloc(&buffer, 1 << 20));
}

inline void launch(unsigned blocks, cudaStream_t stream = nullptr) {
    touch<<<blocks, threads, 0, stream>>>(buffer);
}

inline cudaStream_t new_stream() {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

inline cudaGraphExec_t end_capture(cudaStream_t stream, unsigned long long flags = 0) {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph, flags));
    return exec;
}

/* Calls the driver, which need not be there to link against. */
#define DRIVER(name, ...) CHECK_DRIVER(name, __VA_ARGS__)
#define CHECK_DRIVER(name, ...)                                                                    \
    check_cuda(static_cast<cudaError_t>(reinterpret_cast<decltype(&name)>(                         \
                   dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))(__VA_ARGS__)),                  \
               #name)

/* Runs the scenario that each argument names. */
inline int run_scenarios(int argc, char **argv, const std::map<std::string, void (*)()> &all) {
    allocate();
    for (int i = 1; i < argc; i++) {
        all.at(argv[i])();
        finish_launches();
        printf("%s: done\n", argv[i]);
    }
    return 0;
}

#endif
