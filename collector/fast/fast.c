/* The fast mode. Nothing here stops the GPU or waits for it: the hardware samples its counters as
 * it runs (sampler.h), CUPTI records when each launch ran (activity.h), and the two are matched
 * afterwards (timeline.h). The launching thread only notes its call and adds a gap (gaps.h). */
#include "collector/fast/gaps.h"
#include "collector/fast/ledger.h"
#include "collector/fast/sweeper.h"
#include "collector/fast/transfers.h"
#include "collector/origins/origins.h"
#include "collector/program/cupti_calls.h"
#include "collector/vendor/cupti_library.h"

/* Stands in a context's state where its gap kernel could not be loaded. */
static char no_gaps;

/* What a call needs once the device is unlocked. */
static _Thread_local struct current {
    struct sampler *sampler;
    CUfunction gap;
    struct entry *entry;
} current;

/* Loading a kernel can wait for running work, so it is done before the context has any. */
static void load_gap(struct context *context) {
    if (!context->state)
        context->state = gaps_load();
    if (!context->state)
        context->state = &no_gaps;
}

static void prepare_context(struct context *context) {
    load_gap(context);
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

static struct beat beat(void) {
    return current.sampler ? sampler_beat(current.sampler) : (struct beat){0};
}

static enum graph_rows graph_rows(struct context *context, const struct graph *graph) {
    (void)context;
    return graph->counted && !graph_launches_from_device(graph) ? GRAPH_NODES_PLANNED : GRAPH_TOTAL;
}

static void expect_graph(struct context *context, const struct graph *graph) {
    (void)graph;
    load_gap(context);
}

static const char *before(struct context *context, struct call *call) {
    (void)call;
    prepare_device(context);
    return NULL;
}

static void pass_over(struct context *context, struct call *call) {
    (void)call;
    prepare_context(context);
}

/* Where the GPU launches a graph's kernels itself, timing them adds traffic that cannot be taken
 * off, and faults if they launch others. The bracket's own times do instead. */
static bool must_not_be_timed(const struct call *call) {
    return call->graph && call_is_bracketed(call);
}

static void lead_in(struct call *call) {
    bool sampled = call->measured && current.sampler && sampler_acquire(current.sampler);
    current.entry =
        ledger_open(call, sampled, call_is_bracketed(call) && call->launches->count && current.gap);
    gaps_before_launch(call, current.gap, beat());
    if (must_not_be_timed(call))
        activity_pause();
}

static void lead_out(struct call *call) {
    if (must_not_be_timed(call))
        activity_resume();
    gaps_after_launch(call, current.gap);
}

static void keep(struct call *call) {
    if (current.entry)
        ledger_close(current.entry, call);
    if (call->measured && current.sampler)
        sampler_release(current.sampler);
    current = (struct current){0};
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
    if (!call.context->fault)
        prepare_context(call.context);
    context_unlock(call.context);
    if (has_stream && driver.cuStreamGetId(call.stream, &id) == CUDA_SUCCESS)
        call.stream_id = (int64_t)id;
    current.entry = ledger_open(&call, false, false);
    if (call.stream_id != UNKNOWN)
        gaps_before_transfer(&call, current.gap, beat());
}

static void transfer(const struct api_call *call) {
    if (call->entering) {
        enter_transfer(call);
        return;
    }
    if (current.entry)
        ledger_close(current.entry, NULL);
    current = (struct current){0};
}

/* The gap kernel goes with its context. */
static void release(struct context *context) {
    context->state = NULL;
}

static bool subscribe(struct run_row *run, struct error *error) {
    options.peer_kernels = true; /* they run as they would without us */
    /* Gaps take up places in the driver's queues, and a launch waits once those are full. */
    environment_set("CUDA_SCALE_LAUNCH_QUEUES", "2x", false);
    return cupti_calls_subscribe(run, error) && cupti_load_fast(error) && activity_start(error) &&
           sweeper_start(error);
}

static const struct follower follower = {
    .lead_in = lead_in,
    .lead_out = lead_out,
    .keep = keep,
    .transfer = transfer,
    .finish = sweeper_stop,
};

const struct instrument fast_instrument = {
    .follower = &follower,
    .subscribe = subscribe,
    .graph_rows = graph_rows,
    .expect_graph = expect_graph,
    .expect_hold = load_gap,
    .before = before,
    .pass_over = pass_over,
    .drain = sweeper_drain,
    .release = release,
};
