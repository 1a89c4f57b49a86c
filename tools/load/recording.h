/* One recording as plain structs: its launches, summed by kernel and launch shape. */
#ifndef SECTORLENS_LOAD_RECORDING_H
#define SECTORLENS_LOAD_RECORDING_H

#include <string.h>

#include "common/options.h"
#include "tools/histogram.h"
#include "tools/load/table.h"

struct run {
    int64_t id, pid, unwritten;
    enum mode mode;
    const char *host, *gpu;
    bool finished, watchdog;
    LIST(struct device_row) devices;
};

/* UNKNOWN throughout for a launch that was not measured, but for a lost one's duration. */
struct launch_point {
    int64_t duration, load_sectors, store_sectors;
};

/* A kernel shape's launches in one mode. */
struct launch_sums {
    int64_t launches, by_status[STATUS_COUNT];
    int64_t sums[FIGURE_COUNT], known[FIGURE_COUNT]; /* known: the launches that have the figure */
    int64_t inflated, graph_nodes, runs, last_run;
    int64_t only_timed; /* measured launches that have a duration and no count */
    int64_t joint;      /* launches whose counts are in the recording's joint traffic */
    size_t first_fault; /* its place among the points, from 1; 0 if none faulted */
    const char *requests_source;
    LIST(struct launch_point) points; /* in launch order */
    LIST(int64_t) true_durations;     /* those that are not inflated; kept only once one is */
};

/* The launches of a kernel shape that share one trace. */
struct trace_use {
    uint64_t key;
    int64_t id, launches, first_launch;
    int64_t cost, excess; /* of one launch, over all sites */
};

/* An instruction, over all of a kernel shape's traced launches. */
struct site_sums {
    const struct site_row *row;
    bool in_library; /* its line is in a toolkit's or the system's header */
    struct site_totals totals;
    cost_classes classes; /* most requests first */
};

struct metric_sum {
    const char *name;
    bool requested;
    double sum;
    int64_t launches;
};

/* Who made some launches. What is not known, or is not the same for all of them, is NULL. */
struct launch_origin {
    const char *file, *function, *source;
    uint32_t line;
    const char *operator_name, *autograd_node;
    const char *launcher; /* the executable or library that called CUDA */
};

/* What keeps launches apart, beside their kernel and shape. */
enum grouping { GROUP_BY_KERNEL, GROUP_BY_NVTX, GROUP_BY_ORIGIN, GROUP_BY_OPERATOR };

/* The launches of one kernel and shape, in one group. */
struct kernel_shape {
    uint64_t key;
    int64_t kernel_id, first_launch;
    const char *name, *base_name, *nvtx;
    enum grouping grouping;
    uint64_t group;
    struct launch_origin origin;
    const struct launch_origin *last_origin; /* the loader's */
    struct shape shape;
    bool is_graph, wanted;
    int64_t uses_tensor_maps; /* whose copies cannot be traced: 1, 0 or UNKNOWN */
    bool copies_async;        /* counters saw cp.async in its first measured launch */
    int64_t child_grids;      /* the most in a launch; its sites include theirs */
    int64_t registers, local_bytes,
        shared_bytes;                /* as in launch_row, of its first measured launch */
    const struct device_row *device; /* of the same launch; may be NULL */
    struct launch_sums modes[MODE_COUNT];
    LIST(struct trace_use *) traces;
    LIST(struct site_sums) sites;
    LIST(struct metric_sum) metrics; /* those that are no figure */
};

/* Launches with one status and reason; a rejected one is also told by its kernel and detail. */
struct outcome {
    uint64_t key;
    enum status status;
    const char *reason, *detail;
    const struct kernel_shape *kernel;
    int64_t launches, first_launch;
};

/* Equal events of a recording, as one. Any text but `kind` may be NULL. */
struct event {
    const char *kind, *call, *code, *detail;
    int64_t run_id, times;
    int64_t launch_id;           /* or UNKNOWN */
    const char *kernel, *reason; /* of that launch */
};

/* An access that is out of bounds or misaligned. There is one for each source line. */
struct stray {
    int64_t launch_id;
    const char *kernel, *address;
    struct site_row site;
    uint32_t block[3], thread[3];
    enum access_problem problem;
    int64_t allocation;   /* the nearest, or UNKNOWN */
    int64_t offset, size; /* from its start, and of it; or the same for the block's shared memory */
    bool faulted;
};

/* A line of a source file, with its indentation. */
struct text_line {
    const char *file, *text;
    uint32_t line;
};

typedef LIST(struct text_line) source_text;

/* A metric that was named with --metrics. */
struct requested_metric {
    const char *name;
    enum figure figure; /* or NO_FIGURE */
};

/* The copies in one direction, or the memsets. */
struct transfer_sums {
    const char *kind, *direction; /* the direction may be NULL */
    int64_t count, bytes;
    int64_t timed, timed_bytes, duration_ns; /* of those that have a duration */
};

static inline bool same_transfers(const struct transfer_sums *sums, const char *kind,
                                  const char *direction) {
    return strcmp(sums->kind, kind) == 0 &&
           strcmp(sums->direction ? sums->direction : "", direction ? direction : "") == 0;
}

/* The stretches in which launches and transfers overlapped, all together. */
struct joint_traffic {
    int64_t stretches;
    int64_t sums[FIGURE_COUNT]; /* UNKNOWN unless every stretch has the figure */
};

/* When a launch or a transfer ran. Each run has its own clock. */
struct span {
    int32_t run, device;
    int64_t start_ns, duration_ns;
};

#define NEWEST_RECORDING 0

/* Which launches to read. */
struct selection {
    int64_t recording; /* an id, or NEWEST_RECORDING */
    struct kernel_filter filter;
    enum grouping grouping;
};

struct recording {
    struct reader *reader; /* the open database; only the loader looks inside */
    const struct selection *selection;
    int64_t id;
    const char *path, *command;
    LIST(struct run) runs;
    struct table run_table;              /* the same runs, with every column of run_summary */
    LIST(struct kernel_shape *) kernels; /* in the order of their first launches */
    LIST(struct outcome *) outcomes;
    LIST(struct event) events;
    LIST(struct stray) strays;
    LIST(struct requested_metric) requested_metrics;
    LIST(struct span) spans;
    bool has_transfers; /* a run recorded any that there were, and no kernels are picked out */
    LIST(struct transfer_sums) transfers; /* the longest first */
    struct joint_traffic joint;
    struct sentences unmatched; /* each -k that selects no kernel */
    bool matches_demangled;     /* with that name base, one of them would select a kernel */
    bool joins_origins;         /* some kernel shape has launches from several */
    bool has_mode[MODE_COUNT];
    int64_t launches, measured, unwanted;
    const struct kernel_shape *slowest_watched; /* on a GPU with a watchdog */
    int64_t slowest_watched_ns;
};

/* Whether -k or --exclude-kernel was given for reading it. */
static inline bool picks_kernels(const struct recording *recording) {
    return recording->selection->filter.wanted || recording->selection->filter.excluded;
}

#endif
