/* Launches whose origins are known: each line's comment names its kernel. */
#include <thrust/device_ptr.h>
#include <thrust/fill.h>

__global__ void plain(float *values) {
    values[threadIdx.x] = 1;
}

template <typename T> __global__ void templated(T *values) {
    values[threadIdx.x] = 2;
}

extern "C" __global__ void unmangled(float *values) {
    values[threadIdx.x] = 3;
}

static __global__ void captured(float *values) {
    values[threadIdx.x] = 4;
}

static void replay(float *values) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    captured<<<1, 32, 0, stream>>>(values); // captured
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&runnable, graph);
    cudaGraphLaunch(runnable, stream); // graph
    cudaStreamSynchronize(stream);
}

int main() {
    float *values;
    cudaMalloc(&values, 32 * sizeof *values);
    plain<<<1, 32>>>(values);                                      // plain
    templated<<<1, 32>>>(values);                                  // templated
    unmangled<<<1, 32>>>(values);                                  // unmangled
    thrust::fill_n(thrust::device_pointer_cast(values), 32, 5.0F); // kernel
    replay(values);
    return cudaDeviceSynchronize();
}
