/* One traced launch: what the analysis explains, and what it predicts for a fix. */
#ifndef SECTORLENS_LAUNCH_H
#define SECTORLENS_LAUNCH_H

#include "schema/rows.h"

struct traced_launch {
    struct shape shape;
    struct traced_site *sites;
    size_t site_count;
};

#endif
