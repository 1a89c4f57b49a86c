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
    void *context;
};

/* Sets the options' variables, and leaves `optind` at the program. `guest` may be NULL. */
void record_read_flags(int argc, char **argv, const struct guest_options *guest);

struct recorded_program {
    const char *database; /* NULL where each process has its own */
    int64_t recording;
    int status; /* as wait gave it */
};

/* Runs the program once for each mode. `for_advice` records what advice needs, unless the options
 * say otherwise: counters and lanes, on the first launches of each kernel. */
struct recorded_program record_program(char **argv, bool for_advice);

/* The exit status that passes on a program's. If a signal ended it, that ends this process too. */
int end_like(int status);

#endif
