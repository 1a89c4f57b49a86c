/* Which of a site's sampled requests to show. */
#ifndef SECTORLENS_ANALYSIS_SAMPLES_H
#define SECTORLENS_ANALYSIS_SAMPLES_H

#include "tools/analysis/footprint.h"

/* The one that stands for most of the site's excess, or else for most of its requests. NULL if the
 * site has none. */
const struct sample_row *telling_sample(const struct traced_site *site);

#endif
