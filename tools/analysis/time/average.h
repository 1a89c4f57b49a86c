/* A kernel's launches may differ. Its counters and its time are known for all of them together, and
 * its fixes for one of them, so the model works on the average launch. */
#ifndef SECTORLENS_TIME_AVERAGE_H
#define SECTORLENS_TIME_AVERAGE_H

#include "tools/analysis/fixes/fix.h"
#include "tools/analysis/profile.h"
#include "tools/analysis/time/time.h"

/* Its sites are in the order of kernel->sites. */
struct timed_launch average_launch(const struct kernel *kernel);

bool fix_changes_access(const struct fix *fix, const struct access *access);
bool fix_changes_shape(const struct fix *fix, const struct kernel *kernel);

/* `launch` is the kernel's average one, perhaps after fixes to other accesses. The result has its
 * sites in their places, and then any new ones; the caller frees them. */
struct traced_launch with_fix(const struct kernel *kernel, const struct traced_launch *launch,
                              const struct fix *fix);

#endif
