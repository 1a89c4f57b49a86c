/* Takes a recording through the stages that come before any output: load, then analysis. */
#ifndef SECTORLENS_VERBS_STAGES_H
#define SECTORLENS_VERBS_STAGES_H

#include "tools/analysis/profile.h"

struct profile *read_profile(struct recording *opened);

/* Two at once, on two threads. */
void read_profiles(struct recording *const opened[2], struct profile *profiles[2]);

/* Reads the samples of the launch that stands best for the kernel, and finds its accesses' rules,
 * causes and fixes. It is the costly stage, so a verb asks for it only for what it will show. */
void explain_kernel(const struct profile *profile, struct kernel *kernel);

/* The same for the profile's first `count` kernels; 0 for all. */
void explain_kernels(const struct profile *profile, size_t count);

#endif
