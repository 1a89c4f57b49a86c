/* Finds the accesses that lay outside every allocation or past the block's shared memory, or were
 * misaligned, and adds them to a launch's trace: one for each site. Needs the device's lock. */
#ifndef SECTORLENS_STRAYS_H
#define SECTORLENS_STRAYS_H

#include "collector/lanes/device_table.h"

/* For a launch that has ended, and has a trace. */
void strays_check_entry(struct launch *launch, const struct site_row *site,
                        const struct table_entry *entry, const struct table_copy *table);

/* For the launches that have not ended. Also notes which of them were seen running. */
void strays_find_after_fault(struct context *context, const struct table_copy *table);

#endif
