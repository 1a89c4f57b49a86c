/* The order in which shared memory serves the lanes of one request. */
#ifndef SECTORLENS_ANALYSIS_WAVEFRONTS_H
#define SECTORLENS_ANALYSIS_WAVEFRONTS_H

#include "tools/analysis/footprint.h"

struct wavefronts {
    unsigned of_lane[WARP_SIZE]; /* from 0; set for the active lanes */
    unsigned count;
};

/* By banks and phases alone. warp_footprint counts fewer where two phases of a wide load go as one,
 * and has a rule of its own for a copy that bypasses L1. */
struct wavefronts wavefronts_of(const struct site_row *site, const struct sample_row *sample);

#endif
