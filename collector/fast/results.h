/* Turns a group of the timeline into rows. Needs the ledger's lock. */
#ifndef SECTORLENS_RESULTS_H
#define SECTORLENS_RESULTS_H

#include "collector/fast/ledger.h"
#include "collector/fast/timeline.h"

/* A span's owner, where it is to give a row. */
struct work {
    struct entry *entry;
    struct item *item; /* NULL for a transfer */
    struct record record;
};

/* As timeline_sweep takes it. Frees the spans' owners. */
void results_settle(const struct group *group);

#endif
