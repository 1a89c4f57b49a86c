/* The geometry of a warp's memory request, shared by the device patch and the analysis. */
#ifndef SECTORLENS_WARP_H
#define SECTORLENS_WARP_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define WARP_FUNCTION static __device__ __forceinline__
#else
#define WARP_FUNCTION static inline
#endif

#define WARP_SIZE 32U
#define SECTOR_BYTES 32U
#define LINE_BYTES 128U
#define BANK_BYTES 4U
#define BULK_WIDTH 16U /* a bulk copy's size and addresses are multiples of it */
#define ALL_LANES 0xffffffffU
#define LOWER_HALF 0x0000ffffU
#define UPPER_HALF 0xffff0000U

enum space { SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL };
enum op { OP_LOAD, OP_STORE, OP_ATOMIC };
enum instruction {
    INSTRUCTION_PLAIN,
    INSTRUCTION_ASYNC,  /* cp.async: a global load and a shared store */
    INSTRUCTION_MATRIX, /* ldmatrix and stmatrix */
    INSTRUCTION_REMOTE, /* to the shared memory of another block of the cluster */
    INSTRUCTION_BULK,   /* cp.async.bulk: one run of bytes, which bypasses L1 */
    INSTRUCTION_BYPASS, /* cp.async.cg, which the patch cannot tell from INSTRUCTION_ASYNC */
    INSTRUCTION_COUNT
};

WARP_FUNCTION bool is_async_copy(enum instruction instruction) {
    return instruction == INSTRUCTION_ASYNC || instruction == INSTRUCTION_BYPASS;
}

/* Shared memory serves 128 bytes at a time, so wide lanes go in phases: two of 16 lanes for 8-byte
 * accesses, four of 8 lanes for 16-byte ones. */
WARP_FUNCTION uint32_t lanes_per_phase(uint32_t width) {
    return width <= BANK_BYTES ? WARP_SIZE : width == 8 ? WARP_SIZE / 2 : WARP_SIZE / 4;
}

/* The aligned group of `size` lanes that holds `lane`. */
WARP_FUNCTION uint32_t lane_group(uint32_t lane, uint32_t size) {
    return size >= WARP_SIZE ? ALL_LANES : ((1U << size) - 1) << (lane & ~(size - 1));
}

/* What decides whether two phases of a wide shared load are served as one. Each is a lane mask. */
struct phase_facts {
    uint32_t active;
    uint32_t unlike_next;   /* unlike_partner at distance 1 */
    uint32_t unlike_second; /* and at distance 2 */
    uint32_t clashing;      /* shares a bank with another address of its pair of phases */
    bool one_address;
};

/* Whether lane ^ distance reads another address; `same` holds the lanes that read this lane's. In
 * the lower half of a 16-byte load, an inactive partner counts as another address. */
WARP_FUNCTION bool unlike_partner(uint32_t lane, uint32_t distance, uint32_t active, uint32_t same,
                                  uint32_t width) {
    uint32_t heeded = width == 16 && lane < WARP_SIZE / 2 ? ALL_LANES : active;
    return (heeded & ~same) >> (lane ^ distance) & 1;
}

WARP_FUNCTION bool lanes_pair_up(const struct phase_facts *facts, uint32_t group) {
    return !(facts->unlike_next & group) || !(facts->unlike_second & group);
}

/* One wavefront, if `group` may merge and has lanes in both of its phases. */
WARP_FUNCTION uint32_t merge_saving(const struct phase_facts *facts, uint32_t group,
                                    uint32_t first_phase) {
    uint32_t active = facts->active & group;
    return !(facts->clashing & group) && (active & first_phase) && (active & ~first_phase);
}

/* The wavefronts that a plain 8- or 16-byte load saves by merging phases. The rules are those that
 * Nsight Compute's counts follow; docs/counting.md lists them. */
WARP_FUNCTION uint32_t wavefronts_saved(const struct phase_facts *facts, uint32_t width,
                                        uint32_t lanes, uint32_t phases) {
    if (width == 8)
        return lanes_pair_up(facts, ALL_LANES) ? merge_saving(facts, ALL_LANES, LOWER_HALF) : 0;
    if (facts->one_address && lanes <= WARP_SIZE / 2)
        return phases - 1;
    bool lower = !(facts->active >> 31) || facts->one_address || lanes_pair_up(facts, LOWER_HALF);
    bool upper = lanes_pair_up(facts, UPPER_HALF);
    return (lower ? merge_saving(facts, LOWER_HALF, 0xffU) : 0) +
           (upper ? merge_saving(facts, UPPER_HALF, 0xff0000U) : 0);
}

#define BYPASS_WIDTH 16U /* of every copy that bypasses L1 */

/* Equal for the two lanes of such a copy that move one whole sector, if there are two. */
WARP_FUNCTION uint64_t bypass_sectors(uint64_t source, uint32_t destination) {
    return source / SECTOR_BYTES << 20 | destination / SECTOR_BYTES << 5 |
           ((source ^ destination) & BYPASS_WIDTH);
}

/* A wavefront of such a copy leads from one line to one line. It moves whole sectors, or the same
 * half of each, and changes the lowest two bits of every lane's place in the line alike. */
WARP_FUNCTION uint64_t bypass_route(uint64_t source, uint32_t destination, bool paired) {
    uint64_t change = (source ^ destination) / BYPASS_WIDTH % 4;
    uint64_t part = paired ? 2 : source / BYPASS_WIDTH % 2;
    return source / LINE_BYTES << 17 | destination / LINE_BYTES << 4 | change << 2 | part;
}

#endif
