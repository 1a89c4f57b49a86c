/* A launch's sites, summed as the time model needs them. */
#ifndef SECTORLENS_TIME_ACCESSES_H
#define SECTORLENS_TIME_ACCESSES_H

#include "tools/analysis/launch.h"

struct traffic {
    double requests, lanes, sectors, ideal;
    double packets; /* requests to L2, if nothing hit in L1 */
};

struct accesses {
    double blocks, warps;
    struct traffic global[OP_ATOMIC + 1];
    struct traffic cached[OP_ATOMIC + 1]; /* global and local, which both go through the caches */
    double shared_requests, shared_lanes;
    double wavefronts;      /* through L1's data banks, if no two lines could share one */
    double tag_lookups;     /* L1 looks up four lines of a request at a time */
    double retries;         /* requests of shared atomics whose lanes fight over one word */
    double divergent_local; /* local loads whose lanes all run, and use different indices */
    double looping_local;   /* local requests in loops that are not unrolled */
};

struct accesses accesses_of(const struct traced_launch *launch);

/* How often the launch's warps wait for global loads, in all. */
double load_rounds(const struct traced_launch *launch);

#define ANY_OP ((enum op)(OP_ATOMIC + 1))

/* The sectors between the lowest and the highest address of each global site of one op, each
 * counted once. INFINITY if a site has no range. */
double spanned_sectors(const struct traced_launch *launch, enum op op);

/* dividend / divisor, or `otherwise` if the divisor is 0. */
static inline double quotient(double dividend, double divisor, double otherwise) {
    return divisor > 0 ? dividend / divisor : otherwise;
}

#endif
