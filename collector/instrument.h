/* What measures the launches. All that differs by mode is behind this interface: nothing outside an
 * instrument's folder asks which one is running.
 *
 * An instrument keeps what it needs in the `state` of a device, a context or a launch. It need not
 * have figures when a call returns: launches wait in their context until a drain. */
#ifndef SECTORLENS_INSTRUMENT_H
#define SECTORLENS_INSTRUMENT_H

#include "collector/collector.h"
#include "schema/rows.h"

struct api_call;
struct context;
struct call;
struct graph;

/* How a graph launch turns into rows. */
enum graph_rows {
    GRAPH_TOTAL,
    GRAPH_NODES_PLANNED,  /* from the graph as it was instantiated */
    GRAPH_NODES_REPORTED, /* the instrument adds them during the call, with launch_add_node */
};

/* An instrument that is told when work has run has these too. The program's streams then get no
 * markers, its launches are not pending, and the device is not locked while the driver has a call.
 */
struct follower {
    /* Right before the driver has the call and right after, without the device's lock. */
    void (*lead_in)(struct call *call);
    void (*lead_out)(struct call *call);
    /* Ends the call, and takes over those of its launches that stand as lost. `drain` writes all
     * that have run, and leaves the others pending. */
    void (*keep)(struct call *call);
    /* Entry to a copy or a memset, and return from it, without the device's lock. */
    void (*transfer)(const struct api_call *call);
    /* After the last drain, or if the run cannot begin; without any lock. */
    void (*finish)(void);
};

/* All functions but `subscribe` run with the device's lock held and the context current, on one of
 * the program's threads or on the keeper's. None of them touches the database. */
struct instrument {
    size_t launch_state_size; /* of each launch's `state`, which starts as zeros */

    /* Why measuring can keep a kernel from ever ending; NULL if it cannot. */
    const char *stall_cause;

    const struct follower *follower; /* may be NULL */

    /* Loads the library, has it pass the program's calls to calls.h, and describes it in `run`. */
    bool (*subscribe)(struct run_row *run, struct error *error);

    enum graph_rows (*graph_rows)(struct context *context, const struct graph *graph);
    /* A capture is about to begin (`graph` is NULL), or a graph to be instantiated. */
    void (*expect_graph)(struct context *context, const struct graph *graph);
    /* A stream is about to wait for a value in memory, which later work may be what sets. May be
     * NULL. */
    void (*expect_hold)(struct context *context);

    /* Returns NULL when the call will be measured, or the reason why it cannot be. */
    const char *(*before)(struct context *context, struct call *call);
    /* In place of `before`, for a call that must not be measured. */
    void (*pass_over)(struct context *context, struct call *call);
    /* Ends a call that `before` accepted, or that `pass_over` marked as carried. Corrects `*code`,
     * the driver's, if measuring hid it. NULL for a follower. */
    void (*after)(struct context *context, struct call *call, int *code);
    /* Follows `after` once the launches are pending, and may correct what the program is told. May
     * be NULL. */
    void (*returning)(struct context *context, struct call *call, int *result);

    /* Gives the pending launches, which have ended, their figures. Also called after a fault, to
     * save what it can. */
    void (*drain)(struct context *context);
    /* Figures are growing old: drains what it can without waiting for anything that still runs.
     * NULL for a follower. */
    void (*catch_up)(struct context *context);
    /* The context is about to be destroyed, and has no pending launches. */
    void (*release)(struct context *context);
};

extern const struct instrument counters_instrument, fast_instrument, lanes_instrument;

/* Set before the first callback, and never changed. */
extern const struct instrument *instrument;

/* Sets `instrument` to the one that the options name, and subscribes it. */
bool instrument_start(struct run_row *run, struct error *error);

#endif
