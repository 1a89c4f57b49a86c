/* Chooses the metrics for a mode and a chip. It needs CUPTI's host API, and no GPU. */
#ifndef SECTORLENS_PLAN_H
#define SECTORLENS_PLAN_H

#include "collector/counters/catalog.h"
#include "common/options.h"
#include "schema/rows.h"

#define MAX_METRICS 256
#define MAX_METRIC_NAME 160

/* Worked out from the launch's shape, since CUPTI has no such metric. */
#define THREAD_COUNT_METRIC "launch__thread_count"

struct plan {
    struct chip chip;
    size_t count;        /* of CUPTI's metrics; THREAD_COUNT_METRIC would follow them */
    size_t figure_count; /* the first ones, which have a column of their own */
    struct planned_metric {
        char name[MAX_METRIC_NAME];
        enum figure figure;
        bool requested;
    } metrics[MAX_METRICS];
    /* What CUPTI is asked for: the metrics, and one that counts blocks unless it is among them. */
    const char *names[MAX_METRICS];
    size_t name_count;
    const char *blocks_metric;
    size_t blocks_position;
    bool thread_count;
    bool replay;
    const char *requests_source; /* NULL in lean mode */
    struct configuration config;
};

/* The mode's metrics and those in `requested`, a list as for --metrics. NULL on failure. */
struct plan *plan_new(const struct chip *chip, enum mode mode, const char *requested,
                      struct error *error);
void plan_free(struct plan *plan);

/* The metric that `counters` takes the figure from. NULL if it has none. */
const char *standard_metric(enum figure figure);

#endif
