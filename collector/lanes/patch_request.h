/* One warp's request, as the device patch carries it. A patch has 24 registers, so state is packed
 * and special registers are read where they are needed. */
#ifndef SECTORLENS_PATCH_REQUEST_H
#define SECTORLENS_PATCH_REQUEST_H

#include "collector/lanes/table.h"

#define DEVICE static __device__ __forceinline__
typedef unsigned long long word;

struct request {
    uint64_t settings, pc, address;
    uint32_t active;
    uint32_t kind;  /* as kind_pack makes it */
    uint32_t notes; /* a byte for each sum but the first; then a bit for each extreme that this lane
                       may hold */
};

#define CANDIDATE_SHIFT 24U

#define SPECIAL_REGISTER(name, type, constraint, size)                                             \
    DEVICE type name() {                                                                           \
        type value;                                                                                \
        asm volatile("mov.u" #size " %0, %%" #name ";" : "=" #constraint(value));                  \
        return value;                                                                              \
    }
SPECIAL_REGISTER(laneid, uint32_t, r, 32)
SPECIAL_REGISTER(lanemask_lt, uint32_t, r, 32)
SPECIAL_REGISTER(smid, uint32_t, r, 32)
SPECIAL_REGISTER(total_smem_size, uint32_t, r, 32)
SPECIAL_REGISTER(gridid, uint64_t, l, 64)

DEVICE uint32_t lowest_lane(uint32_t mask) {
    return __ffs((int)mask) - 1;
}
DEVICE uint32_t highest_lane(uint32_t mask) {
    return 31 - __clz((int)mask);
}
DEVICE uint32_t count(const request &r, bool condition) {
    return __popc(__ballot_sync(r.active, condition));
}
DEVICE bool first_of(uint32_t lanes) {
    return !(lanes & lanemask_lt());
}
DEVICE uint32_t width_of(const request &r) {
    return kind_unpack(r.kind).width;
}

template <typename T> DEVICE uint32_t count_distinct(const request &r, T value) {
    return count(r, first_of(__match_any_sync(r.active, value)));
}

DEVICE uint32_t thread_in_block() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

/* The first active lane's `value`, for all lanes. */
DEVICE uint32_t from_first(const request &r, uint32_t value) {
    return __shfl_sync(r.active, value, lowest_lane(r.active));
}

#endif
