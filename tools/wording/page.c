#include "tools/wording/page.h"

#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/analysis/wavefronts.h"
#include "tools/wording/kernel.h"
#include "tools/wording/line.h"

#define USUAL_NAME_WIDTH 64
#define LONGEST_NAME 160

const char *readable_name(const struct kernel *kernel) {
    const char *name = short_name(kernel->recorded->name, USUAL_NAME_WIDTH);
    return strstr(name, "...") ? short_name(kernel->recorded->name, LONGEST_NAME) : name;
}

static bool has_status(const struct kernel *kernel, enum status status) {
    for (int mode = 0; mode < MODE_COUNT; mode++)
        if (kernel->recorded->modes[mode].by_status[status])
            return true;
    return false;
}

static struct next_step step_after_fault(const struct recording *recording) {
    EACH_ITEM (stray, recording->strays)
        if (stray->faulted)
            return (struct next_step){.text = "Correct the access that faulted, and record again."};
    return (struct next_step){
        .text = "Find the line that faults, correct it, and record again. In a program built with "
                "nvcc -lineinfo, this gives the line:",
        .command = format("compute-sanitizer %s", recording->command)};
}

struct next_step kernel_next_step(const struct profile *profile, const struct kernel *kernel) {
    if (has_status(kernel, STATUS_FAULTED))
        return step_after_fault(profile->recording);
    if (kernel->traced)
        return (struct next_step){0};
    if (is_measured(kernel))
        return (struct next_step){.text =
                                      format("%sTo see which lanes hit which sectors, trace it:",
                                             kernel->counted ? "Counters give averages. " : ""),
                                  .command = trace_command(profile, kernel)};
    if (!launches_run(kernel->shown))
        return (struct next_step){
            .text = "It never ran. Correct what the findings name, and record again."};
    return (struct next_step){.text = "None of its launches was measured; the findings say why."};
}

struct next_step recording_next_step(const struct profile *profile) {
    const struct recording *recording = profile->recording;
    EACH_ITEM (kernel, profile->kernels)
        if (has_status(*kernel, STATUS_FAULTED))
            return step_after_fault(recording);
    if (!recording->measured || recording->has_mode[MODE_LANES])
        return (struct next_step){0};
    return (struct next_step){.text = "To trace it:",
                              .command = format("sectorlens advise -- %s", recording->command)};
}

const char *request_text(const struct site_row *site, const struct sample_row *sample) {
    const struct site_totals totals = warp_footprint(site, sample->address, sample->active);
    const char *cost = request_cost_text(site->space, (double)totals.cost, (double)totals.lines);
    if (excess_of(&totals) > 0)
        return format("%s, where %s would do", cost, count_text(totals.ideal));
    return cost;
}

const char *drawing_note(const struct site_row *site, const struct sample_row *sample) {
    const struct site_totals totals = warp_footprint(site, sample->address, sample->active);
    if (site->space == SPACE_GLOBAL && site->op == OP_ATOMIC &&
        totals.bytes < totals.lanes * site->width)
        return "Atomics on one address take turns, and each turn counts its sectors again.";
    if (site->space != SPACE_SHARED)
        return NULL;
    const bool as_drawn = totals.cost == wavefronts_of(site, sample).count;
    if (site->instruction == INSTRUCTION_BYPASS && !as_drawn)
        return "A copy that bypasses L1 pays for its routes from line to line, not for banks.";
    if (site->width <= BANK_BYTES)
        return NULL;
    return format("Lanes this wide are served %u at a time%s.", lanes_per_phase(site->width),
                  as_drawn ? "" : ", but rows whose lanes share addresses go as one");
}

const char *no_warp_text(const struct site_totals *after) {
    if (!after->requests)
        return "No request would be left here.";
    return "This fix is predicted in totals only, so there is no warp to draw.";
}

const char *lesser_accesses_text(int64_t count) {
    if (!count)
        return NULL;
    return format("This line has %s, with no more excess than those shown.",
                  counted(count, "more access"));
}

const char *chart_caption(const struct launch_sums *sums, size_t launches, size_t bars) {
    const char *text = "A bar is one launch.";
    if (launches > bars)
        text = format("A bar is the mean of %s%s in a row.", launches % bars ? "up to " : "",
                      counted((int64_t)howmany(launches, bars), "launch"));
    if (measured_launches(sums) == sums->launches)
        return text;
    return format("%s Measured: %s of %s.", text, count_text(measured_launches(sums)),
                  counted(sums->launches, "launch"));
}

const char *left_out_text(size_t count, const char *noun) {
    if (!count)
        return NULL;
    return format(
        "To keep this file small, it leaves out %s; -k KERNEL makes a page of one kernel.",
        counted((int64_t)count, format("more %s", noun)));
}
