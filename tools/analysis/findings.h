/* What went wrong in a recording, and what it left out. */
#ifndef SECTORLENS_ANALYSIS_FINDINGS_H
#define SECTORLENS_ANALYSIS_FINDINGS_H

#include "tools/analysis/profile.h"

enum finding_kind {
    FINDING_FAULT,              /* event */
    FINDING_STRAY,              /* stray */
    FINDING_MORE_STRAYS,        /* count */
    FINDING_OUTCOME,            /* outcome */
    FINDING_FAILED_CALL,        /* event */
    FINDING_EXIT_IN_FLIGHT,     /* event */
    FINDING_WARNING,            /* event */
    FINDING_WATCHDOG,           /* kernel */
    FINDING_UNFINISHED,         /* run, the first of `count` */
    FINDING_UNWRITTEN,          /* count */
    FINDING_DIFFERENT_LAUNCHES, /* kernel, the first of `count` */
    FINDING_SECTORS_DIFFER,     /* the same, and agreeing */
    FINDING_JOINT,              /* count: of launches that have only a duration */
    FINDING_UNCOUNTED,          /* the same, for want of counters */
    FINDING_UNMATCHED,          /* name: a -k that selects nothing, beside others that do */
    FINDING_EMPTY,
};

/* Its kind says which members are set. */
struct finding {
    enum finding_kind kind;
    const struct event *event;
    const struct stray *stray;
    const struct outcome *outcome;
    const struct kernel_shape *kernel;
    const struct run *run;
    const char *name;
    int64_t count, agreeing;
};

typedef LIST(struct finding) findings;

/* The gravest first. */
findings findings_of(const struct profile *profile);

/* Whether launches are missing that nobody asked to leave out. */
bool leaves_a_gap(const struct finding *finding);

/* Whether the reader should know of it before any advice. */
bool bears_on_advice(const struct finding *finding);

#endif
