/* The work that a launch gives each unit of the GPU: as it ran, and as it would after a fix. */
#ifndef SECTORLENS_TIME_WORK_H
#define SECTORLENS_TIME_WORK_H

#include "tools/analysis/time/accesses.h"
#include "tools/analysis/time/machine.h"

/* Reads or writes, beyond L1. */
struct flow {
    double l2_sectors, l2_requests, dram_sectors;
};

struct work {
    struct accesses accesses;
    double resident_blocks; /* on one SM */
    double chains;          /* of instructions in a thread that do not wait for each other */
    double balance;         /* the share of the launch for which an SM that has blocks is at work */
    double instructions, wavefronts, load_rounds;
    struct flow reads, writes;
    double evicted_sectors; /* of those at DRAM, the ones that L2 had to let go and needed again */
    double atomic_sectors, atomic_requests;
    double queued_atomics; /* at the busiest slice of L2 */
};

/* Counters give what they can, and the rest is estimated from the trace. */
struct work work_of(const struct machine *machine, const struct timed_launch *launch);

struct work work_after(const struct machine *machine, const struct timed_launch *launch,
                       const struct work *before, const struct traced_launch *after);

#endif
