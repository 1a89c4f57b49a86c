/* The GPU that a launch ran on, as rates. */
#ifndef SECTORLENS_TIME_MACHINE_H
#define SECTORLENS_TIME_MACHINE_H

#include "tools/analysis/time/constants.h"
#include "tools/analysis/time/time.h"

struct machine {
    struct time_constants constants;
    double multiprocessors, l2_bytes;
    double cycles_per_ns;
    double dram_bytes_per_ns; /* at the peak */
    bool knows_dram;          /* or else that is a guess */
    double untimed_cycles;    /* of a launch's fixed cost, which its duration leaves out */
    bool calibrated;
    double warps_per_sm, blocks_per_sm, registers_per_sm, shared_bytes_per_sm;
};

/* False if the launch has no device or no shape. */
bool machine_of(const struct timed_launch *launch, struct machine *machine);

double warps_per_block(const struct shape *shape);

/* How many blocks of `shape` an SM holds at once. A thread is taken to need the registers and the
 * shared memory that it needs in `launch`. */
double resident_blocks(const struct machine *machine, const struct timed_launch *launch,
                       const struct shape *shape);

/* A launch ends with its busiest SM, so 133 blocks on 132 SMs work like two each on 66.5. */
double busy_multiprocessors(const struct machine *machine, double blocks);

#endif
