/* Works an expression out for the 32 threads of a warp. */
#ifndef SECTORLENS_EVALUATE_H
#define SECTORLENS_EVALUATE_H

#include "tools/analysis/rules/expression.h"

/* Where and when a warp makes a request. */
struct moment {
    uint32_t block[3], warp;
    int64_t iteration;
};

/* A number for each lane: first + step * lane, unless they are `listed`. */
struct lane_values {
    bool listed;
    int64_t first, step;
    int64_t each[WARP_SIZE];
};

/* The variables of 32 threads. */
struct lanes {
    struct lane_values of[VARIABLE_COUNT];
};

void lanes_at(struct lanes *lanes, const struct shape *shape, const struct moment *moment);
void evaluate(expression value, const struct lanes *lanes, int64_t result[WARP_SIZE]);

#endif
