/* One recording, summed by kernel and launch shape. */
#ifndef SECTORLENS_PROFILE_H
#define SECTORLENS_PROFILE_H

#include <sqlite3.h>

#include "common/options.h"
#include "tools/analysis/fixes.h"

#define NEWEST_RECORDING 0

struct run {
    int64_t id, pid, unwritten;
    enum mode mode;
    const char *host, *gpu, *options, *command;
    bool finished, watchdog;
};

/* UNKNOWN throughout for a launch that was not measured. */
struct launch_point {
    int64_t duration, load_sectors, store_sectors;
};

/* A group's launches in one mode. */
struct tally {
    int64_t launches, by_status[STATUS_COUNT];
    int64_t sums[FIGURE_COUNT], known[FIGURE_COUNT];
    int64_t inflated, graph_nodes, runs, last_run;
    const char *requests_source;
    LIST(struct launch_point) points; /* in launch order */
};

struct trace_use {
    uint64_t key;
    int64_t id, launches, first_launch;
};

/* A site of a group, over all of the group's traced launches. */
struct site {
    const struct site_row *row;
    struct group *group;
    struct site_totals totals;
    LIST(struct cost_class) classes; /* most requests first */
    double priority;

    /* Filled in by explain_group. */
    const struct traced_site *example; /* one launch's samples; may be NULL */
    const char *rule;                  /* NULL unless one fits every sample */
    struct verdict verdict;
    struct advice advice;
};

struct metric_sum {
    const char *name;
    bool requested;
    double sum;
    int64_t launches;
};

enum agreement { NOT_COMPARED, AGREE, DISAGREE, DIFFERENT_LAUNCHES };

/* The launches of one kernel and shape, and of one NVTX range if those are told apart. */
struct group {
    uint64_t key;
    int64_t kernel_id, first_launch;
    const char *name, *base_name, *mangled, *nvtx;
    struct shape shape;
    bool is_graph, wanted, explained;
    struct tally modes[MODE_COUNT];
    LIST(struct trace_use *) traces;
    LIST(struct site) sites; /* worst first */
    LIST(struct metric_sum) metrics;

    const struct tally *counted, *traced; /* NULL where nothing was measured so */
    const struct tally *shown;            /* the one that its headline figures come from */
    struct site_totals spaces[3];         /* over its sites */
    enum agreement agreement;
    int64_t compared, differing; /* launches, between counters and lanes */
    double priority, time_share;
};

/* Launches with one status and reason; a rejected one is also told by its group and detail. */
struct outcome {
    uint64_t key;
    enum status status;
    const char *reason, *detail;
    const struct group *group;
    const struct run *run;
    int64_t launches, first_launch;
};

struct selection {
    int64_t recording; /* an id, or NEWEST_RECORDING */
    struct kernel_filter kernel;
    bool by_nvtx;
};

struct profile {
    sqlite3 *database;
    int64_t recording;
    const char *command, *started_at;
    const struct selection *selection;
    LIST(struct run) runs;
    LIST(struct group *) groups; /* worst first */
    LIST(struct outcome *) outcomes;
    bool has_mode[MODE_COUNT];
    int64_t launches, measured, unwanted;
    const struct group *slowest_watched; /* on a GPU with a watchdog */
    int64_t slowest_watched_ns;
};

struct profile *profile_load(const char *path, const struct selection *selection);

/* The same in two steps, so that two can be read at once. `recording` stands in for the
 * selection's, and may also be -N for the one before N. */
struct profile *profile_open(const char *path, const struct selection *selection,
                             int64_t recording);
void profile_read_both(struct profile *first, struct profile *second);

/* Summed over the measured launches; UNKNOWN unless all of them have it. `tally` may be NULL. */
int64_t tally_sum(const struct tally *tally, enum figure figure);
double tally_mean(const struct tally *tally, enum figure figure);

/* NaN where it is unknown, or where no request could have such a ratio. `op` is a load or a store.
 */
double sectors_per_request(int64_t sectors, int64_t requests);
double group_sectors_per_request(const struct group *group, enum op op);
double group_level_per_request(const struct group *group, enum op op, double sectors_a_launch);
double group_per_warp(const struct group *group, const struct tally *tally, enum figure figure);

/* Ideal over actual; NaN without a traced access to that space. */
double group_efficiency(const struct group *group, enum space space);
double group_median_duration(const struct group *group);

/* The metrics that were named with --metrics, and one's mean over a group's launches, or NaN. */
struct sentences requested_metrics(const struct profile *profile);
double group_metric(const struct group *group, const char *name);

/* The figures of one direction. */
struct direction {
    const char *name, *plural;
    enum figure requests, sectors, l2_sectors, l2_requests, dram_sectors;
};
extern const struct direction directions[2];

#endif
