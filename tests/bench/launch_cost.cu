/* Prints the time that launches take as the program sees it, in microseconds each.
 *   launch_cost tiny WARM N ROUNDS   rounds of N tiny launches, after WARM that are not timed
 *   launch_cost fill WARM N ROUNDS   the same of matrix_fill's rows kernel, with blocks of 16 x 32
 * One launch of the kernel `chosen` comes first, so that a filter can exclude all the others. */
#include <chrono>

#include "workloads/workload.h"

constexpr int size = 4096;

__global__ void chosen(float *values) {
    values[threadIdx.x] = 0;
}
__global__ void tiny(float *values) {
    values[threadIdx.x] += 1;
}

__global__ void store_by_rows(float *out, int rows, int cols) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < rows && j < cols)
        out[i * cols + j] = 1;
}

static void launch_many(bool fill, float *values, long long launches) {
    for (long long i = 0; i < launches; i++) {
        if (fill)
            store_by_rows<<<dim3(size / 16, size / 32), dim3(16, 32)>>>(values, size, size);
        else
            tiny<<<1, 256>>>(values);
    }
    finish_launches();
}

int main(int argc, char **argv) {
    Arguments arguments(argc, argv, "usage: launch_cost tiny|fill WARM N ROUNDS\n");
    bool fill = !arguments.flag("tiny") && arguments.flag("fill");
    long long warm = arguments.positional(1, 1 << 30);
    long long timed = arguments.positional(1, 1 << 30);
    long long rounds = arguments.positional(1, 1000);
    arguments.finish();
    DeviceArray<float> values(fill ? size * size : 256);
    chosen<<<1, 256>>>(values);
    launch_many(fill, values, warm);
    while (rounds--) {
        auto start = std::chrono::steady_clock::now();
        launch_many(fill, values, timed);
        std::chrono::duration<double, std::micro> elapsed =
            std::chrono::steady_clock::now() - start;
        printf("microseconds %.3f\n", elapsed.count() / static_cast<double>(timed));
        fflush(stdout);
    }
    return 0;
}
