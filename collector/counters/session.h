/* One use of the Range Profiler in one context. A batch of ranges is: start, launches, stop, read.
 */
#ifndef SECTORLENS_SESSION_H
#define SECTORLENS_SESSION_H

#include "collector/counters/plan.h"

struct session {
    struct plan *plan;
    CUpti_RangeProfiler_Object *profiler; /* NULL while closed */
    bool user_ranges; /* ranges are pushed by hand, rather than one for each kernel */
    bool running;
    size_t size;     /* the ranges that CUPTI is told to expect */
    size_t capacity; /* the ranges in a batch */
    size_t used;
    uint8_t *image, *blank_image;
    size_t image_size;
};

/* The kind of range and the size are fixed until the session closes. CUPTI 13.0 has room for twice
 * the automatic ranges that it is told to expect; `fill_up` makes use of that. */
CUptiResult session_open(struct session *session, struct plan *plan, CUcontext context,
                         bool user_ranges, size_t size, bool fill_up);
void session_close(struct session *session);

CUptiResult session_start(struct session *session);
/* Around each launch that is to have a range. */
CUptiResult session_push(struct session *session);
CUptiResult session_pop(struct session *session);

/* Waits for the GPU and decodes the batch. Gives how many ranges it really holds. */
CUptiResult session_stop(struct session *session, size_t *ranges);

/* One value for each of the plan's metrics; NaN where the hardware gave none. */
CUptiResult session_read(const struct session *session, size_t range, double *values);

/* Forgets the batch, ready for the next. */
void session_clear(struct session *session);

#endif
