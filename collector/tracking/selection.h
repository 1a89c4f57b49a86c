/* Which launches the options ask for. Thread-safe. */
#ifndef SECTORLENS_SELECTION_H
#define SECTORLENS_SELECTION_H

#include "schema/rows.h"

/* Counts the launch, and returns NULL if it is to be measured, or the reason why not. `wanted` is
 * whether -k takes it; `peer` whether it waits for other GPUs. */
const char *selection_judge(const struct launch_row *launch, bool wanted, bool peer);

/* Whether the profiler is started, and this thread inside the NVTX ranges that are asked for. */
bool selection_is_open(void);

/* Takes back the count of a launch that the driver refused. `reason` is what the judge said. */
void selection_undo(const struct launch_row *launch, const char *reason);

/* The program called cudaProfilerStart or cudaProfilerStop. */
void selection_set_started(bool started);

#endif
