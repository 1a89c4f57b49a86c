/* Tells the user's own kernels from those that came with a library. */
#ifndef SECTORLENS_ANALYSIS_LIBRARY_H
#define SECTORLENS_ANALYSIS_LIBRARY_H

#include "tools/analysis/profile.h"

/* Its source is not the user's to edit. A kernel that merely lacks -lineinfo still is. */
bool kernel_is_library(const struct kernel *kernel);

#endif
