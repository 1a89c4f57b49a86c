#include "tools/analysis/findings.h"

#include <string.h>

#define MAX_STRAYS 8
#define NEAR_WATCHDOG SECOND /* display drivers allow 2 s or more */

static struct finding *add(findings *list, enum finding_kind kind) {
    struct finding *finding = APPEND(*list);
    finding->kind = kind;
    return finding;
}

static void add_faults(findings *list, const struct recording *recording) {
    EACH_ITEM (event, recording->events)
        if (strcmp(event->kind, "fault") == 0)
            add(list, FINDING_FAULT)->event = event;
    for (size_t i = 0; i < MIN(recording->strays.count, MAX_STRAYS); i++)
        add(list, FINDING_STRAY)->stray = &recording->strays.items[i];
    if (recording->strays.count > MAX_STRAYS)
        add(list, FINDING_MORE_STRAYS)->count = (int64_t)recording->strays.count - MAX_STRAYS;
}

static void add_other_events(findings *list, const struct recording *recording) {
    EACH_ITEM (event, recording->events) {
        if (strcmp(event->kind, "failed_call") == 0)
            add(list, FINDING_FAILED_CALL)->event = event;
        else if (strcmp(event->kind, "exit_in_flight") == 0 && event->kernel)
            add(list, FINDING_EXIT_IN_FLIGHT)->event = event;
        else if (strcmp(event->kind, "warning") == 0)
            add(list, FINDING_WARNING)->event = event;
    }
}

static void add_outcomes(findings *list, const struct recording *recording, enum status status) {
    EACH_ITEM (outcome, recording->outcomes)
        if ((*outcome)->status == status)
            add(list, FINDING_OUTCOME)->outcome = *outcome;
}

static void add_runs(findings *list, const struct recording *recording) {
    struct finding unfinished = {.kind = FINDING_UNFINISHED};
    int64_t unwritten = 0;
    EACH_ITEM (run, recording->runs) {
        if (!run->finished && !unfinished.count++)
            unfinished.run = run;
        unwritten += run->unwritten;
    }
    if (unfinished.count)
        *APPEND(*list) = unfinished;
    if (unwritten)
        add(list, FINDING_UNWRITTEN)->count = unwritten;
}

static void add_joins(findings *list, const struct profile *profile, enum agreement agreement,
                      enum finding_kind kind) {
    struct finding finding = {.kind = kind};
    EACH_ITEM (kernel, profile->kernels) {
        finding.agreeing += (*kernel)->agreement == AGREE;
        if ((*kernel)->agreement == agreement && !finding.count++)
            finding.kernel = (*kernel)->recorded;
    }
    if (finding.count)
        *APPEND(*list) = finding;
}

/* Where another mode counted a kernel's launches, nothing is missing. */
static void add_only_timed(findings *list, const struct profile *profile) {
    int64_t joint = 0;
    int64_t uncounted = 0;
    EACH_ITEM (kernel, profile->kernels) {
        const struct launch_sums *fast = &(*kernel)->recorded->modes[MODE_FAST];
        if ((*kernel)->counted && (*kernel)->counted != fast)
            continue;
        joint += MIN(fast->joint, fast->only_timed);
        uncounted += MAX(fast->only_timed - fast->joint, 0);
    }
    if (uncounted)
        add(list, FINDING_UNCOUNTED)->count = uncounted;
    if (joint)
        add(list, FINDING_JOINT)->count = joint;
}

findings findings_of(const struct profile *profile) {
    const struct recording *recording = profile->recording;
    findings list = {0};
    add_faults(&list, recording);
    add_outcomes(&list, recording, STATUS_REJECTED);
    add_other_events(&list, recording);
    if (recording->slowest_watched_ns >= NEAR_WATCHDOG)
        add(&list, FINDING_WATCHDOG)->kernel = recording->slowest_watched;
    add_runs(&list, recording);
    add_outcomes(&list, recording, STATUS_LOST);
    add_joins(&list, profile, DIFFERENT_LAUNCHES, FINDING_DIFFERENT_LAUNCHES);
    add_joins(&list, profile, DISAGREE, FINDING_SECTORS_DIFFER);
    add_only_timed(&list, profile);
    add_outcomes(&list, recording, STATUS_SKIPPED);
    if (!recording->launches)
        add(&list, FINDING_EMPTY);
    else
        EACH_ITEM (name, recording->unmatched)
            add(&list, FINDING_UNMATCHED)->name = *name;
    return list;
}

static bool was_asked_for(const struct outcome *outcome) {
    static const char *const chosen[] = {"kernel_filter", "nvtx_filter",  "profiler_stopped",
                                         "launch_skip",   "launch_count", "per_shape_limit",
                                         "peer_kernel"};
    struct slice reason = trimmed(outcome->reason, strlen(outcome->reason));
    return outcome->status == STATUS_SKIPPED && find_word(reason, chosen, COUNT_OF(chosen)) >= 0;
}

bool leaves_a_gap(const struct finding *finding) {
    if (finding->kind == FINDING_OUTCOME)
        return !was_asked_for(finding->outcome);
    return finding->kind == FINDING_FAULT || finding->kind == FINDING_UNFINISHED ||
           finding->kind == FINDING_UNWRITTEN || finding->kind == FINDING_UNMATCHED ||
           finding->kind == FINDING_EMPTY;
}

bool bears_on_advice(const struct finding *finding) {
    if (finding->kind == FINDING_OUTCOME)
        return !was_asked_for(finding->outcome);
    return finding->kind != FINDING_SECTORS_DIFFER && finding->kind != FINDING_EXIT_IN_FLIGHT &&
           finding->kind != FINDING_JOINT && finding->kind != FINDING_UNCOUNTED;
}
