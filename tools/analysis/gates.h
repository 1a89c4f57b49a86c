/* Holds a recording against limits, as `check` does. */
#ifndef SECTORLENS_ANALYSIS_GATES_H
#define SECTORLENS_ANALYSIS_GATES_H

#include "tools/analysis/compare.h"
#include "tools/analysis/findings.h"

/* NaN where not asked for. */
struct limits {
    double efficiency[SPACE_SHARED + 1];
    double sectors_per_request;
    double slowdown; /* 0.1 lets a kernel take a tenth longer than in the baseline */
};

enum remark_kind {
    /* A limit is broken. */
    REMARK_INEFFICIENT,   /* kernel, line, value, limit */
    REMARK_MANY_SECTORS,  /* kernel, op, value, limit */
    REMARK_WORSE,         /* pair */
    REMARK_SLOWER,        /* pair, limit, and the noise as value */
    REMARK_SLOWER_IN_ALL, /* limit, and the noise as value */

    /* Something cannot be judged. */
    REMARK_GAP, /* finding */
    REMARK_NOTHING_MEASURED,
    REMARK_NEEDS_TRACE,
    REMARK_NEEDS_REQUESTS, /* kernel, op */
    REMARK_NEEDS_TIMES,
    REMARK_OTHER_GPU,
    REMARK_INCOMPARABLE,   /* pair */
    REMARK_PARTLY_COUNTED, /* pair */
    REMARK_NO_MATCH,
    REMARK_NOTHING_JUDGED,

    /* Worth knowing. */
    REMARK_NO_GLOBAL_ACCESS, /* kernel */
    REMARK_UNPAIRED,         /* pair */
    REMARK_MORE_LAUNCHES,    /* pair */
};

enum gravity { GRAVITY_BROKEN, GRAVITY_DOUBT, GRAVITY_NOTE, GRAVITY_COUNT };

/* Its kind says which members are set. */
struct remark {
    enum remark_kind kind;
    const struct kernel *kernel;
    const struct source_line *line;
    const struct kernel_pair *pair;
    const struct finding *finding;
    enum op op;
    double value, limit;
};

struct ruling {
    const struct profile *profile;
    const struct comparison *comparison; /* NULL without a baseline */
    LIST(struct remark) remarks[GRAVITY_COUNT];
    int64_t checks;
};

struct ruling rule_on(const struct profile *profile, const struct comparison *comparison,
                      const struct limits *limits);

#endif
