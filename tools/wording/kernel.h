/* What a kernel's figures mean, in sentences. */
#ifndef SECTORLENS_WORDING_KERNEL_H
#define SECTORLENS_WORDING_KERNEL_H

#include "tools/analysis/profile.h"
#include "tools/wording/names.h"
#include "tools/wording/numbers.h"

/* What ~ before a figure means, and * after a time. */
extern const char estimate_meaning[], inflated_meaning[];

/* What L1's other sectors are. */
extern const char other_meaning[];

/* The GPU, the modes, and how many launches were measured. */
const char *recording_summary(const struct recording *recording);

/* "block 8x32, grid 512x128". */
const char *shape_text(const struct kernel *kernel);

/* Why a traced kernel's source is not all there; NULL if it is. */
const char *missing_source_text(const struct kernel *kernel, const source_text *text);

/* Its name, shape and NVTX range on one line. */
const char *kernel_title(const struct kernel *kernel);

/* "5 launches of 434 µs, 24% of GPU time, limited by L2". NULL if it was not timed. */
const char *kernel_time_text(const struct kernel *kernel);

/* Per direction and level; then the warnings. */
struct sentences kernel_narrative(const struct kernel *kernel);

/* What the trace may have missed. */
struct sentences blind_spot_warnings(const struct kernel *kernel);

/* The same, and where time goes if not into sectors. */
struct sentences kernel_warnings(const struct kernel *kernel);

/* The share of a space's traffic that is waste, for a table. */
const char *space_waste_text(const struct kernel *kernel, enum space space);

/* The traffic and the waste of each space. NULL if no access was traced. */
const char *spaces_text(const struct kernel *kernel);

/* The command that traces the kernel. */
const char *trace_command(const struct profile *profile, const struct kernel *kernel);

#endif
