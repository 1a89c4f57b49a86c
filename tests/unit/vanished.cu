/* Names its source as CuPy does: by a hash, in a folder that is gone. */
#line 1 "/vanished/0123abcd.cubin.cu"
extern "C" __global__ void raw_kernel(float *out) {
    out[threadIdx.x] = 1;
}
