/* CUPTI's records of when kernels, copies and memsets ran. They need no permission. Thread-safe. */
#ifndef SECTORLENS_ACTIVITY_H
#define SECTORLENS_ACTIVITY_H

#include "schema/rows.h"

struct record {
    enum { RECORD_KERNEL, RECORD_GAP, RECORD_COPY, RECORD_MEMSET } kind;
    uint32_t correlation;    /* of the call that issued it; 0 in the body of a graph's loop */
    uint32_t device, stream; /* the latter in CUPTI's own numbering */
    int64_t start, end;      /* both are 0 if it was abandoned before its end */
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
void activity_stop(void);

/* Kernels that are launched in between get no records. */
void activity_pause(void);
void activity_resume(void);

/* The time by CUPTI's clock, in nanoseconds. */
int64_t activity_now(void);

/* A time by that clock as nanoseconds since activity_start. */
int64_t activity_elapsed(int64_t time);

/* Has CUPTI give up the records of work that has not ended, which then gets no others. False if it
 * does not within a second. */
bool activity_abandon(void);

/* Hands over the records that have come, and asks for more. The caller frees their array.
 * Returns the watermark: all work that was issued before that time has now been handed over. */
int64_t activity_collect(struct record_list *records);

#endif
