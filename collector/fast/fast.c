/* The fast mode. Nothing here stops the GPU or waits for it: the hardware samples its counters as
 * it runs (sampler.h), CUPTI records when each launch ran (activity.h), and the two are matched
 * afterwards (timeline.h). The launching thread only notes its call and adds a gap (gaps.h). */
#include "collector/fast/gaps.h"
#include "collector/fast/ledger.h"
#include "collector/fast/sweeper.h"
#include "collector/fast/transfers.h"
#include "collector/origins/origins.h"
#include "collector/program/cupti_calls.h"

/* Stands in a context's state where its gap kernel could not be loaded. */
static char no_gaps;

/* What a call needs once the device is unlocked. */
static _Thread_local struct {
    struct sampler *sampler;
    CUfunction gap;
    struct entry *entry;
} current;

/* Loading a kernel can wait for running work, so it is done before the context has any. */
static void prepare_context(struct context *context) {
    if (!context->state) {
        context->state = gaps_load();
        context->state = context->state ? context->state : &no_gaps;
    }
    current.gap = context->state == &no_gaps ? NULL : context->state;
    current.sampler = context->device->state;
}

static void prepare_device(struct context *context) {
    struct device *device = context->device;
    if (!device->state) {
        device->state = sampler_open(device->ordinal);
        sweeper_add_sampler(device->ordinal, device->state);
    }
    prepare_context(context);
}

static int64_t period(void) {
    return current.sampler ? sampler_period(current.sampler) : 0;
}

static enum graph_rows graph_rows(struct context *context, const struct graph *graph) {
    (void)context;
    return graph->counted && graph_enabled_nodes(graph) ? GRAPH_NODES_PLANNED : GRAPH_TOTAL;
}

static void expect_graph(struct context *context, const struct graph *graph) {
    (void)graph;
    prepare_context(context);
}

static const char *before(struct context *context, struct call *call) {
    prepare_device(context);
    return call->graph && graph_launches_graphs(call->graph) ? "dynamic_graph" : NULL;
}

static void pass_over(struct context *context, struct call *call) {
    (void)call;
    prepare_context(context);
}

static void lead_in(struct call *call) {
    if (call->context->fault)
        current.gap = NULL;
    bool sampled = call->measured && current.sampler && sampler_acquire(current.sampler);
    current.entry = ledger_open(call, sampled);
    gaps_before_launch(call, current.gap, period());
}

static void keep(struct call *call) {
    gaps_after_launch(call);
    if (current.entry)
        ledger_close(current.entry, call);
    if (call->measured && current.sampler)
        sampler_release(current.sampler);
}

static void enter_transfer(const struct api_call *given) {
    struct call call = {.correlation = given->correlation, .stream_id = UNKNOWN};
    unsigned long long id;
    bool has_stream = transfer_stream(given, &call.stream);
    if (has_stream && stream_is_captured(call.stream))
        return;
    call.origin = origin_here();
    if (!(call.context = context_lock(given->context)))
        return;
    bool faulted = call.context->fault;
    if (!faulted)
        prepare_context(call.context);
    context_unlock(call.context);
    if (has_stream && driver.cuStreamGetId(call.stream, &id) == CUDA_SUCCESS)
        call.stream_id = (int64_t)id;
    current.entry = ledger_open(&call, false);
    if (call.stream_id != UNKNOWN && !faulted)
        gaps_before_transfer(&call, current.gap, period());
}

static void transfer(const struct api_call *call) {
    if (call->entering) {
        current.entry = NULL;
        enter_transfer(call);
    } else if (current.entry) {
        ledger_close(current.entry, NULL);
        current.entry = NULL;
    }
}

/* The gap kernel goes with its context. */
static void release(struct context *context) {
    context->state = NULL;
}

static bool subscribe(struct run_row *run, struct error *error) {
    options.peer_kernels = true; /* they run as they would without us */
    /* Gaps take up places in the driver's queues, and a launch waits once those are full. */
    environment_set("CUDA_SCALE_LAUNCH_QUEUES", "4x", false);
    return cupti_calls_subscribe(run, error) && activity_start(error) && sweeper_start(error);
}

static const struct follower follower = {
    .lead_in = lead_in,
    .keep = keep,
    .transfer = transfer,
    .finish = sweeper_stop,
};

const struct instrument fast_instrument = {
    .follower = &follower,
    .subscribe = subscribe,
    .graph_rows = graph_rows,
    .expect_graph = expect_graph,
    .expect_hold = prepare_context,
    .before = before,
    .pass_over = pass_over,
    .drain = sweeper_drain,
    .release = release,
};
