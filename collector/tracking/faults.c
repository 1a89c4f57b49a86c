#include "collector/tracking/faults.h"

#include <inttypes.h>
#include <stdio.h>

#include "collector/journal.h"
#include "collector/tracking/stalls.h"

#define FLUSH_PATIENCE (2 * SECOND)

static atomic_bool any_fault;

bool faults_seen(void) {
    return any_fault;
}

static const char *fault_reason(int code) {
    switch (code) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
        return "illegal_address";
    case CUDA_ERROR_MISALIGNED_ADDRESS:
        return "misaligned_address";
    case CUDA_ERROR_ASSERT:
        return "assertion";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
        return "watchdog";
    case CUDA_ERROR_LAUNCH_FAILED:
        return "trap";
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
        return "illegal_instruction";
    default:
        return "device_fault";
    }
}

/* Among the launches that never ended: one that was seen to stray, else the earliest. Of a graph's
 * nodes, the last one that was seen to run. */
static struct launch *find_culprit(struct context *context) {
    struct launch *culprit = NULL;
    for (size_t i = 0; i < context->pending.count; i++) {
        struct launch *launch = &context->pending.items[i];
        const struct trace_rows *trace = launch->row.trace;
        if (context_reached(context, launch->marker))
            continue;
        if (trace && trace->stray_count)
            return launch;
        if (!culprit || (launch->marker == culprit->marker && launch->seen_running))
            culprit = launch;
    }
    return culprit;
}

static void blame(struct launch *launch, int code) {
    launch->row.status = STATUS_FAULTED;
    launch->row.reason = fault_reason(code);
}

/* Says why the launch that is blamed may be the wrong one; leaves `doubt` empty if it is sure. */
static void describe_doubt(const struct context *context, const struct launch *culprit, char *doubt,
                           size_t size) {
    size_t others = 0;
    for (size_t i = 0; culprit && i < context->pending.count; i++) {
        const struct launch *other = &context->pending.items[i];
        others +=
            other->row.stream != culprit->row.stream && !context_reached(context, other->marker);
    }
    if (!culprit && context->unwatched)
        snprintf(doubt, size,
                 "it is among the last %" PRId64
                 " launches that were not measured, up to launch %" PRId64,
                 context->unwatched, context->last_unwatched.row.seq);
    else if (others && !(culprit->row.trace && culprit->row.trace->stray_count))
        snprintf(doubt, size, "%zu launches on other streams had not ended either", others);
}

void context_fault(struct context *context, int code, const char *call) {
    if (context->fault)
        return;
    context->fault = code;
    any_fault = true;
    stalls_forget(context);
    instrument->drain(context);
    struct launch *culprit = find_culprit(context);
    if (culprit && !context_reached(context, culprit->start_marker))
        culprit = NULL;
    if (!culprit && context->unwatched == 1)
        culprit = &context->last_unwatched;

    char name[64];
    char doubt[160] = "";
    driver_error_name(code, name, sizeof name);
    describe_doubt(context, culprit, doubt, sizeof doubt);
    journal_event("fault", culprit ? culprit->row.seq : 0, call, name, *doubt ? doubt : NULL);
    if (culprit)
        blame(culprit, code);
    if (culprit == &context->last_unwatched)
        launch_post(culprit);
    for (size_t i = 0; i < context->pending.count; i++) {
        struct launch *launch = &context->pending.items[i];
        if (launch != culprit && !context_reached(context, launch->marker)) {
            launch->row.status = STATUS_LOST;
            launch->row.reason = "after_fault";
        }
    }
    context_settle(context, "dropped_by_fault");
    journal_flush(FLUSH_PATIENCE);
}
