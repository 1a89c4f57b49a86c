/* Chooses the metrics that a chip can sample in one pass. It needs CUPTI's host API, and no GPU. */
#ifndef SECTORLENS_METRICS_H
#define SECTORLENS_METRICS_H

#include "collector/counters/catalog.h"
#include "collector/fast/counts.h"

#define MOST_SAMPLED_METRICS (2 * COUNT_KINDS + 1)

struct sampled_metrics {
    const char *names[MOST_SAMPLED_METRICS];
    size_t name_count;
    struct formula {
        bool known;
        size_t sum;                    /* its place among the names */
        size_t share;                  /* that of a ratio to multiply it by; SIZE_MAX for none */
    } formulas[COUNT_KINDS], end_time; /* the latter by the GPU's own clock */
    struct configuration config;
};

/* Fails if the chip cannot count blocks, which vouch for the rest, and sectors. */
bool metrics_choose(struct sampled_metrics *metrics, struct chip chip, struct error *error);

/* `values` has one for each name. May be UNKNOWN. */
int64_t formula_value(const struct formula *formula, const double *values);

#endif
