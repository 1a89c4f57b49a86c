/* Follows a launch call from entry to return, and gives each of its launches a row. */
#ifndef SECTORLENS_LAUNCHES_H
#define SECTORLENS_LAUNCHES_H

#include "collector/program/graphs.h"
#include "collector/tracking/contexts.h"

/* One call that launches a kernel or a graph. */
struct call {
    CUfunction function;
    CUgraphExec exec;
    CUstream stream;
    struct shape shape;
    uint32_t shared_bytes;
    void **arguments, **extra; /* as cuLaunchKernel takes them */
    uint32_t correlation;
    bool is_graph;
    bool starts_early; /* it may, before the launch ahead of it in its stream has ended */
    bool unsupported;  /* an obsolete launch call, which is recorded but not measured */

    struct origin origin;
    const struct kernel *kernel;
    const struct graph *graph;
    enum graph_rows graph_rows;
    struct function *known;
    struct context *context;
    bool measured;
    bool carried; /* set by an instrument that cannot leave it out, though it is not measured */
    bool faulted; /* its own kernel did, before the call returned */
    const char *obstacle; /* why it is not measured, although the options ask for it */
    uint32_t start_marker, marker;
    int64_t stream_id;
    size_t next_node; /* of the graph: where the next that is added is looked for first */
    struct launch_list *launches; /* one, or one for each node; those with no reason are measured */
};

/* The device stays locked from the one to the other, so launches keep their order, unless the
 * instrument has a follower. */
void launch_enter(CUcontext handle, struct call described);
void launch_leave(const char *name, int *result);

/* Whether work on `stream` goes into a graph, rather than to the GPU. */
bool stream_is_captured(CUstream stream);

/* This thread's call, between the two; else NULL. */
struct call *launch_in_progress(void);

/* Adds a row to the call in progress. The pointer lasts until the next is added. May be NULL. */
struct launch *launch_add_node(struct call *call, const struct kernel *kernel, struct shape shape);

/* Whether one of the call's kernels may launch others from the device. */
bool call_launches_from_device(const struct call *call);

/* Waits for all earlier work, which an instrument needs ended before it can measure the call. That
 * work may itself be waiting for the call, so this can give up. Returns NULL, or the reason. */
const char *call_wait_for_earlier_work(struct call *call);

/* A launch that failed before it could be followed. */
void launch_refused(const struct call *call, int code);

void launch_expect_graph(CUcontext handle, CUgraph source);

/* The seq of the process's newest launch. */
int64_t launch_clock(void);

#endif
