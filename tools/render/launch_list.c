/* `report --launches`: a run's launches, with the figures that its mode has. */
#include <inttypes.h>

#include "tools/analysis/figures.h"
#include "tools/render/terminal.h"
#include "tools/render/text.h"
#include "tools/wording/kernel.h"

#define NAME_WIDTH 26
#define FAST_NAME_WIDTH 22
#define BLOCK_WIDTH 10

static const int widths[] = {-7, NAME_WIDTH, BLOCK_WIDTH, -9, -13, -7, -13, -7};
static const int fast_widths[] = {-7, FAST_NAME_WIDTH, BLOCK_WIDTH, -8, -11, -12, -11, -11};

static const char *block_text(const struct listed_launch *launch) {
    return launch->is_graph ? "-" : text_clipped(size_text(launch->block), BLOCK_WIDTH);
}

static const char *outcome_text(const struct listed_launch *launch) {
    return format("%s: %s", launch->status, launch->reason);
}

static void print_launch(void *out, const struct listed_launch *launch) {
    static const int unmeasured[] = {-7, NAME_WIDTH, BLOCK_WIDTH, 0};
    const char *source = launch->estimated ? "estimated" : NULL;
    const char *seq = format("%" PRId64, launch->seq);
    const char *name = short_name(launch->kernel, NAME_WIDTH);
    if (launch->reason) {
        TEXT_ROW(out, unmeasured, seq, name, block_text(launch), outcome_text(launch));
        return;
    }
    TEXT_ROW(out, widths, seq, name, block_text(launch),
             marked_duration(ratio(launch->duration_ns, 1), launch->inflated),
             count_text(launch->sectors[OP_LOAD]),
             marked_estimate(
                 source, sectors_per_request(launch->sectors[OP_LOAD], launch->requests[OP_LOAD])),
             count_text(launch->sectors[OP_STORE]),
             marked_estimate(source, sectors_per_request(launch->sectors[OP_STORE],
                                                         launch->requests[OP_STORE])));
}

/* NULL if it has counts. */
static const char *why_no_counts(const struct listed_launch *launch) {
    if (launch->reason)
        return outcome_text(launch);
    if (launch->joint != UNKNOWN)
        return format("in joint traffic %" PRId64, launch->joint);
    if (launch->sectors[OP_LOAD] == UNKNOWN && launch->l2_sectors == UNKNOWN &&
        launch->dram_sectors == UNKNOWN)
        return "no counters";
    return NULL;
}

static void print_fast_launch(void *out, const struct listed_launch *launch) {
    static const int uncounted[] = {-7, FAST_NAME_WIDTH, BLOCK_WIDTH, -8, 0, 0};
    const char *seq = format("%" PRId64, launch->seq);
    const char *name = short_name(launch->kernel, FAST_NAME_WIDTH);
    const char *time = duration_text(ratio(launch->duration_ns, 1));
    const char *why = why_no_counts(launch);
    const int64_t stores = launch->sectors[OP_STORE];
    if (why)
        TEXT_ROW(out, uncounted, seq, name, block_text(launch), time, "  ", why);
    else
        TEXT_ROW(out, fast_widths, seq, name, block_text(launch), time,
                 count_text(launch->sectors[OP_LOAD]),
                 count_text(stores == UNKNOWN ? launch->other_sectors : stores),
                 count_text(launch->l2_sectors), count_text(launch->dram_sectors));
}

static bool counts_stores(const struct recording *recording) {
    EACH_ITEM (kernel, recording->kernels)
        if ((*kernel)->modes[MODE_FAST].known[STORE_SECTORS])
            return true;
    return false;
}

launch_printer *print_launch_heading(FILE *out, const struct recording *recording,
                                     const struct run *run) {
    static const char *const notes[MODE_COUNT] = {
        [MODE_COUNTERS] = " (~ marks estimated requests)", [MODE_FAST] = " (counts are sectors)"};
    fputc('\n', out);
    text_heading(out, format("Process %" PRId64 ", %s mode%s", run->pid, mode_names[run->mode],
                             notes[run->mode] ? notes[run->mode] : ""));
    if (run->mode == MODE_FAST) {
        TEXT_ROW(out, fast_widths, "seq", "kernel", "block", "time", "L1 loads",
                 counts_stores(recording) ? "L1 stores" : "other L1", "L2", "DRAM");
        return print_fast_launch;
    }
    TEXT_ROW(out, widths, "seq", "kernel", "block", "time", "load sectors", "/req", "store sectors",
             "/req");
    return print_launch;
}
