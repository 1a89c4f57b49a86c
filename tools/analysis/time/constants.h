/* What the time model knows of the hardware, beyond what a recording says of its device. */
#ifndef SECTORLENS_TIME_CONSTANTS_H
#define SECTORLENS_TIME_CONSTANTS_H

/* Hopper's values. `make bench SECTIONS=constants` finds each again: the MEASURED ones with a
 * kernel that does nothing else, the FITTED ones on the gallery's `fit` pairs. Cycles are an SM's.
 */
#define TIME_CONSTANTS(MEASURED, FITTED)                                                           \
    MEASURED(dram_efficiency, 0.86, "share of the peak bandwidth that a stream reaches")           \
    MEASURED(l2_packet_cycles, 1.78, "for a request or a written sector, with all SMs sending")    \
    MEASURED(l2_sector_cycles, 0.72, "for a sector read from L2, with all SMs reading")            \
    MEASURED(l1_request_cycles, 1.1, "for a global request that hits L1")                          \
    MEASURED(integer_atomic_cycles, 1.47, "between integer atomics on one address")                \
    MEASURED(float_atomic_cycles, 3.5, "between float atomics on one address")                     \
    MEASURED(block_start_cycles, 160, "between two blocks that start on one SM")                   \
    MEASURED(l1_latency, 49, "cycles until a load returns from L1")                                \
    MEASURED(l2_latency, 300, "from L2")                                                           \
    MEASURED(dram_latency, 675, "from DRAM")                                                       \
    FITTED(launch_cycles, 3700, "to start a grid, and to fill and drain the GPU")                  \
    FITTED(turnover_cycles, 14, "that a block's place stays empty, for each of its warps")         \
    FITTED(instruction_latency, 5.6, "cycles until an instruction can use the one before")         \
    FITTED(warp_instructions, 64, "that a warp spends on its indices and on entering its loops")   \
    FITTED(evicted_sector_cost, 3.0, "of a sector that DRAM moves again, beside one in a stream")  \
    FITTED(wait_overlap, 1.6, "the norm that joins working and waiting: 1 adds them")

#define CONSTANT_MEMBER(name, value, meaning) double name;
struct time_constants {
    TIME_CONSTANTS(CONSTANT_MEMBER, CONSTANT_MEMBER)
};

extern const struct time_constants hopper_constants;

#endif
