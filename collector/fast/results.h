/* Turns a group of the timeline into rows. Needs the ledger's lock. */
#ifndef SECTORLENS_RESULTS_H
#define SECTORLENS_RESULTS_H

#include "collector/fast/spans.h"

/* As timeline_sweep takes it. Frees the spans' owners. */
void results_settle(const struct group *group);

#endif
