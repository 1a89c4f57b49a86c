/* Matches the kernels and lines of two recordings, and says what got better or worse. */
#ifndef SECTORLENS_ANALYSIS_COMPARE_H
#define SECTORLENS_ANALYSIS_COMPARE_H

#include "tools/analysis/profile.h"

#define DEFAULT_TOLERANCE 0.01

/* The gravest first, of those that judge. */
enum change {
    CHANGE_WORSE,
    CHANGE_BETTER,
    CHANGE_SAME,
    CHANGE_UNJUDGED,
    CHANGE_ADDED,
    CHANGE_REMOVED,
    CHANGE_COUNT
};

/* For a figure that is better when lower. */
enum change trend(double old, double new, double tolerance);

/* What kernels are compared by. Traffic is for one launch. */
enum measure {
    MEASURE_GLOBAL_EFFICIENCY,
    MEASURE_SHARED_EFFICIENCY,
    MEASURE_LOCAL_EFFICIENCY,
    MEASURE_SECTORS_PER_REQUEST,
    MEASURE_GLOBAL_SECTORS, /* loads and stores at L1 */
    MEASURE_SHARED_WAVEFRONTS,
    MEASURE_LOCAL_SECTORS,
    MEASURE_ATOMICS,        /* on global memory, one for each lane */
    MEASURE_ATOMIC_SECTORS, /* in their place, where exact mode counted and nothing was traced */
    MEASURE_L2_SURPLUS, /* sectors at L2 beyond global loads and stores; counters see no more of the
                           other spaces */
    MEASURE_ALL_SECTORS,  /* at L1, where fast mode cannot tell stores from the other spaces */
    MEASURE_LOAD_SECTORS, /* its two parts, which decide nothing alone */
    MEASURE_OTHER_SECTORS,
    MEASURE_LAUNCHES,
    MEASURE_COUNT
};

/* NaN if the recording cannot tell. */
double measure_of(const struct kernel *kernel, enum measure measure);

struct judgement {
    enum change change;
    enum measure measure; /* the one that decided it */
};

/* Either side of a pair is NULL where it has no match. */
struct line_pair {
    const struct source_line *old, *new;
    enum change change;
};

typedef LIST(struct line_pair) line_pairs;

struct kernel_pair {
    const struct kernel *old, *new;
    struct judgement whole;
    struct judgement work; /* the same, without holding the number of launches against it */
    enum measure sectors;  /* MEASURE_GLOBAL_SECTORS, unless both have only MEASURE_ALL_SECTORS */
    enum change time;      /* of a launch, beyond what the launches' spread explains */
    double scale;          /* how much more one new launch has to do than an old one */
    bool batched;          /* fewer launches each do more, and together no more than before */
    line_pairs lines;
};

/* Each is NaN unless it is known for every kernel that ran. */
struct program_totals {
    double time_ns, launches, load_sectors, other_sectors, dram_sectors;
    double traffic[MEASURE_COUNT]; /* from MEASURE_GLOBAL_SECTORS to MEASURE_ATOMICS */
};

struct comparison {
    const struct profile *old, *new;
    struct program_totals old_totals, new_totals;
    const char *old_gpu, *new_gpu;  /* NULL unless they differ */
    LIST(struct kernel_pair) pairs; /* the worse first */
};

/* `tolerance` is the relative change that still counts as the same. */
struct comparison compare(const struct profile *old, const struct profile *new, double tolerance);

/* A pair has at least one side. */
static inline const struct kernel *oldest_of(const struct kernel_pair *pair) {
    return pair->old ? pair->old : pair->new;
}

static inline const struct kernel *newest_of(const struct kernel_pair *pair) {
    return pair->new ? pair->new : pair->old;
}

/* Whether a kernel ran in both recordings, and only one of them measured it. */
bool is_one_sided(const struct kernel_pair *pair);

/* Whether both sides have times, and no traffic that compares. */
bool is_only_timed(const struct kernel_pair *pair);

/* Whether the traffic that was compared leaves out measured launches, which have only a duration.
 */
bool is_partly_counted(const struct kernel_pair *pair);

/* Whether its traffic, its time or its launches differ, or could not be compared. */
bool has_changed(const struct kernel_pair *pair);

/* Whether a kernel may have had the fixes that were advised for it: it moves less, or is faster
 * in another shape. Both were timed. */
bool may_be_fixed(const struct kernel_pair *pair);

/* Of a launch, by the medians. NaN unless both were timed. */
double measured_speedup(const struct kernel_pair *pair);

/* How far apart two medians may be by chance alone. */
double time_noise_ns(const struct kernel *old, const struct kernel *new);

/* Pairs the lines of two traced kernels. They come in the order of the new source. */
line_pairs match_lines(const struct kernel_pair *kernels, double tolerance);

#endif
