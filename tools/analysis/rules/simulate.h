/* What a whole launch costs at one access, worked out from an expression for its addresses. */
#ifndef SECTORLENS_SIMULATE_H
#define SECTORLENS_SIMULATE_H

#include "tools/analysis/footprint.h"
#include "tools/analysis/rules/bounds.h"

/* A thread takes part only while `value` is within `range`. */
struct condition {
    expression value;
    struct range range;
};

#define MAX_CONDITIONS 12

/* Every thread of `shape` accesses `address`, `iterations` times, wherever all conditions hold. */
struct pattern {
    struct site_row site; /* only its space, op, instruction and width matter */
    struct shape shape;
    int64_t iterations;
    expression address;
    struct condition conditions[MAX_CONDITIONS];
    size_t condition_count;
};

void pattern_require(struct pattern *pattern, expression value, int64_t low, int64_t high);

/* Applies `substitute` to the address and to every condition. */
void pattern_substitute(struct pattern *pattern, const expression replacements[VARIABLE_COUNT]);

/* One request: fills in every lane's address, and gives the active lanes. */
uint32_t pattern_request(const struct pattern *pattern, const struct moment *moment,
                         uint64_t address[WARP_SIZE]);

struct simulation {
    struct site_totals totals;
    uint64_t address_sum; /* as in traced_site; only if `exact` */
    bool exact;           /* else the totals are estimated from requests spread over the launch */
};

/* Enough for most launches to be exact, in a few milliseconds at worst. */
#define USUAL_EFFORT 4096

/* `effort` is how many requests it may work out. */
struct simulation simulate(const struct pattern *pattern, int64_t effort);

#endif
