/* What limits a launch, and how long it would take after a fix. docs/time.md has the method. */
#ifndef SECTORLENS_TIME_H
#define SECTORLENS_TIME_H

#include "tools/analysis/launch.h"

/* A fix pays if it makes its kernel more than this many times faster. */
#define PAYING_SPEEDUP 1.15

enum limiter {
    LIMITER_DRAM,
    LIMITER_L2,
    LIMITER_L1, /* with shared memory, which is the same unit */
    LIMITER_ATOMICS,
    LIMITER_ISSUE,
    LIMITER_PARALLELISM, /* too few blocks or warps, or too little in flight, to hide latency */
    LIMITER_BLOCK_STARTS,
    LIMITER_LAUNCH,
    LIMITER_UNKNOWN
};

/* For JSON and CSV. NULL for LIMITER_UNKNOWN. */
extern const char *const limiter_names[LIMITER_UNKNOWN + 1];

/* One launch of a kernel in one shape. A figure that was not measured is NaN. */
struct timed_launch {
    const struct device_row *device; /* may be NULL, and then nothing is predicted */
    struct traced_launch traced;     /* always has the shape; no sites if it was not traced */
    double figures[FIGURE_COUNT];    /* a launch's; best the median duration and mean counts */
    int64_t registers, local_bytes, shared_bytes; /* as in launch_row; may be UNKNOWN */
    const struct time_constants *constants;       /* NULL, except to try others than Hopper's */
    bool is_timed_fast;  /* so that its duration has no range's start and end in it */
    bool has_recurrence; /* so that its loop cannot be shared out */
};

/* What the model has beside a trace, from the best on. The rest it estimates. */
enum basis {
    BASIS_COUNTERS,
    BASIS_SECTORS,   /* those of L2 and DRAM, as in fast mode */
    BASIS_DURATIONS, /* and no count */
    BASIS_NONE
};

/* For JSON and CSV. NULL for BASIS_NONE. */
extern const char *const basis_names[BASIS_NONE + 1];

/* A figure that cannot be worked out is NaN. */
struct time_account {
    enum basis basis;
    enum limiter limiter;
    double modelled_ns;     /* from the counts alone, without a look at the duration */
    bool explained;         /* `modelled_ns` is near the measured duration */
    bool calibrated;        /* the model's constants were measured on this kind of chip */
    double gigabytes_per_s; /* to and from DRAM, measured */
    double share_of_peak;   /* of the card's DRAM bandwidth */
    double l2_gigabytes_per_s;
    double busy_multiprocessors, warps_per_multiprocessor; /* what the grid can keep busy */
};

/* All NaN without a duration or a trace. */
struct time_prediction {
    double speedup;     /* the best estimate; below 1 if the fix would do harm */
    double least, most; /* say these in its place if `is_range` */
    bool is_range, pays;
    bool is_rough;        /* its basis is less than the counters */
    double ns;            /* of one launch after the fix */
    enum limiter limiter; /* after the fix */
};

extern const struct time_prediction no_prediction;

struct time_account time_account(const struct timed_launch *launch);

/* Whether a trace or the counters tell of its requests, so that the model can account for it. */
bool knows_requests(const struct timed_launch *launch, const struct time_account *account);

/* `after` has every site of the launch as the fix leaves it, changed or not, and any that it adds.
 * Only its shape and each site's space, op, width and totals are read. */
struct time_prediction time_predict(const struct timed_launch *launch,
                                    const struct traced_launch *after);

enum grid_change { GRID_KEEP, GRID_MORE_BLOCKS, GRID_FEWER_BLOCKS };

/* The fixes `more_blocks` and `fewer_blocks`, which need no address rule. */
struct grid_fix {
    enum grid_change change;
    struct shape shape;          /* afterwards */
    double threads;              /* of a block that now have work, on average */
    double rounds;               /* how often a thread now runs its busiest access */
    const struct site_row *site; /* that access, as the line to show; may be NULL */
};

struct grid_fix time_grid_fix(const struct timed_launch *launch);

/* `launch` may have had other fixes, if they kept its shape. The caller frees the new sites. */
struct traced_launch with_grid_fix(const struct traced_launch *launch, const struct grid_fix *fix);

#endif
