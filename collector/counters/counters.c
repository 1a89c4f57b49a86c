/* The counters, lean and exact modes: decides when the profiler runs, and matches its ranges to
 * launches. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collector/counters/session.h"
#include "collector/journal.h"
#include "collector/program/calls.h"
#include "collector/tracking/rejection.h"

/* Every batch costs 50 ms. But for each range that a session is sized for, CUPTI takes 1.4 ms to
 * start and 1.1 MB each of pinned and GPU memory. So only a long run moves to the large size. */
#define SMALL_SESSION 128
#define LARGE_SESSION 512
#define FREE_BYTES_TO_GROW ((size_t)4 << 30) /* so that the program is not the one to run short */
#define FULL_BATCHES_BEFORE_GROWING 24
#define REPLAY_SESSION 8

/* Pausing automatic ranges around unmeasured launches costs a batch each time. After this many
 * pauses, pushed ranges are worth their inflated durations. */
#define PAUSES_BEFORE_USER_RANGES 8

#define RETRY_DELAY (5 * SECOND)

/* A device's counters serve one context at a time. */
struct counters {
    struct plan *plan;
    struct session session;
    struct context *holder;
    unsigned full_batches, pauses;
    bool large;
    bool has_graphs;
    bool spoiled;  /* the session has miscounted, and may go on doing so */
    bool cautious; /* one has: sessions hold no more ranges than they are sized for */
    size_t largest_graph;
    const char *trouble; /* why launches are being skipped */
    int64_t retry_at;
};

/* A launch's place in its batch. */
struct ranges {
    uint32_t first, count;
};

static struct ranges *ranges_of(const struct launch *launch) {
    return launch->state;
}

static void post_metric(CUdevice device, size_t position, const struct planned_metric *metric) {
    struct row row = {
        ROW_METRIC, .metric = {device, (int64_t)position, NULL, metric->figure, metric->requested}};
    if ((row.metric.name = strdup(metric->name)))
        journal_post(&row, 0);
}

static const char *give_up(struct counters *counters, CUptiResult result) {
    struct error error;
    counters->trouble = cupti_explain(result, &error);
    counters->retry_at = result == CUPTI_ERROR_HARDWARE_BUSY ? now_ns() + RETRY_DELAY : INT64_MAX;
    journal_warn(counters->trouble, "%s", error.text);
    return counters->trouble;
}

static void make_plan(struct counters *counters, CUdevice device) {
    static const struct planned_metric threads = {THREAD_COUNT_METRIC, NO_FIGURE, true};
    struct error error;
    const char *chip;
    CUptiResult result = cupti_chip(device, &chip);
    if (result) {
        give_up(counters, result);
        return;
    }
    const struct plan *plan = counters->plan =
        plan_new(chip, options.modes[0], options.metrics, &error);
    if (!plan) {
        counters->trouble = "bad_metrics";
        counters->retry_at = INT64_MAX;
        journal_warn(counters->trouble, "%s; measuring nothing", error.text);
        return;
    }
    for (size_t i = 0; i < plan->count + plan->thread_count; i++)
        post_metric(device, i, i < plan->count ? &plan->metrics[i] : &threads);
    if (plan->replay && options.modes[0] != MODE_EXACT)
        journal_warn(
            "replay",
            "these metrics take %zu passes on %s, so each kernel is replayed, which is much slower",
            plan->passes, chip);
}

/* NULL, with `*reason` set, while the device's counters cannot be used. */
static struct counters *counters_of(struct context *context, const char **reason) {
    struct counters *counters = context->device->state;
    *reason = "out_of_memory";
    if (!counters && !(counters = context->device->state = calloc(1, sizeof *counters)))
        return NULL;
    if (counters->trouble && now_ns() >= counters->retry_at)
        counters->trouble = NULL;
    if (!counters->trouble && !counters->plan)
        make_plan(counters, context->device->ordinal);
    *reason = counters->trouble;
    return counters->trouble ? NULL : counters;
}

/* NULL unless this context has the session. */
static struct counters *held_by(const struct context *context) {
    struct counters *counters = context->device->state;
    return counters && counters->holder == context ? counters : NULL;
}

static void close_session(struct counters *counters) {
    CUcontext handle = counters->holder ? counters->holder->handle : NULL;
    bool pushed = handle && driver.cuCtxPushCurrent(handle) == CUDA_SUCCESS;
    if (pushed)
        context_drain(counters->holder);
    session_close(&counters->session);
    if (pushed)
        driver.cuCtxPopCurrent(&handle);
    counters->holder = NULL;
}

static size_t free_bytes(void) {
    size_t available;
    size_t total;
    return driver.cuMemGetInfo(&available, &total) == CUDA_SUCCESS ? available : 0;
}

/* Leaves a running session of the kind that is now wanted, with room for the next call. */
static CUptiResult make_ready(struct counters *counters, struct context *context) {
    struct session *session = &counters->session;
    bool replay = counters->plan->replay;
    if (counters->holder == context &&
        (session->used >= session->capacity || context_drain_is_due(context))) {
        if (session->used >= session->capacity &&
            ++counters->full_batches == FULL_BATCHES_BEFORE_GROWING)
            counters->large = free_bytes() >= FREE_BYTES_TO_GROW;
        context_drain(context);
    }
    bool user_ranges =
        !replay && (counters->has_graphs || counters->pauses >= PAUSES_BEFORE_USER_RANGES);
    size_t size = replay            ? MAX(REPLAY_SESSION, counters->largest_graph)
                  : counters->large ? LARGE_SESSION
                                    : SMALL_SESSION;
    if (counters->holder != context || session->user_ranges != user_ranges ||
        session->size != size || counters->spoiled) {
        close_session(counters);
        CUptiResult result = session_open(session, counters->plan, context->handle, user_ranges,
                                          size, !counters->cautious);
        if (result)
            return result;
        counters->holder = context;
        counters->spoiled = false;
    }
    return session_start(session);
}

static const char *get_going(struct counters *counters, struct context *context) {
    CUptiResult result = make_ready(counters, context);
    if (result && !context->fault && context_synchronize(context)) {
        close_session(counters);
        return give_up(counters, result);
    }
    return context->fault || result ? "after_fault" : NULL;
}

static const char *before(struct context *context, struct call *call) {
    const char *reason = "capture_active";
    struct counters *counters = contexts_capturing() ? NULL : counters_of(context, &reason);
    if (!counters)
        return reason;
    if (counters->plan->replay &&
        rejection_is_certain(call)) /* replay would hide the driver's error */
        return "over_limit";
    counters->has_graphs |= call->is_graph;
    if (context->unwatched &&
        !context_synchronize(context)) /* their traffic must not be counted here */
        return "after_fault";
    if ((reason = get_going(counters, context)))
        return reason;
    call->replays = counters->plan->replay ? MAX(counters->plan->passes, 1) : 0;
    CUptiResult result =
        counters->session.user_ranges ? session_push(&counters->session) : CUPTI_SUCCESS;
    return result ? give_up(counters, result) : NULL;
}

static void after(struct context *context, struct call *call, bool launched) {
    struct session *session = &held_by(context)->session;
    if (session->user_ranges)
        session_pop(session);
    if (!launched) {
        session->used += session->user_ranges; /* a refused launch makes no automatic range */
        return;
    }
    for (size_t i = 0; i < call->launches->count; i++) {
        struct launch *launch = &call->launches->items[i];
        bool sum_of_nodes = launch->row.kind == KIND_GRAPH && !session->user_ranges;
        ranges_of(launch)->first = (uint32_t)session->used;
        ranges_of(launch)->count = sum_of_nodes ? (uint32_t)call->graph->count : 1;
        session->used += ranges_of(launch)->count;
    }
}

static void pass_over(struct context *context, struct call *call) {
    (void)call;
    struct counters *counters = held_by(context);
    if (!counters || !counters->session.running || contexts_capturing())
        return;
    counters->pauses += !counters->session.user_ranges;
    if (!counters->session.user_ranges ||
        (context_drain_is_due(context) && context_reached(context, context->peer_marker)))
        context_drain(context);
}

static bool adds_up(const char *metric) {
    size_t length = strlen(metric);
    return length > 4 && strcmp(metric + length - 4, ".sum") == 0;
}

static bool read_values(const struct session *session, const struct launch *launch,
                        double *values) {
    const struct plan *plan = session->plan;
    memset(values, 0, plan->count * sizeof *values);
    for (size_t range = ranges_of(launch)->first;
         range < ranges_of(launch)->first + ranges_of(launch)->count; range++) {
        double part[MAX_METRICS];
        if (session_read(session, range, part))
            return false;
        for (size_t i = 0; i < plan->count; i++)
            values[i] += ranges_of(launch)->count == 1 || adds_up(plan->names[i]) ? part[i] : NAN;
    }
    return true;
}

static void fill_in(const struct session *session, struct launch *launch) {
    const struct plan *plan = session->plan;
    struct launch_row *row = &launch->row;
    double values[MAX_METRICS];
    if (!read_values(session, launch, values))
        return;
    for (size_t i = 0; i < plan->figure_count; i++)
        if (values[i] >= 0 && values[i] < (double)INT64_MAX) /* false for NaN */
            row->figures[plan->metrics[i].figure] = llround(values[i]);
    if (row->figures[LOAD_SECTORS] == UNKNOWN && row->figures[DURATION_NS] == UNKNOWN) {
        row->reason = "no_values";
        return;
    }
    values[plan->count] = row->kind == KIND_GRAPH
                              ? NAN
                              : (double)volume(row->shape.grid) * (double)volume(row->shape.block);
    size_t extra = plan->count + plan->thread_count - plan->figure_count;
    if (extra && (row->values = malloc(extra * sizeof *values))) {
        memcpy(row->values, values + plan->figure_count, extra * sizeof *values);
        row->first_value = (uint16_t)plan->figure_count;
        row->value_count = (uint16_t)extra;
    }
    row->status = STATUS_MEASURED;
    row->reason = NULL;
    row->requests_source = plan->requests_source;
    row->duration_inflated = session->user_ranges;
}

static void drain(struct context *context) {
    struct counters *counters = held_by(context);
    size_t ranges;
    if (!counters || !counters->session.running || context->fault) /* CUPTI drops the batch */
        return;
    struct session *session = &counters->session;
    CUptiResult result = session_stop(session, &ranges);
    if (result && !context_synchronize(context))
        return;
    /* Ranges carry no launch's name. With one too many or too few, none can be trusted. */
    for (size_t i = 0; !result && i < context->pending.count; i++) {
        if (ranges == session->used)
            fill_in(session, &context->pending.items[i]);
        else
            context->pending.items[i].row.reason = "range_mismatch";
    }
    if (result || ranges != session->used)
        counters->spoiled = counters->cautious = true;
    session_clear(session);
}

static enum graph_rows graph_rows(struct context *context, const struct graph *graph) {
    const struct counters *counters = context->device->state;
    bool replay = counters && counters->plan && counters->plan->replay;
    return replay && graph->ordered && graph->count ? GRAPH_NODES_PLANNED : GRAPH_TOTAL;
}

/* A range must not be open during a capture, and a session must not change inside a graph launch.
 */
static void expect_graph(struct context *context, const struct graph *graph) {
    const char *reason;
    struct counters *counters = graph ? counters_of(context, &reason) : NULL;
    if (counters && !graph->peer) {
        counters->has_graphs = true;
        counters->largest_graph = MAX(counters->largest_graph, graph->count);
        get_going(counters, context);
    } else if (!graph) {
        context_drain(context);
    }
}

static void release(struct context *context) {
    struct counters *counters = held_by(context);
    if (counters)
        close_session(counters);
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data) {
    (void)unused;
    const CUpti_CallbackData *call = data;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        calls_context_ends(((const CUpti_ResourceData *)data)->context);
    else
        calls_observe(&(struct api_call){
            domain == CUPTI_CB_DOMAIN_RUNTIME_API, call->callbackSite == CUPTI_API_ENTER, id,
            call->functionName, &call->symbolName, call->functionParams, call->functionReturnValue,
            call->context});
}

static bool subscribe(struct run_row *run, struct error *error) {
    CUpti_SubscriberHandle subscriber;
    if (!cupti_load(error))
        return false;
    run->library = cupti.path;
    run->library_version = cupti.version;
    CUptiResult result = cupti.cuptiSubscribe(&subscriber, on_callback, NULL);
    result = result ? result : cupti.cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    result = result ? result
                    : cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                                CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    for (size_t i = 0; !result && i < runtime_call_count; i++) /* an older CUPTI lacks some */
        cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, runtime_call_ids[i]);
    if (result)
        cupti_explain(result, error);
    return !result;
}

const struct instrument counters_instrument = {
    .launch_state_size = sizeof(struct ranges),
    .subscribe = subscribe,
    .graph_rows = graph_rows,
    .expect_graph = expect_graph,
    .before = before,
    .pass_over = pass_over,
    .after = after,
    .drain = drain,
    .release = release,
};
