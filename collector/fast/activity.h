/* CUPTI's records of when kernels, copies and memsets ran. They need no permission. Thread-safe. */
#ifndef SECTORLENS_ACTIVITY_H
#define SECTORLENS_ACTIVITY_H

#include "schema/rows.h"

struct record {
    enum { RECORD_KERNEL, RECORD_GAP, RECORD_COPY, RECORD_MEMSET } kind;
    uint32_t correlation; /* of the call that gave the work to the GPU */
    uint32_t device;
    int64_t start, end; /* each is 0 if the work had not come so far */
    struct shape shape;
    uint64_t kernel_key; /* of a graph's node; else 0 */
    int64_t bytes;
    const char *direction; /* of a copy; may be NULL */
};

struct record_list {
    struct record *items;
    size_t count, capacity;
};

bool activity_start(struct error *error);

/* The time by CUPTI's clock, in nanoseconds. */
int64_t activity_now(void);

/* A time by that clock as nanoseconds since activity_start. */
int64_t activity_elapsed(int64_t time);

/* Hands over the records that have come; the caller frees their array. With `abandon`, also those
 * of work that has not ended, which then gets no others. Never waits for the GPU.
 *
 * Returns the watermark: all work that was given to the GPU before that time has now been handed
 * over. */
int64_t activity_collect(struct record_list *records, bool abandon);

#endif
