/* Makes spans of records, with the help of the ledger. All of it needs the ledger's lock. */
#ifndef SECTORLENS_SPANS_H
#define SECTORLENS_SPANS_H

#include "collector/fast/ledger.h"
#include "collector/fast/timeline.h"

/* A span's owner, if it is to give a row. Each counts among its entry's `unsettled`. */
struct work {
    struct entry *entry;
    struct item *item; /* NULL for a transfer */
    struct record record;
};

/* Adds them to the timelines of their devices. Work that was abandoned is taken to have run until
 * `now`. Returns how many of them have an entry. */
size_t spans_add(struct timeline timelines[MAX_DEVICES], struct record_list *records, int64_t now);

#endif
