/* The counters, lean and exact modes: decides when the profiler runs, and with which ranges.
 *
 * While it runs, CUPTI runs kernels one at a time, and waits without limit for each and for all
 * that came before it. So it is started only on an idle GPU, and unmeasured launches stop it. */
#include <stdlib.h>
#include <string.h>

#include "collector/counters/batch.h"
#include "collector/counters/catalog.h"
#include "collector/counters/echo.h"
#include "collector/journal.h"
#include "collector/program/cupti_calls.h"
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

/* A pause costs as much as counting this many launches that are not wanted. */
#define LAUNCHES_WORTH_A_PAUSE 50

/* For launches that are not measured, when only a timely drain depends on their end. */
#define DRAIN_PATIENCE SECOND

#define RETRY_DELAY (5 * SECOND)

/* A device's counters serve one context at a time. */
struct counters {
    struct plan *plan;
    struct session session;
    struct context *holder;
    unsigned full_batches, pauses;
    unsigned carried; /* launches in a row that took a range for nothing */
    bool large;
    bool needs_user_ranges; /* for graphs, launches from the device, or after a miscount */
    bool spoiled;           /* the session has miscounted, and may go on doing so */
    bool cautious;          /* one has: sessions hold no more ranges than they are sized for */
    size_t largest_graph;
    const char *trouble; /* why launches are being skipped */
    int64_t retry_at;
};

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
    struct chip chip;
    CUptiResult result = catalog_chip_of(device, &chip);
    if (result) {
        give_up(counters, result);
        return;
    }
    const struct plan *plan = counters->plan =
        plan_new(&chip, options.modes[0], options.metrics, &error);
    if (!plan) {
        CUpti_Profiler_Host_Object *host = catalog_open(&chip, NULL);
        counters->trouble = host ? "bad_metrics" : "unknown_chip";
        counters->retry_at = INT64_MAX;
        journal_warn(counters->trouble, "%s; measuring nothing%s", error.text,
                     host ? "" : ". Set SECTORLENS_CUPTI to a newer CUPTI, or use --mode lanes");
        catalog_close(host);
        return;
    }
    for (size_t i = 0; i < plan->count + plan->thread_count; i++)
        post_metric(device, i, i < plan->count ? &plan->metrics[i] : &threads);
    if (plan->replay && options.modes[0] != MODE_EXACT)
        journal_warn(
            "replay",
            "these metrics take %zu passes on %s, so each kernel is replayed, which is much slower",
            plan->config.passes, chip.name);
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

static size_t session_size(const struct counters *counters) {
    if (counters->plan->replay)
        return MAX(REPLAY_SESSION, counters->largest_graph);
    return counters->large ? LARGE_SESSION : SMALL_SESSION;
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
        !replay && (counters->needs_user_ranges || counters->pauses >= PAUSES_BEFORE_USER_RANGES);
    size_t size = session_size(counters);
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

/* CUPTI reports a fault as any other failure. */
static bool has_faulted(struct context *context) {
    return context->fault || (!context_is_idle(context) && context->fault);
}

static const char *get_going(struct counters *counters, struct context *context) {
    CUptiResult result = make_ready(counters, context);
    if (result && !has_faulted(context)) {
        close_session(counters);
        return give_up(counters, result);
    }
    return context->fault ? "after_fault" : NULL;
}

/* Whether work that is not measured may be on the GPU. */
static bool has_other_work(const struct context *context) {
    return context->unwatched || context->held;
}

static bool other_work_ends(struct context *context, int64_t patience) {
    return !has_other_work(context) || context_wait_idle(context, patience);
}

/* Replay hides the driver's error from the program, takes every node of a graph, and counts nothing
 * of what a graph runs of its own accord. */
static const char *obstacle_to_replay(const struct call *call) {
    if (!call->graph)
        return rejection_is_certain(call) ? "over_limit" : NULL;
    if (call->graph->excluded)
        return "kernel_filter";
    return !call->graph->counted || graph_launches_graphs(call->graph) ? "dynamic_graph" : NULL;
}

static const char *before(struct context *context, struct call *call) {
    const char *reason = "capture_active";
    struct counters *counters = contexts_capturing() ? NULL : counters_of(context, &reason);
    if (!counters)
        return reason;
    const struct plan *plan = counters->plan;
    counters->needs_user_ranges |= call->is_graph || call_launches_from_device(call);
    counters->carried = 0;
    if (plan->replay)
        reason = obstacle_to_replay(call);
    if (!reason && has_other_work(context)) /* its traffic must not be counted here */
        reason = call_wait_for_earlier_work(call);
    if (!reason)
        reason = get_going(counters, context);
    if (reason)
        return reason;
    if (plan->replay && plan->config.passes > 1)
        echo_hold();
    CUptiResult result = session_push(&counters->session);
    return result ? give_up(counters, result) : NULL;
}

static void after(struct context *context, struct call *call, int *code) {
    struct session *session = &held_by(context)->session;
    session_pop(session);
    /* Replay reports a fault as an unknown error. It has run the GPU dry, so this does not wait. */
    if (*code == CUDA_ERROR_UNKNOWN && session->plan->replay) {
        int state = (int)driver.cuCtxSynchronize();
        *code = driver_error_is_fault(state) ? state : *code;
    }
    if (!*code)
        batch_add(session, call);
    else
        session->used += session->user_ranges; /* a refused launch makes no automatic range */
}

static void returning(struct context *context, struct call *call, int *result) {
    const struct counters *counters = context->device->state;
    if (!counters->plan->replay)
        return;
    if (!*result && context_wait_idle(context, options.patience * SECOND))
        context_drain(context);
    echo_release(*result ? 1 : counters->plan->config.passes);
    if (call->faulted) /* without replay, the launch would have returned before the fault */
        *result = CUDA_SUCCESS;
}

/* Stopping waits for the whole GPU, so old figures wait for work that is not measured. */
static void catch_up(struct context *context) {
    if (context_wait_for_pending(context, 0) && other_work_ends(context, DRAIN_PATIENCE))
        context_drain(context);
}

/* Under --per-shape, measured launches and others alternate at first. The others have been run
 * alone before, in that very shape, so they can take a range that is thrown away. */
static bool is_repeat(const struct call *call) {
    const char *reason = call->launches->count ? call->launches->items->row.reason : NULL;
    return !call->is_graph && reason && strcmp(reason, "per_shape_limit") == 0;
}

static void pass_over(struct context *context, struct call *call) {
    struct counters *counters = held_by(context);
    if (!counters || !counters->session.running || contexts_capturing())
        return;
    struct session *session = &counters->session;
    if (session->user_ranges) {
        if (context_drain_is_due(context))
            catch_up(context);
        return;
    }
    call->carried = is_repeat(call) && !session->plan->replay &&
                    session->used < session->capacity &&
                    counters->carried++ < LAUNCHES_WORTH_A_PAUSE &&
                    !context_drain_is_due(context) && session_push(session) == CUPTI_SUCCESS;
    if (call->carried)
        return;
    counters->pauses += !is_repeat(call);
    context_drain(context);
}

static void drain(struct context *context) {
    struct counters *counters = held_by(context);
    size_t ranges = 0;
    if (!counters || !counters->session.running || context->fault) /* CUPTI drops the batch */
        return;
    struct session *session = &counters->session;
    if (session->user_ranges && !other_work_ends(context, options.patience * SECOND))
        return;
    CUptiResult result = session_stop(session, &ranges);
    if (result && has_faulted(context))
        return;
    if (result || !batch_fill_in(session, ranges, &context->pending)) {
        /* The first miscount may come from filling the session up; the second cannot. */
        counters->needs_user_ranges |= counters->cautious || ranges == session->used;
        counters->spoiled = counters->cautious = true;
    }
    session_clear(session);
}

static enum graph_rows graph_rows(struct context *context, const struct graph *graph) {
    const struct counters *counters = context->device->state;
    bool replay = counters && counters->plan && counters->plan->replay;
    return replay && graph->ordered && graph_enabled_nodes(graph) ? GRAPH_NODES_PLANNED
                                                                  : GRAPH_TOTAL;
}

/* A range must not be open during a capture, and a session must not change inside a graph launch.
 */
static void expect_graph(struct context *context, const struct graph *graph) {
    const char *reason;
    struct counters *counters = graph ? counters_of(context, &reason) : NULL;
    if (counters && !graph->peer) {
        counters->needs_user_ranges = true;
        counters->largest_graph = MAX(counters->largest_graph, graph->count);
        if (other_work_ends(context, options.patience * SECOND))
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

const struct instrument counters_instrument = {
    .launch_state_size = sizeof(struct place),
    .stall_cause = "the counter modes run measured kernels alone and wait for them",
    .subscribe = cupti_calls_subscribe,
    .graph_rows = graph_rows,
    .expect_graph = expect_graph,
    .expect_hold = context_drain,
    .before = before,
    .pass_over = pass_over,
    .after = after,
    .returning = returning,
    .drain = drain,
    .catch_up = catch_up,
    .release = release,
};
