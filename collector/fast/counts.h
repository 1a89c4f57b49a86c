/* What is counted while samples are taken. */
#ifndef SECTORLENS_COUNTS_H
#define SECTORLENS_COUNTS_H

#include "common/base.h"

enum count {
    COUNT_BLOCKS,   /* that were started */
    COUNT_LAUNCHES, /* that reached the GPU, which may be before they start */
    COUNT_SWITCHES, /* cycles spent changing from one context to another */
    COUNT_L1,       /* sectors of every kind */
    COUNT_L1_LOADS,
    COUNT_L1_STORES,
    COUNT_L2, /* sectors that the SMs asked for */
    COUNT_L2_READS,
    COUNT_L2_WRITES,
    COUNT_DRAM_READS,
    COUNT_DRAM_WRITES,
    COUNT_KINDS
};

/* All that the GPU did in one interval. Times are in nanoseconds, by CUPTI's clock. */
struct sample {
    int64_t start, end;
    int64_t counts[COUNT_KINDS]; /* UNKNOWN where the chip has no such counter */
};

#endif
