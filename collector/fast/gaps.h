/* Keeps a stream's launches out of each other's samples. Before a launch goes a gap: a kernel of
 * one thread that does nothing until the present sample has ended.
 *
 * Gaps only make launches separable. Whose a sample is follows from the times alone, so leaving one
 * out costs counts and never makes them wrong. */
#ifndef SECTORLENS_GAPS_H
#define SECTORLENS_GAPS_H

#include "collector/fast/sampler.h"
#include "collector/tracking/launches.h"

#define GAP_KERNEL "sectorlens_gap"
#define CLOSING_GAP_THREADS 2 /* by which its record is told from an opening one's */

/* Loads the kernel into the current context, which may wait for running ones. NULL on failure. */
CUfunction gaps_load(void);

/* CUPTI's records do not tie the kernels that the GPU launches itself to a call. So a call that may
 * cause some is bracketed: a second gap follows it, and all in between is its own. */
bool call_is_bracketed(const struct call *call);

/* Around a launch call, without the device's lock. Other threads' launches on the stream wait in
 * between. `kernel` may be NULL. */
void gaps_before_launch(const struct call *call, CUfunction kernel, struct beat beat);
void gaps_after_launch(const struct call *call, CUfunction kernel);

void gaps_before_transfer(const struct call *call, CUfunction kernel, struct beat beat);

/* All work that was issued before this time, by CUPTI's clock, has ended. */
void gaps_saw_watermark(int64_t watermark);

#endif
