/* The gallery's pairs: a kernel NAME_slow, as people write it, and NAME_fixed, which differs by one
 * fix. gallery/pairs.csv says which. */
#ifndef SECTORLENS_GALLERY_H
#define SECTORLENS_GALLERY_H

#include <algorithm>
#include <cmath>

#include "workload.h"

constexpr int threads = 256; /* in most blocks */

__device__ inline int thread_id() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline int thread_y() {
    return blockIdx.y * blockDim.y + threadIdx.y;
}

/* Gives every lane the sum over its aligned group of `lanes`. */
template <int lanes = 32, typename T> __device__ inline T sum_of_lanes(T value) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffffU, value, distance);
    return value;
}

template <int lanes = 32, typename T> __device__ inline T most_of_lanes(T value) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value = max(value, __shfl_xor_sync(0xffffffffU, value, distance));
    return value;
}

/* Gives the block's first thread the sum over all of its threads. */
template <typename T> __device__ inline T sum_of_block(T value) {
    __shared__ T sums[32];
    value = sum_of_lanes(value);
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x < 32)
        value = sum_of_lanes(threadIdx.x < blockDim.x / 32 ? sums[threadIdx.x] : 0);
    return value;
}

/* Sixteen bytes that one instruction moves. */
template <typename T> struct alignas(16) Vector { T at[16 / sizeof(T)]; };

inline unsigned mixed(long long i) {
    unsigned bits = static_cast<unsigned>(i) * 0x9e3779b1U;
    return (bits ^ bits >> 15) * 0x85ebca6bU >> 8;
}

/* Element i of every Input. Small whole numbers keep sums exact in any order. */
inline int input_at(long long i) {
    return static_cast<int>(mixed(i) % 16);
}

inline double input_sum(long long first, long long count, long long step = 1) {
    double sum = 0;
    for (long long k = 0; k < count; k++)
        sum += input_at(first + k * step);
    return sum;
}

/* The blocks that the GPU holds at once, or fewer if `count` threads need fewer. */
int filling_blocks(int count, int block = threads);

struct Input : DeviceArray<float> {
    explicit Input(size_t count);
};

using Output = DeviceArray<float>;

template <typename T, typename Value> std::vector<T> tabulated(size_t count, Value value) {
    std::vector<T> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = static_cast<T>(value(static_cast<int>(i)));
    return values;
}

template <typename T> DeviceArray<T> input_of(size_t count) {
    return DeviceArray<T>(tabulated<T>(count, input_at));
}

enum Form { SLOW, FIXED };

/* What the command line asks of one pair. */
struct Run {
    const char *name;
    int elements; /* a power of two: about how many floats the largest array holds */
    int repeats;
    bool wanted[2];
    double tolerance = 1e-5; /* of a result, as a share of the right one */

    Run within(double share) const {
        return {name, elements, repeats, {wanted[SLOW], wanted[FIXED]}, share};
    }

    /* A length that is `usual` at the default size, and a multiple of `step` at any. */
    int scaled(int usual, int step = 1) const {
        return std::max(1, static_cast<int>(1.0 * usual * elements / (1 << 24) / step)) * step;
    }

    /* Launches one form into a cleared `out`, checks that element i is then expected(i), and
     * launches it again for each further repeat. */
    template <typename T, typename Expected, typename Launch>
    void one(Form form, DeviceArray<T> &out, int count, Expected expected, Launch launch) const {
        if (!wanted[form])
            return;
        out.clear();
        launch();
        finish_launches();
        const T *values = static_cast<const T *>(on_host(out, count * sizeof(T)));
        for (int i = 0; i < count; i = next_to_check(i, count))
            if (!check(form, i, values[i], expected(i)))
                return;
        for (int repeat = 1; repeat < repeats; repeat++)
            launch();
        finish_launches();
        printf("%s_%s: correct\n", name, form == SLOW ? "slow" : "fixed");
    }

    template <typename T, typename Expected, typename Slow, typename Fixed>
    void both(DeviceArray<T> &out, int count, Expected expected, Slow slow, Fixed fixed) const {
        one(SLOW, out, count, expected, slow);
        one(FIXED, out, count, expected, fixed);
    }

  private:
    static const void *on_host(const void *array, size_t bytes); /* until the next call */
    static int next_to_check(int i, int count);
    bool check(Form form, int i, double value, double expected) const;
};

struct GalleryPair {
    GalleryPair(const char *name, void (*run)(const Run &));
    const char *name;
    void (*run)(const Run &);
};

/* Opens the function that runs a pair, and enters it in the gallery. */
#define PAIR(name)                                                                                 \
    static void run_##name(const Run &run);                                                        \
    static const GalleryPair name##_pair(#name, run_##name);                                       \
    static void run_##name(const Run &run)

#define LAUNCH(kernel, grid, block, ...) [&] { kernel<<<grid, block>>>(__VA_ARGS__); }

void list_pairs();

/* Runs every pair, or else takes from `arguments` the pairs and kernels that it names. Returns
 * whether every result was right. */
bool run_pairs(Arguments &arguments, bool all, int elements, int repeats);

#endif
