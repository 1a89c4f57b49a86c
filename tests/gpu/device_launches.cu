/* Kernels and graphs that are launched from the device. Built with -rdc. */
#include <unistd.h>

#include "tests/gpu/scenario.h"

__global__ void child(float *out) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = 2; // the child's store
}

/* Stores 1 sector, and its children 24 and 40. */
__global__ void parent(float *out) {
    *out = 3;
    child<<<3, threads>>>(out);
    child<<<5, threads, 0, cudaStreamTailLaunch>>>(out);
}

__global__ void starter(cudaGraphExec_t graph) {
    cudaGraphLaunch(graph, cudaStreamGraphFireAndForget);
}

/* A launch of 1 block; then twice, a parent and `followers` launches. */
template <unsigned followers> static void children() {
    launch(1);
    for (int round = 0; round < 2; round++) {
        parent<<<1, 1>>>(buffer);
        for (unsigned i = 0; i < followers; i++)
            launch(2 + i % 7);
    }
}

/* The graph stores 16 + 65 sectors. */
static void children_in_graph() {
    cudaStream_t stream = new_stream();
    launch(1, stream);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch(2, stream);
    parent<<<1, 1, 0, stream>>>(buffer);
    CHECK(cudaGraphLaunch(end_capture(stream), stream));
    launch(3, stream);
}

/* The outer graph stores 16 sectors, and the one that it starts 32. */
static void graph_from_device() {
    cudaStream_t stream = new_stream();
    launch(1, stream);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch(4, stream);
    cudaGraphExec_t inner = end_capture(stream, cudaGraphInstantiateFlagDeviceLaunch);
    CHECK(cudaGraphUpload(inner, stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch(2, stream);
    starter<<<1, 1, 0, stream>>>(inner);
    CHECK(cudaGraphLaunch(end_capture(stream), stream));
    launch(3, stream);
}

int main(int argc, char **argv) {
    return run_scenarios(argc, argv,
                         {{"idle", [] { sleep(2); }},
                          {"few_children", children<1>},
                          {"children", children<200>},
                          {"children_in_graph", children_in_graph},
                          {"graph_from_device", graph_from_device}});
}
