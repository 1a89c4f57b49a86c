/* Graphs that do not run what they were instantiated with, and streams of green contexts. */
#include <cuda.h>

#include "tests/gpu/scenario.h"

__device__ int turns;

/* Stores 1 sector. */
__global__ void decide(cudaGraphConditionalHandle handle) {
    cudaGraphSetConditional(handle, ++turns < 5);
}

/* Five turns of 6 blocks and `decide`, between plain launches of 1 and 2 blocks. */
static void loop() {
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;
    cudaGraphConditionalHandle handle;
    launch(1, stream);
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
    cudaGraphNodeParams loop = {};
    loop.type = cudaGraphNodeTypeConditional;
    loop.conditional = {handle, cudaGraphCondTypeWhile, 1, nullptr};
    CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
    cudaGraph_t body = loop.conditional.phGraph_out[0];
    CHECK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                        cudaStreamCaptureModeGlobal));
    launch(6, stream);
    decide<<<1, 1, 0, stream>>>(handle);
    CHECK(cudaStreamEndCapture(stream, &body));
    CHECK(cudaGraphInstantiate(&exec, graph, 0));
    CHECK(cudaGraphLaunch(exec, stream));
    launch(2, stream);
}

/* A chain of 2, 3 and 4 blocks: whole, without the 3, with it again, and with 9 in its place. */
static void edits() {
    void *arguments[] = {&buffer};
    cudaKernelNodeParams kernel = {reinterpret_cast<void *>(touch), 1, threads, 0, arguments, {}};
    cudaGraph_t graph;
    cudaGraphNode_t nodes[3];
    cudaGraphExec_t exec;
    CHECK(cudaGraphCreate(&graph, 0));
    for (unsigned i = 0; i < 3; i++) {
        kernel.gridDim = 2 + i;
        CHECK(
            cudaGraphAddKernelNode(&nodes[i], graph, i ? &nodes[i - 1] : nullptr, i > 0, &kernel));
    }
    CHECK(cudaGraphInstantiate(&exec, graph, 0));
    CHECK(cudaGraphLaunch(exec, nullptr));
    for (unsigned enabled = 0; enabled < 2; enabled++) {
        CHECK(cudaGraphNodeSetEnabled(exec, nodes[1], enabled));
        CHECK(cudaGraphLaunch(exec, nullptr));
    }
    kernel.gridDim = 9;
    CHECK(cudaGraphExecKernelNodeSetParams(exec, nodes[1], &kernel));
    CHECK(cudaGraphLaunch(exec, nullptr));
    launch(1);
}

/* 2 blocks go to a green context's stream, and 3 and 4 are launched with that context current. */
static void green() {
    CUdevResource whole, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext converted;
    CUstream stream;
    unsigned parts = 1;
    launch(1);
    DRIVER(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
    DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &whole, nullptr, 0, 16);
    DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
    DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    DRIVER(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
    launch(2, stream);
    CHECK(cudaStreamSynchronize(stream));
    DRIVER(cuCtxFromGreenCtx, &converted, green);
    DRIVER(cuCtxPushCurrent, converted);
    launch(3, stream);
    launch(4);
    finish_launches();
    DRIVER(cuCtxPopCurrent, &converted);
    launch(5);
}

int main(int argc, char **argv) {
    return run_scenarios(argc, argv, {{"loop", loop}, {"edits", edits}, {"green", green}});
}
