/* Turns an instruction's address into a site with its source. What it gives is kept for good.
 * Needs the device's lock, and returns NULL without memory. */
#ifndef SECTORLENS_SITES_H
#define SECTORLENS_SITES_H

#include "collector/lanes/modules.h"
#include "collector/lanes/share.h"

const struct site_row *site_of(const struct launch *launch, const struct table_origin *origin);
const struct function_row *function_of(const struct code *code);

/* Unpacks a request of the site. The global side of a copy that bypasses L1 costs the sectors that
 * it reads or those that L1 counts, whichever are more. */
struct table_kind kind_at(const struct site_row *site, uint32_t packed);

#endif
