/* The one order of lines and kernels that every output follows. */
#ifndef SECTORLENS_ANALYSIS_RANKING_H
#define SECTORLENS_ANALYSIS_RANKING_H

#include "tools/analysis/profile.h"

/* Weighs and sorts the kernels and their lines, and lists the lines of all kernels. */
void rank(struct profile *profile);

/* For when a kernel's lines have moved in memory. */
void link_sites_to_lines(struct kernel *kernel);

#endif
