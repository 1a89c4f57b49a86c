/* Turns a copy of the device table into each launch's sites, samples and strays. */
#ifndef SECTORLENS_HARVEST_H
#define SECTORLENS_HARVEST_H

#include "collector/lanes/device_table.h"

/* Fills in the context's pending launches. Needs the device's lock. */
void harvest(struct context *context, const struct table_copy *table);

#endif
