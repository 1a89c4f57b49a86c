/* Recording a program, for `record` and for `advise`. */
#ifndef SECTORLENS_VERBS_RECORD_H
#define SECTORLENS_VERBS_RECORD_H

#include "tools/verbs/verbs.h"

/* Options of another verb that stand among record's. Their codes start here. */
#define FIRST_GUEST_OPTION 512
#define MOST_GUEST_OPTIONS 8

struct guest_options {
    const struct option *options;
    size_t count;
    /* Sees every option first, and says whether it took it. */
    bool (*take)(void *context, int option);
    /* Asked once they are read: whether standard output is taken, so the program gets standard
     * error. */
    bool (*needs_output)(void *context);
    void *context;
};

struct recorded_program {
    const char *database; /* NULL where each process has its own */
    int64_t recording;
    int status; /* as wait gave it */
};

/* Reads record's options and the guest's, and records what advice needs unless they say otherwise:
 * counters and lanes, on the first launches of each kernel. */
struct recorded_program record_for_advice(int argc, char **argv, const struct guest_options *guest);

#endif
