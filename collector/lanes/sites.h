/* Turns an instruction's address into a site with its source. What it gives is kept for good.
 * Needs the device's lock, and returns NULL without memory. */
#ifndef SECTORLENS_SITES_H
#define SECTORLENS_SITES_H

#include "collector/lanes/modules.h"
#include "collector/lanes/share.h"

const struct site_row *site_of(const struct launch *launch, const struct table_origin *origin);
const struct function_row *function_of(const struct code *code);

#endif
