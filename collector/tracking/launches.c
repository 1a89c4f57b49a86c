#include "collector/tracking/launches.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "collector/journal.h"
#include "collector/origins/origins.h"
#include "collector/program/nvtx.h"
#include "collector/tracking/faults.h"
#include "collector/tracking/rejection.h"
#include "collector/tracking/selection.h"
#include "collector/tracking/stalls.h"

#define PEER_PATIENCE (2 * SECOND)
#define SHORTEST_PATIENCE (20 * MILLISECOND)
#define LAUNCHES_PER_MILESTONE 16
#define THREADS_FOR_A_MILESTONE (1 << 20) /* so large a launch hides the milestone's cost */
#define FIRST_ROW_PATIENCE (100 * MILLISECOND)

static _Atomic int64_t last_seq;
static _Thread_local struct call current;
static _Thread_local enum { NO_CALL, FOLLOWED, UNTRACKED, CAPTURED } progress;

int64_t launch_clock(void) {
    return last_seq;
}

struct call *launch_in_progress(void) {
    return progress == FOLLOWED ? &current : NULL;
}

static struct launch new_launch(const struct kernel *kernel, enum launch_kind kind,
                                struct shape shape, struct origin origin) {
    struct launch launch = {.row = launch_row_new(&kernel->row, kind, shape)};
    launch.row.seq = ++last_seq;
    launch.row.nvtx = nvtx_describe();
    launch.row.origin = origin;
    return launch;
}

static struct launch *add(struct call *call, const struct kernel *kernel, enum launch_kind kind,
                          struct shape shape, struct origin origin) {
    struct launch_list *list = call->launches;
    void *state = calloc(1, instrument->launch_state_size);
    if (!state || !reserve(&list->items, &list->capacity, list->count, sizeof *list->items)) {
        free(state);
        return NULL;
    }
    struct launch *launch = &list->items[list->count++];
    *launch = new_launch(kernel, kind, shape, origin);
    launch->state = state;
    launch->row.device = call->context->device->ordinal;
    launch->row.stream = call->stream_id;
    bool peer = call->graph ? call->graph->peer : kernel->peer;
    bool wanted = call->graph && kind == KIND_GRAPH ? call->graph->wanted && !call->graph->excluded
                                                    : kernel->wanted;
    launch->row.reason = selection_judge(&launch->row, wanted, peer);
    return launch;
}

static void set_resources(struct launch *launch, struct resources resources) {
    launch->row.registers = resources.registers;
    launch->row.local_bytes = resources.local_bytes;
    launch->row.shared_bytes = resources.shared_bytes;
}

/* Nodes are added in about the graph's order, so the search goes on from the last one found. */
static const struct graph_node *find_node(struct call *call, const struct kernel *kernel,
                                          const struct shape *shape) {
    const struct graph *graph = call->graph;
    for (size_t tried = 0; tried < graph->count; tried++) {
        const struct graph_node *node = &graph->nodes[call->next_node++ % graph->count];
        if (!node->disabled && node->kernel == kernel &&
            memcmp(&node->shape, shape, sizeof *shape) == 0)
            return node;
    }
    return NULL;
}

struct launch *launch_add_node(struct call *call, const struct kernel *kernel, struct shape shape) {
    const struct graph_node *node = find_node(call, kernel, &shape);
    struct origin origin = node && node->origin.stack_id ? node->origin : call->origin;
    struct launch *launch = add(call, kernel, KIND_GRAPH_NODE, shape, origin);
    if (launch && node)
        set_resources(launch, node->resources);
    return launch;
}

static void add_kernel(struct call *call) {
    struct launch *launch = add(call, call->kernel, KIND_KERNEL, call->shape, call->origin);
    if (launch && call->known && !call->unsupported)
        set_resources(launch, resources_with(call->known->resources, call->shared_bytes));
}

static void add_planned_nodes(struct call *call) {
    for (size_t i = 0; i < call->graph->count; i++) {
        const struct graph_node *node = &call->graph->nodes[i];
        if (!node->disabled)
            launch_add_node(call, node->kernel, node->shape);
    }
}

/* Returns whether anything in the call is to be measured. */
static bool add_launches(struct call *call) {
    if (!call->graph) {
        add_kernel(call);
    } else {
        call->graph_rows = instrument->graph_rows(call->context, call->graph);
        switch (call->graph_rows) {
        case GRAPH_TOTAL:
            add(call, call->kernel, KIND_GRAPH, call->shape, call->origin);
            break;
        case GRAPH_NODES_PLANNED:
            add_planned_nodes(call);
            break;
        case GRAPH_NODES_REPORTED:
            return !call->graph->peer;
        }
    }
    for (size_t i = 0; i < call->launches->count; i++)
        if (!call->launches->items[i].row.reason)
            return true;
    return false;
}

bool stream_is_captured(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return contexts_capturing() && driver.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool call_launches_from_device(const struct call *call) {
    return call->graph ? graph_launches_from_device(call->graph)
                       : call->kernel->launches_from_device;
}

/* A kernel that has waited in vain is likely to do so again, so each such wait quarters the next:
 * a loop of them costs little more than the first. */
const char *call_wait_for_earlier_work(struct call *call) {
    struct context *context = call->context;
    unsigned *vain_waits = call->known ? &call->known->vain_waits : &context->vain_graph_waits;
    int64_t patience = MAX(options.patience * SECOND >> 2 * *vain_waits, SHORTEST_PATIENCE);
    if (context_wait_idle(context, patience))
        return NULL;
    if (context->fault)
        return "after_fault";
    *vain_waits += patience > SHORTEST_PATIENCE;
    journal_warn("earlier_work_running",
                 "%.200s is not measured, because earlier work has not ended after %" PRId64
                 " s and may be waiting for it. If that work is just slow, raise --patience",
                 call->kernel->row.base_name, options.patience);
    return "earlier_work_running";
}

static const char *begin_measuring(struct call *call) {
    struct context *context = call->context;
    CUcontext owner; /* for a green context's stream, the context that it is a part of */
    CUgreenCtx green;
    if (call->unsupported)
        return "unsupported_call";
    if (call->stream && driver.cuStreamGetCtx_v2(call->stream, &owner, &green) == CUDA_SUCCESS &&
        owner != context->handle)
        return "foreign_stream";
    /* Measuring waits for the GPU, and a peer kernel may be waiting for this very thread. */
    if (!contexts_capturing() && !context_wait_for(context, context->peer_marker, PEER_PATIENCE))
        return "peer_kernel_running";
    return context->fault ? "after_fault" : instrument->before(context, call);
}

static const struct kernel *name_of(const struct call *call) {
    if (call->graph)
        return call->graph->name;
    return call->known ? call->known->kernel : kernel_named(NULL);
}

static bool is_instrumented(const struct call *call) {
    return call->measured || call->carried;
}

void launch_enter(CUcontext handle, struct call described) {
    static _Thread_local struct launch single;
    static _Thread_local struct launch_list list;
    struct call *call = &current;
    unsigned long long stream_id;
    *call = described;
    call->origin = origin_here();
    if (stream_is_captured(call->stream)) {
        progress = CAPTURED;
        return;
    }
    call->context = context_lock(handle);
    progress = call->context ? FOLLOWED : UNTRACKED;
    if (!call->context)
        return;
    list = call->is_graph ? (struct launch_list){0} : (struct launch_list){&single, 0, 1};
    call->launches = &list;
    call->graph = call->is_graph ? graphs_find(call->exec) : NULL;
    call->known = call->is_graph ? NULL : context_function(call->context, call->function);
    call->kernel = name_of(call);
    call->stream_id = driver.cuStreamGetId(call->stream, &stream_id) ? UNKNOWN : (int64_t)stream_id;

    bool wanted = add_launches(call);
    if (wanted && call->context->unwatched && !call->context->fault)
        call->start_marker = context_mark(call->context, call->stream);
    const char *obstacle = wanted ? begin_measuring(call) : NULL;
    call->measured = wanted && !obstacle;
    if (!call->measured && !call->context->fault)
        instrument->pass_over(call->context, call);
    call->obstacle = obstacle;
    if (is_instrumented(call) && call->launches->count)
        stalls_watch(call->context, call->launches->items);
    if (instrument->follower) {
        context_unlock(call->context);
        instrument->follower->lead_in(call);
    }
}

static void post_and_forget(struct launch *launch) {
    launch_post(launch);
    launch_forget(launch);
}

void launch_refused(const struct call *call, int code) {
    struct launch launch = new_launch(call->kernel, call->is_graph ? KIND_GRAPH : KIND_KERNEL,
                                      call->shape, call->origin);
    rejection_explain(call, code, &launch.row);
    post_and_forget(&launch);
}

static void reject_all(struct call *call, int code) {
    if (!call->launches->count)
        launch_refused(call, code);
    for (size_t i = 0; i < call->launches->count; i++) {
        struct launch *launch = &call->launches->items[i];
        selection_undo(&launch->row, launch->row.reason);
        rejection_explain(call, code, &launch->row);
        post_and_forget(launch);
    }
}

static void record_skipped(struct call *call, struct launch *launch) {
    struct context *context = call->context;
    launch->row.status = STATUS_SKIPPED;
    if (!launch->row.reason)
        launch->row.reason = call->obstacle ? call->obstacle : "out_of_memory";
    launch_post(launch);
    launch_forget(&context->last_unwatched);
    context->last_unwatched = *launch;
    context->unwatched++;
}

static bool is_worth_a_milestone(const struct call *call) {
    return call->is_graph || (call->context->unwatched + 1) % LAUNCHES_PER_MILESTONE == 0 ||
           volume(call->shape.grid) * volume(call->shape.block) >= THREADS_FOR_A_MILESTONE;
}

/* Until its figures arrive a launch stands in the database as lost, which a crash leaves true. */
static void record_launched(struct call *call) {
    struct context *context = call->context;
    struct launch_list *pending = &context->pending;
    bool peer = call->graph ? call->graph->peer : call->kernel->peer;
    uint32_t marker = is_instrumented(call) || peer ? context_mark(context, call->stream) : 0;
    call->marker = marker;
    if (peer)
        context->peer_marker = marker;
    if (!marker && is_worth_a_milestone(call))
        context_add_milestone(context, call->stream);
    for (size_t i = 0; i < call->launches->count; i++) {
        struct launch *launch = &call->launches->items[i];
        context->unawaited_seq = launch->row.seq;
        if (launch->row.reason || !call->measured ||
            !reserve(&pending->items, &pending->capacity, pending->count, sizeof *launch)) {
            record_skipped(call, launch);
            continue;
        }
        launch->marker = marker;
        launch->start_marker = call->start_marker;
        launch->row.status = STATUS_LOST;
        launch->row.reason = "not_drained";
        launch_post(launch);
        if (instrument->follower)
            continue;
        context->last_launch_at = now_ns();
        if (!pending->count)
            context->oldest_pending_at = context->last_launch_at;
        pending->items[pending->count++] = *launch;
    }
}

/* Whether the error that a launch call returned is its own kernel's: nothing earlier is left. */
static bool faulted_in_call(struct call *call) {
    struct context *context = call->context;
    if (context->fault || (context->unwatched &&
                           (!call->start_marker || !context_reached(context, call->start_marker))))
        return false;
    for (size_t i = 0; i < context->pending.count; i++)
        if (!context_reached(context, context->pending.items[i].marker))
            return false;
    return true;
}

void launch_leave(const char *name, int *result) {
    struct call *call = &current;
    int code = *result;
    if (progress == CAPTURED && !code && call->origin.stack_id)
        graphs_node_captured(call->stream, call->function, call->origin);
    if (progress == UNTRACKED && code) {
        call->kernel = kernel_of(call->function);
        launch_refused(call, code);
    }
    if (progress != FOLLOWED) {
        progress = NO_CALL;
        return;
    }
    struct context *context = call->context;
    if (instrument->follower) {
        instrument->follower->lead_out(call);
        context_relock(context);
    } else if (is_instrumented(call)) {
        instrument->after(context, call, &code);
    }
    bool faulted = driver_error_is_fault(code);
    call->faulted = faulted && faulted_in_call(call);
    if (!code || call->faulted)
        record_launched(call);
    if (instrument->follower)
        instrument->follower->keep(call);
    if (is_instrumented(call))
        stalls_marked(context, call->marker);
    if (faulted)
        context_fault(context, code, name);
    if (code && !call->faulted)
        reject_all(call, code);
    if (call->measured && instrument->returning)
        instrument->returning(context, call, result);
    if (call->is_graph)
        free(call->launches->items);
    progress = NO_CALL;
    context_unlock(context);
    /* However soon the program now dies, its recording shows that it launched something. */
    static atomic_flag has_a_row = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_a_row))
        journal_flush(FIRST_ROW_PATIENCE);
}

void launch_expect_graph(CUcontext handle, CUgraph source) {
    struct context *context = contexts_capturing() ? NULL : context_lock(handle);
    if (!context)
        return;
    struct graph graph;
    graph_read(&graph, source);
    if (!context->fault)
        instrument->expect_graph(context, &graph);
    free(graph.nodes);
    context_unlock(context);
}
