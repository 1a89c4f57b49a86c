/* The one order of lines and kernels that every output follows. */
#ifndef SECTORLENS_ANALYSIS_RANKING_H
#define SECTORLENS_ANALYSIS_RANKING_H

#include "tools/analysis/profile.h"
#include "tools/analysis/time/time.h"

/* Weighs and sorts the kernels and their lines, and lists the lines of all kernels. */
void rank(struct profile *profile);

/* For when a kernel's lines have moved in memory. */
void link_sites_to_lines(struct kernel *kernel);

/* Sectors and wavefronts, also of the launches that were left out of a sample. */
double whole_cost(const struct kernel *kernel);

/* If every access cost its ideal, and nothing were in local memory. */
struct time_prediction without_waste(const struct kernel *kernel);

/* Other orders for a table of kernels. */
enum kernel_order { BY_SAVING, BY_TIME, BY_BANDWIDTH, BY_LAUNCHES, BY_WASTE, BY_NAME, ORDER_COUNT };

/* Largest first, and then those that lack the figure. Equals keep their rank. */
void sort_kernels(struct profile *profile, enum kernel_order order);

#endif
