#include "tools/wording/findings.h"

#include <inttypes.h>
#include <string.h>

#include "tools/wording/names.h"
#include "tools/wording/numbers.h"
#include "tools/wording/reasons.h"
#include "tools/wording/transfers.h"

#define NAME_WIDTH 60

/* Empty where the recording has just one run. */
static const char *run_text(const struct recording *recording, int64_t run_id) {
    EACH_ITEM (run, recording->runs)
        if (run->id == run_id && recording->runs.count > 1)
            return format(" of process %" PRId64 " (%s)", run->pid, mode_names[run->mode]);
    return "";
}

static const char *launch_text(const struct recording *recording, int64_t id, const char *kernel) {
    return format("launch %" PRId64 "%s, %s,", id % IDS_PER_RUN,
                  run_text(recording, id / IDS_PER_RUN), short_name(kernel, NAME_WIDTH));
}

static const char *fault_text(const struct recording *recording, const struct event *fault) {
    const char *meaning = meaning_of(fault->reason);
    const char *text =
        format("A kernel%s faulted with %s", run_text(recording, fault->run_id), fault->code);
    if (fault->kernel)
        text = format("The kernel of %s faulted on %s (%s)",
                      launch_text(recording, fault->launch_id, fault->kernel),
                      meaning ? meaning : "a fault", fault->code);
    if (fault->detail)
        text = format("%s; %s", text, fault->detail);
    if (!recording->has_mode[MODE_LANES] && fault->code && strstr(fault->code, "_ADDRESS"))
        return format(
            "%s. Record with --mode lanes to get the source line, the thread and the address.",
            text);
    return format("%s.", text);
}

static const char *failed_call_text(const struct event *event) {
    const char *times = event->times > 1 ? format(" %s times", count_text(event->times)) : "";
    const char *detail = event->detail ? format(" (%s)", event->detail) : "";
    return format("%s failed%s with %s%s. The program may have ignored it.", event->call, times,
                  event->code, detail);
}

static const char *triple_text(const uint32_t triple[3]) {
    return format("(%u, %u, %u)", triple[0], triple[1], triple[2]);
}

static const char *memory_text(const struct stray *stray) {
    const char *name = "a device variable";
    if (stray->site.space == SPACE_SHARED)
        name = "the block's shared memory";
    else if (stray->allocation < FIRST_INTERNAL_ALLOCATION)
        name = format("allocation %" PRId64, stray->allocation);
    return stray->size == UNKNOWN ? name : format("%s (%s)", name, counted(stray->size, "byte"));
}

static const char *whereabouts(const struct stray *stray) {
    uint32_t width = stray->site.width;
    bool placed = stray->site.space == SPACE_SHARED || stray->allocation != UNKNOWN;
    if (stray->problem == ACCESS_MISALIGNED && !placed)
        return format("which is misaligned: not a multiple of %u", width);
    if (stray->problem == ACCESS_MISALIGNED)
        return format("which is misaligned: offset %" PRId64 " in %s is not a multiple of %u",
                      stray->offset, memory_text(stray), width);
    if (!placed)
        return "outside every allocation";
    if (stray->offset <= -(int64_t)width)
        return format("%s before the start of %s", counted(-stray->offset, "byte"),
                      memory_text(stray));
    if (stray->offset < stray->size)
        return format("across an end of %s", memory_text(stray));
    return format("%s past the end of %s", counted(stray->offset - stray->size, "byte"),
                  memory_text(stray));
}

static const char *why_no_fault(const struct stray *stray) {
    if (stray->faulted || stray->problem == ACCESS_MISALIGNED)
        return "";
    if (stray->site.space == SPACE_SHARED)
        return " It did not fault, because shared memory is handed out in larger units.";
    return " It did not fault, because that page happens to be mapped.";
}

static const char *stray_text(const struct recording *recording, const struct stray *stray) {
    const struct site_row *site = &stray->site;
    /* A shared address is an offset, which `whereabouts` gives in better words. */
    const char *address = site->space == SPACE_SHARED ? "" : format(" at %s", stray->address);
    return format("In %s thread %s of block %s made a %s%s, %s.%s It is at %s%s",
                  launch_text(recording, stray->launch_id, stray->kernel),
                  triple_text(stray->thread), triple_text(stray->block), site_kind(site), address,
                  whereabouts(stray), why_no_fault(stray), site_place(site),
                  site->source ? format(": %s", site->source) : ".");
}

static const char *rejection_text(const struct outcome *outcome) {
    const struct kernel_shape *kernel = outcome->kernel;
    const char *meaning = meaning_of(outcome->reason);
    const char *what = format("%s of %s", counted(outcome->launches, "launch"),
                              short_name(kernel->name, NAME_WIDTH));
    if (!kernel->is_graph)
        what = format("%s (grid %s, block %s)", what, size_text(kernel->shape.grid),
                      size_text(kernel->shape.block));
    if (meaning)
        return format("%s never ran, because %s. %s", what, outcome->detail, meaning);
    return format("%s never ran, because the driver answered %s.", what, outcome->detail);
}

static const char *outcome_text(const struct outcome *outcome) {
    const char *meaning = meaning_of(outcome->reason);
    const char *fate =
        format("%s %s", outcome->launches == 1 ? "was" : "were", status_names[outcome->status]);
    if (outcome->status == STATUS_REJECTED && strcmp(outcome->reason, "after_fault") != 0)
        return rejection_text(outcome);
    if (outcome->status == STATUS_REJECTED)
        fate = "never ran";
    const char *text =
        format("%s %s (%s)", counted(outcome->launches, "launch"), fate, outcome->reason);
    if (meaning)
        text = format("%s: %s", text, meaning);
    if (outcome->status == STATUS_LOST && outcome->detail)
        text = format("%s (in the first, %s)", text, outcome->detail);
    return format("%s.", text);
}

static bool ended_cleanly(const struct recording *recording) {
    EACH_ITEM (run, recording->runs)
        if (!run->finished)
            return false;
    return true;
}

static const char *unmatched_text(const struct recording *recording, const char *name) {
    if (recording->selection->filter.demangled)
        return format("No kernel's demangled name matches -k %s. A part of it needs regex:.", name);
    if (recording->matches_demangled)
        return format("No kernel's base name matches -k %s, but a whole name does: add "
                      "--kernel-name-base demangled.",
                      name);
    return format(
        "No kernel's base name matches -k %s. `sectorlens report` without -k lists the kernels.",
        name);
}

static const char *why_empty(const struct recording *recording) {
    if (!recording->runs.count)
        return "Nothing was recorded, because the program never started CUDA. If it should have, "
               "`sectorlens doctor` checks the GPU and the driver.";
    if (recording->unwanted && recording->selection->filter.excluded)
        return "No kernel is left: --exclude-kernel takes out all that were selected.";
    if (recording->unwanted)
        return unmatched_text(recording, recording->selection->filter.name);
    if (!ended_cleanly(recording))
        return "The recording has no launches: the program ended before any that it made were "
               "written.";
    return "The recording has no launches: the program started CUDA, but was not seen to launch a "
           "kernel.";
}

static const char *example_text(const struct finding *finding) {
    if (finding->count == 1)
        return short_name(finding->kernel->name, NAME_WIDTH);
    return format("%s, such as %s,", counted(finding->count, "kernel shape"),
                  short_name(finding->kernel->name, NAME_WIDTH));
}

static const char *text_of(const struct recording *recording, const struct finding *finding) {
    const struct event *event = finding->event;
    switch (finding->kind) {
    case FINDING_FAULT:
        return fault_text(recording, event);
    case FINDING_STRAY:
        return stray_text(recording, finding->stray);
    case FINDING_MORE_STRAYS:
        return format("The view bad_access_summary lists %s with bad accesses.",
                      counted(finding->count, "more line"));
    case FINDING_OUTCOME:
        return outcome_text(finding->outcome);
    case FINDING_FAILED_CALL:
        return failed_call_text(event);
    case FINDING_EXIT_IN_FLIGHT:
        return format(
            "The program exited with a kernel in flight: it never waited for %s so that "
            "kernel's results and errors can go unseen. Call cudaDeviceSynchronize before exiting.",
            launch_text(recording, event->launch_id, event->kernel));
    case FINDING_WARNING:
        return format("While recording: %s.", event->detail);
    case FINDING_WATCHDOG:
        return format(
            "A launch of %s took %s on a GPU with a display watchdog, which ends kernels "
            "after a few seconds. The limit is on time, not on instructions: split the work "
            "into shorter launches.",
            short_name(finding->kernel->name, NAME_WIDTH),
            duration_text((double)recording->slowest_watched_ns));
    case FINDING_UNFINISHED:
        return format(
            "Process %" PRId64 "%s did not end cleanly: it faulted, crashed, was killed or "
            "is still running. Its last launches may be missing.",
            finding->run->pid,
            finding->count > 1 ? format(" (and %" PRId64 " more)", finding->count - 1) : "");
    case FINDING_UNWRITTEN:
        return format("%s could not be written, because the database was locked or the disk full.",
                      counted(finding->count, "launch"));
    case FINDING_DIFFERENT_LAUNCHES:
        return format("The runs launched different things: %s had other numbers of launches, and "
                      "%s not joined.",
                      example_text(finding), finding->count == 1 ? "is" : "are");
    case FINDING_SECTORS_DIFFER:
        return format("Traced and counted sectors differ for %s and agree for %s.",
                      example_text(finding),
                      finding->agreeing ? counted(finding->agreeing, "other") : "no other");
    case FINDING_JOINT:
        return joint_text(recording, finding->count);
    case FINDING_UNCOUNTED:
        return format("%s %s only a duration, for want of the GPU's counters.",
                      counted(finding->count, "launch"), finding->count == 1 ? "has" : "have");
    case FINDING_UNMATCHED:
        return unmatched_text(recording, finding->name);
    case FINDING_EMPTY:
        break;
    }
    return why_empty(recording);
}

struct worded_finding word_finding(const struct recording *recording,
                                   const struct finding *finding) {
    static const char *const kinds[] = {[FINDING_FAULT] = "fault",
                                        [FINDING_STRAY] = "out_of_bounds",
                                        [FINDING_MORE_STRAYS] = "out_of_bounds",
                                        [FINDING_FAILED_CALL] = "failed_call",
                                        [FINDING_EXIT_IN_FLIGHT] = "exit_in_flight",
                                        [FINDING_WARNING] = "warning",
                                        [FINDING_WATCHDOG] = "watchdog",
                                        [FINDING_UNFINISHED] = "unfinished",
                                        [FINDING_UNWRITTEN] = "unwritten",
                                        [FINDING_DIFFERENT_LAUNCHES] = "different_launches",
                                        [FINDING_SECTORS_DIFFER] = "sectors_differ",
                                        [FINDING_JOINT] = "joint",
                                        [FINDING_UNCOUNTED] = "uncounted",
                                        [FINDING_UNMATCHED] = "unmatched",
                                        [FINDING_EMPTY] = "empty"};
    struct worded_finding words = {.kind = kinds[finding->kind],
                                   .text = text_of(recording, finding),
                                   .launch_id = UNKNOWN,
                                   .launches = UNKNOWN};
    switch (finding->kind) {
    case FINDING_OUTCOME:
        words.kind = status_names[finding->outcome->status];
        words.reason = finding->outcome->reason;
        words.launch_id = finding->outcome->first_launch;
        words.launches = finding->outcome->launches;
        break;
    case FINDING_FAULT:
        words.reason = finding->event->reason;
        words.launch_id = finding->event->launch_id;
        break;
    case FINDING_EXIT_IN_FLIGHT:
        words.launch_id = finding->event->launch_id;
        break;
    case FINDING_STRAY:
        if (finding->stray->problem == ACCESS_MISALIGNED)
            words.kind = "misaligned";
        words.launch_id = finding->stray->launch_id;
        break;
    case FINDING_FAILED_CALL:
    case FINDING_WARNING:
        words.reason = finding->event->code;
        break;
    case FINDING_UNWRITTEN:
    case FINDING_JOINT:
    case FINDING_UNCOUNTED:
    case FINDING_EMPTY:
        words.launches = finding->count;
        break;
    default:
        break;
    }
    return words;
}
