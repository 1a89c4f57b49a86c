/* Keeps a stream's launches out of each other's samples. Before a launch goes a gap: a kernel of
 * one thread that does nothing for a little more than one sample.
 *
 * Gaps only make launches separable. Whose a sample is follows from the times alone, so leaving one
 * out costs counts and never makes them wrong. */
#ifndef SECTORLENS_GAPS_H
#define SECTORLENS_GAPS_H

#include "collector/tracking/launches.h"

#define GAP_KERNEL "sectorlens_gap"

/* Loads the kernel into the current context, which may wait for running ones. NULL on failure. */
CUfunction gaps_load(void);

/* Around a launch call, without the device's lock. Other threads' launches on the stream wait in
 * between. `period` is the samples' length, or 0 if none are taken. */
void gaps_before_launch(const struct call *call, CUfunction kernel, int64_t period);
void gaps_after_launch(const struct call *call);

void gaps_before_transfer(const struct call *call, CUfunction kernel, int64_t period);

/* All work that was issued before this time, by CUPTI's clock, has ended. */
void gaps_saw_watermark(int64_t watermark);

#endif
