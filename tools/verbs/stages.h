/* Takes a recording through the stages that come before any output: load, then analysis. */
#ifndef SECTORLENS_VERBS_STAGES_H
#define SECTORLENS_VERBS_STAGES_H

#include "tools/analysis/advice.h"

struct profile *read_profile(struct recording *opened);

/* Two at once, on two threads. */
void read_profiles(struct recording *const opened[2], struct profile *profiles[2]);

typedef LIST(struct kernel *) kernel_list;

/* Reads the samples of the launch that stands best for each kernel, and finds its accesses' rules,
 * causes and fixes. It is the costly stage, so a verb asks for it only for what it will show. */
void explain_kernels(const struct profile *profile, const kernel_list *kernels);

/* The same for the profile's first `count` kernels; 0 for all. */
void explain_first_kernels(const struct profile *profile, size_t count);

/* Explains the kernels that could get advice, and ranks the profile by it. Unless `every_kernel` is
 * set, that stops after some hundreds of the worst. */
const struct advice *advise(struct profile *profile, bool every_kernel);

#endif
