/* The calls that have given work to the GPU, kept until CUPTI's records of it have been settled. A
 * record names its call by the correlation number. */
#ifndef SECTORLENS_LEDGER_H
#define SECTORLENS_LEDGER_H

#include "collector/fast/activity.h"
#include "collector/tracking/launches.h"

/* A launch of the call, whether or not it is measured. */
struct item {
    struct launch launch;
    bool is_ours; /* to write and to free; the others have been written as skipped */
    bool ended;   /* its record has come */
};

struct entry {
    uint32_t correlation;
    struct context *context;
    int64_t entered_at, returned_at; /* by CUPTI's clock; the latter is 0 until it does */
    bool sampled;                    /* its launches are to have counts */
    size_t unsettled;                /* of its records */

    /* For the rows of its copies and memsets. */
    bool records_transfers;
    int64_t after_seq, stream, stack_id;
    char *nvtx;

    /* What has come of a bracketed call's records (gaps.h). */
    enum { NO_BRACKET, BRACKET_OPEN, BRACKET_ADDED } bracket;
    int64_t opened_at, closed_at;
    struct record kernel; /* unless it is a graph */

    size_t next_item, item_count;
    struct item items[];
};

/* These two take the ledger's lock. `ledger_open` gives NULL without memory. `ledger_close` takes
 * over the call's launches that stand as lost. */
struct entry *ledger_open(const struct call *call, bool sampled, bool bracketed);
void ledger_close(struct entry *entry, const struct call *call);

void ledger_lock(void);
void ledger_unlock(void);

/* All the rest need the lock. */

/* NULL if there is none. */
struct entry *ledger_find(uint32_t correlation);

/* The entries, oldest first, until the next call that changes them. */
struct entry *const *ledger_entries(size_t *count);

/* Marks as ended the launch that a kernel's record is of, and gives it. NULL if none is left. */
struct item *entry_claim(struct entry *entry, const struct record *record);

/* Writes the launch for the last time. */
void item_finish(struct item *item);

/* Frees the entries for which `is_over` holds, which must have finished their launches. */
void ledger_remove(bool (*is_over)(struct entry *entry, void *data), void *data);

#endif
