/* A kernel that launches others from the device. With `graph`, it is a graph's node. */
#include "workloads/workload.h"

__global__ void strided_child(float *out) {
    out[8 * threadIdx.x] = 1;
}

__global__ void tail_child(float *out) {
    out[2 * (blockIdx.x * blockDim.x + threadIdx.x)] = 2;
}

__global__ void parent(float *out) {
    out[threadIdx.x] = 3;
    if (threadIdx.x == 0) {
        strided_child<<<1, 64>>>(out + 1024);
        tail_child<<<3, 32, 0, cudaStreamTailLaunch>>>(out + 2048);
    }
}

__global__ void bystander(float *out) {
    out[threadIdx.x] = 4;
}

int main(int argc, char **argv) {
    Arguments arguments(argc, argv, "usage: children [graph]\n");
    bool in_graph = arguments.flag("graph");
    arguments.finish();
    DeviceArray<float> out(4096);
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    if (in_graph)
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    bystander<<<1, 32, 0, stream>>>(out);
    parent<<<1, 32, 0, stream>>>(out);
    bystander<<<1, 32, 0, stream>>>(out);
    if (in_graph) {
        cudaGraph_t graph;
        cudaGraphExec_t runnable;
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&runnable, graph));
        CHECK(cudaGraphLaunch(runnable, stream));
    }
    finish_launches();
    std::vector<float> values = out.read(4096);
    printf("%g %g\n", values[1024], values[2048]);
    return 0;
}
