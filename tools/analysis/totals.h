/* A whole program's traffic and time, with what belongs to no one kernel. */
#ifndef SECTORLENS_ANALYSIS_TOTALS_H
#define SECTORLENS_ANALYSIS_TOTALS_H

#include "tools/analysis/profile.h"

/* A count over all launches of the measured kernels, joint traffic included. NaN if one lacks it.
 */
double program_sum(const struct profile *profile, enum figure figure);

/* All kinds together. */
struct transfer_sums all_transfers(const struct recording *recording);

/* Those of the same kind and direction as `like`; with sums of zero if there were none. */
struct transfer_sums transfers_like(const struct recording *recording,
                                    const struct transfer_sums *like);

/* NaN if none of them has a duration. */
double transfer_time_ns(const struct transfer_sums *sums);
double transfer_gigabytes_per_s(const struct transfer_sums *sums);

/* Sets the profile's busy_ns and overlap_ns. */
void find_overlap(struct profile *profile);

/* Whether the sum of the durations is noticeably more than the time that the GPU was busy. */
bool overlaps(const struct profile *profile);

#endif
