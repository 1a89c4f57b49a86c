/* What every part of the collector shares: its options. */
#ifndef SECTORLENS_COLLECTOR_H
#define SECTORLENS_COLLECTOR_H

#include <stdatomic.h>

#include "common/options.h"

/* Set before the first callback, and never changed. */
extern struct options options;

/* False before the start, after the end, and in a forked child. */
extern atomic_bool collecting;

#endif
