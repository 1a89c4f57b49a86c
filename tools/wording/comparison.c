#include "tools/wording/comparison.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/analysis/totals.h"
#include "tools/wording/findings.h"
#include "tools/wording/kernel.h"
#include "tools/wording/time.h"
#include "tools/wording/transfers.h"

const char *const change_names[CHANGE_COUNT] = {"worse",    "better", "same",
                                                "unjudged", "added",  "removed"};

const char *step_text(const char *old, const char *new) {
    return strcmp(old, new) == 0 ? old : format("%s -> %s", old, new);
}

static const char *value_text(const struct kernel *kernel, enum measure measure) {
    double value = measure_of(kernel, measure);
    return measure <= MEASURE_LOCAL_EFFICIENCY ? percent_text(value) : ratio_text(value);
}

static const char *const measure_names[MEASURE_COUNT] = {
    [MEASURE_GLOBAL_EFFICIENCY] = "efficiency",
    [MEASURE_SHARED_EFFICIENCY] = "shared efficiency",
    [MEASURE_LOCAL_EFFICIENCY] = "local efficiency",
    [MEASURE_SECTORS_PER_REQUEST] = "sectors per request",
    [MEASURE_GLOBAL_SECTORS] = "L1 sectors a launch",
    [MEASURE_SHARED_WAVEFRONTS] = "shared wavefronts a launch",
    [MEASURE_LOCAL_SECTORS] = "local sectors a launch",
    [MEASURE_ATOMICS] = "global atomics a launch",
    [MEASURE_ATOMIC_SECTORS] = "atomics' sectors a launch",
    [MEASURE_L2_SURPLUS] = "L2 sectors beyond global loads and stores",
    [MEASURE_ALL_SECTORS] = "L1 sectors of all kinds a launch",
    [MEASURE_LOAD_SECTORS] = "L1 load sectors a launch",
    [MEASURE_OTHER_SECTORS] = "other L1 sectors a launch",
    [MEASURE_LAUNCHES] = "launches"};

const char *measure_text(const struct kernel *old, const struct kernel *new, enum measure measure) {
    return format("%s %s", measure_names[measure],
                  step_text(value_text(old, measure), value_text(new, measure)));
}

const char *why_text(const struct kernel_pair *pair, const struct judgement *judgement) {
    enum measure measure = judgement->measure;
    if (judgement->change > CHANGE_SAME)
        return NULL;
    return format("%s %s -> %s", measure_names[measure], value_text(pair->old, measure),
                  value_text(pair->new, measure));
}

const char *time_step_text(double old_ns, double new_ns, bool differs) {
    const char *text = step_text(duration_text(old_ns), duration_text(new_ns));
    if (!differs || !(old_ns > 0 && new_ns > 0))
        return text;
    if (new_ns < old_ns)
        return format("%s (%sx faster)", text, ratio_text(old_ns / new_ns));
    return format("%s (%sx slower)", text, ratio_text(new_ns / old_ns));
}

static void add_total(labelled_list *rows, const char *label, double old, double new) {
    if (old > 0 || new > 0)
        add_row(rows, label, step_text(ratio_text(old), ratio_text(new)));
}

static const char *transfer_step_text(const struct comparison *comparison,
                                      const struct transfer_sums *like) {
    const struct recording *const sides[] = {comparison->old->recording,
                                             comparison->new->recording};
    const char *steps[TRANSFER_CELLS];
    struct transfer_row rows[2];
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        const struct transfer_sums sums = transfers_like(sides[side], like);
        rows[side] = (struct transfer_row){{"-", "-", "-", "-", "-"}};
        if (sides[side]->has_transfers)
            rows[side] = transfer_row(&sums);
    }
    for (enum transfer_cell cell = TRANSFER_COUNT; cell < TRANSFER_CELLS; cell++)
        steps[cell] = step_text(rows[0].cells[cell], rows[1].cells[cell]);
    return format("%s; count %s; %s; %s GB/s", steps[TRANSFER_TIME], steps[TRANSFER_COUNT],
                  steps[TRANSFER_BYTES], steps[TRANSFER_RATE]);
}

/* The kernels' time stands before these, and the busy time is that of all together. */
static void add_transfers(labelled_list *rows, const struct comparison *comparison) {
    const struct profile *old = comparison->old;
    const struct profile *new = comparison->new;
    const size_t before = rows->count;
    EACH_ITEM (sums, old->recording->transfers)
        add_row(rows, transfer_name(sums), transfer_step_text(comparison, sums));
    EACH_ITEM (sums, new->recording->transfers)
        if (!transfers_like(old->recording, sums).count)
            add_row(rows, transfer_name(sums), transfer_step_text(comparison, sums));
    if (rows->count > before || overlaps(old) || overlaps(new))
        add_row(rows, "GPU busy, in all", time_step_text(old->busy_ns, new->busy_ns, false));
}

labelled_list comparison_totals(const struct comparison *comparison) {
    static const char *const labels[MEASURE_COUNT] = {[MEASURE_GLOBAL_SECTORS] = "L1 sectors",
                                                      [MEASURE_SHARED_WAVEFRONTS] =
                                                          "Shared wavefronts",
                                                      [MEASURE_LOCAL_SECTORS] = "Local sectors",
                                                      [MEASURE_ATOMICS] = "Global atomics"};
    const struct program_totals *old = &comparison->old_totals;
    const struct program_totals *new = &comparison->new_totals;
    labelled_list rows = {0};
    bool differs = false;
    bool one_sided = false;
    EACH_ITEM (pair, comparison->pairs) {
        differs |= has_changed(pair);
        one_sided |= is_one_sided(pair);
    }
    if (old->time_ns > 0 || new->time_ns > 0)
        add_row(&rows, "GPU time",
                time_step_text(old->time_ns, new->time_ns, differs && !one_sided));
    add_transfers(&rows, comparison);
    add_total(&rows, "Launches", old->launches, new->launches);
    if (isnan(old->traffic[MEASURE_GLOBAL_SECTORS] + new->traffic[MEASURE_GLOBAL_SECTORS]) &&
        !isnan(fmax(old->other_sectors, new->other_sectors))) {
        add_total(&rows, "L1 load sectors", old->load_sectors, new->load_sectors);
        add_total(&rows, "Other L1 sectors", old->other_sectors, new->other_sectors);
    }
    for (enum measure measure = MEASURE_GLOBAL_SECTORS; measure <= MEASURE_ATOMICS; measure++)
        add_total(&rows, labels[measure], old->traffic[measure], new->traffic[measure]);
    add_total(&rows, "DRAM sectors", old->dram_sectors, new->dram_sectors);
    return rows;
}

/* A kernel whose traffic is the same, or unknown, goes by its time. */
const char *pair_label(const struct kernel_pair *pair) {
    if ((pair->whole.change != CHANGE_SAME && !is_only_timed(pair)) || pair->time >= CHANGE_SAME)
        return change_names[pair->whole.change];
    return pair->time == CHANGE_WORSE ? "slower" : "faster";
}

/* The usual figures always stand; the others where they changed or decided. */
static bool is_worth_showing(const struct kernel_pair *pair, const struct kernel *old,
                             const struct kernel *new, enum measure measure) {
    bool known = !isnan(measure_of(old, measure)) || !isnan(measure_of(new, measure));
    if (measure == MEASURE_GLOBAL_SECTORS || measure == MEASURE_GLOBAL_EFFICIENCY)
        return known;
    if (measure == MEASURE_LOAD_SECTORS || measure == MEASURE_OTHER_SECTORS)
        return known && isnan(sectors_per_launch(old) + sectors_per_launch(new)) &&
               !isnan(fmax(measure_of(old, MEASURE_OTHER_SECTORS),
                           measure_of(new, MEASURE_OTHER_SECTORS)));
    if (pair->whole.change < CHANGE_SAME &&
        (pair->whole.measure == measure || pair->work.measure == measure))
        return true;
    if (measure == MEASURE_SECTORS_PER_REQUEST || measure == MEASURE_L2_SURPLUS)
        return false;
    return trend(measure_of(old, measure), measure_of(new, measure), 0) < CHANGE_SAME;
}

const char *pair_text(const struct kernel_pair *pair) {
    static const enum measure order[] = {MEASURE_LAUNCHES,
                                         MEASURE_GLOBAL_SECTORS,
                                         MEASURE_LOAD_SECTORS,
                                         MEASURE_OTHER_SECTORS,
                                         MEASURE_SECTORS_PER_REQUEST,
                                         MEASURE_GLOBAL_EFFICIENCY,
                                         MEASURE_SHARED_WAVEFRONTS,
                                         MEASURE_SHARED_EFFICIENCY,
                                         MEASURE_LOCAL_SECTORS,
                                         MEASURE_LOCAL_EFFICIENCY,
                                         MEASURE_ATOMICS,
                                         MEASURE_ATOMIC_SECTORS,
                                         MEASURE_L2_SURPLUS};
    const struct kernel *old = oldest_of(pair);
    const struct kernel *new = newest_of(pair);
    struct sentences parts = {0};
    assert(old); /* a pair has at least one side */
    if (old->timed || new->timed)
        SAY(&parts, "median time %s",
            time_step_text(old->durations.median, new->durations.median,
                           pair->time < CHANGE_SAME && !pair->batched));
    if (old->timed && new->timed && launches_run(old->timed) != launches_run(new->timed))
        SAY(&parts, "in all %s", time_step_text(old->time_ns, new->time_ns, true));
    if (old == new)
        *APPEND(parts) = counted(launches_run(new->shown), "launch");
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (is_worth_showing(pair, old, new, order[i]))
            *APPEND(parts) = measure_text(old, new, order[i]);
    return parts.count ? joined(&parts, "; ", "; ") : "not measured";
}

const char *outcome_of_fix_text(const struct kernel_pair *pair) {
    struct sentences kinds = {0};
    if (!may_be_fixed(pair))
        return NULL;
    const struct kernel_time *time = pair->old->time;
    EACH_ITEM (gain, time->gains) {
        const bool counts =
            time->together.pays ? gain->chosen && gain->prediction.pays : !kinds.count;
        if (counts && (!kinds.count || strcmp(kinds.items[kinds.count - 1], gain_kind(gain)) != 0))
            *APPEND(kinds) = gain_kind(gain);
    }
    if (!kinds.count || isnan(time->together.speedup))
        return NULL;
    const char *predicted = factor_text(time->together.speedup);
    if (time->together.is_range && time->together.most > PAYING_SPEEDUP * time->together.least)
        predicted = format("%s (%s to %s)", predicted, factor_text(time->together.least),
                           factor_text(time->together.most));
    return format("speed-up %s measured, %s %spredicted for %s",
                  factor_text(measured_speedup(pair)), predicted,
                  time->together.is_rough ? "roughly " : "", joined(&kinds, ", ", " and "));
}

/* "192 -> 96 sectors". */
static const char *line_costs_text(const struct source_line *old, const struct source_line *new) {
    const char *before = ratio_text(line_cost_per_launch(old));
    const char *after = amount_text(line_cost_per_launch(new), cost_unit(new->row->space));
    return strcmp(before, ratio_text(line_cost_per_launch(new))) == 0 ? after
                                                                      : step_text(before, after);
}

static const char *line_efficiency_text(const struct source_line *line) {
    return percent_text(ratio(line->totals.ideal, line->totals.cost));
}

const char *line_pair_text(const struct line_pair *pair) {
    const struct source_line *old = pair->old ? pair->old : pair->new;
    const struct source_line *new = pair->new ? pair->new : old;
    assert(old);
    return format("%s %s: %s a launch, efficiency %s",
                  step_text(site_place(old->row), site_place(new->row)), site_kind(new->row),
                  line_costs_text(old, new),
                  step_text(line_efficiency_text(old), line_efficiency_text(new)));
}

/* NULL where both were recorded on the same kind of GPU. */
static const char *other_gpu_text(const struct comparison *comparison) {
    if (!comparison->old_gpu)
        return NULL;
    return format("The GPUs differ (%s -> %s), so times and L2 and DRAM figures do not compare.",
                  comparison->old_gpu, comparison->new_gpu);
}

static void add_gaps(struct sentences *warnings, const char *side, const struct profile *profile) {
    const findings found = findings_of(profile);
    EACH_ITEM (finding, found)
        if (leaves_a_gap(finding))
            SAY(warnings, "%s: %s", side, word_finding(profile->recording, finding).text);
}

struct sentences comparison_warnings(const struct comparison *comparison) {
    struct sentences warnings = {0};
    int64_t one_sided = 0;
    bool timed_apart = false;
    EACH_ITEM (pair, comparison->pairs) {
        one_sided += is_one_sided(pair);
        timed_apart |=
            pair->time != CHANGE_UNJUDGED && is_timed_fast(pair->old) != is_timed_fast(pair->new);
    }
    if (other_gpu_text(comparison))
        *APPEND(warnings) = other_gpu_text(comparison);
    if (one_sided)
        SAY(&warnings, "Only one of the recordings measured %s, so the totals do not compare.",
            counted(one_sided, "kernel"));
    if (timed_apart)
        SAY(&warnings, "Only one of the recordings has fast mode's times, which are about 1.3 µs a "
                       "launch shorter than other modes'.");
    if (overlaps(comparison->old) || overlaps(comparison->new))
        SAY(&warnings, "Work overlapped. Each time is a sum of durations, but for the time that "
                       "the GPU was busy.");
    add_gaps(&warnings, "Old recording", comparison->old);
    add_gaps(&warnings, "New recording", comparison->new);
    return warnings;
}

const char *change_counts_text(const struct comparison *comparison) {
    size_t counts[CHANGE_COUNT] = {0};
    size_t times[CHANGE_COUNT] = {0};
    struct sentences parts = {0};
    EACH_ITEM (pair, comparison->pairs) {
        counts[pair->whole.change]++;
        times[pair->time] += is_only_timed(pair);
    }
    for (int change = 0; change < CHANGE_COUNT; change++)
        if (counts[change] || change <= CHANGE_SAME)
            SAY(&parts, "%zu %s", counts[change], change_names[change]);
    const char *text = format("Kernels: %s.", joined(&parts, ", ", ", "));
    if (!times[CHANGE_WORSE] && !times[CHANGE_BETTER] && !times[CHANGE_SAME])
        return text;
    return format("%s Of those with only times to compare: %zu slower, %zu faster, %zu same.", text,
                  times[CHANGE_WORSE], times[CHANGE_BETTER], times[CHANGE_SAME]);
}

static const char *slower_text(const char *what, double old_ns, double new_ns,
                               const struct remark *remark) {
    return format("%s %s, where the limit is %s more, plus %s for noise", what,
                  time_step_text(old_ns, new_ns, true), percent_text(remark->limit),
                  duration_text(remark->value));
}

static const char *kernel_remark_text(const struct remark *remark) {
    switch (remark->kind) {
    case REMARK_INEFFICIENT:
        return format("%sefficiency %s is below %s; the worst line is %s",
                      remark->line->row->space == SPACE_SHARED ? "shared " : "",
                      percent_text(remark->value), percent_text(remark->limit),
                      site_place(remark->line->row));
    case REMARK_MANY_SECTORS:
        return format("%s per %s request is above %s", amount_text(remark->value, "sector"),
                      op_names[remark->op], ratio_text(remark->limit));
    case REMARK_NEEDS_REQUESTS:
        return format("its %s requests are not known; record with --mode exact or lanes",
                      op_names[remark->op]);
    default:
        return "no global access was traced";
    }
}

static const char *pair_remark_text(const struct remark *remark, const struct kernel_pair *pair) {
    switch (remark->kind) {
    case REMARK_WORSE:
        return format("worse than the baseline: %s", why_text(pair, &pair->work));
    case REMARK_SLOWER:
        assert(pair->old && pair->new);
        return slower_text("median time", pair->old->durations.median, pair->new->durations.median,
                           remark);
    case REMARK_INCOMPARABLE:
        return "it cannot be compared with the baseline; record both with --mode lanes, on the "
               "same input";
    case REMARK_PARTLY_COUNTED:
        return "some of its launches have only a duration, so their traffic cannot be compared; "
               "record both with --mode fast,lanes";
    case REMARK_UNPAIRED:
        return format("%s since the baseline", change_names[pair->whole.change]);
    default:
        return format("%s since the baseline; --max-slowdown judges their time",
                      why_text(pair, &pair->whole));
    }
}

const char *remark_text(const struct ruling *ruling, const struct remark *remark) {
    const struct comparison *comparison = ruling->comparison;
    const struct kernel_pair *pair = remark->pair;
    if (pair)
        return format("%s: %s", kernel_title(newest_of(pair)), pair_remark_text(remark, pair));
    if (remark->kernel)
        return format("%s: %s", kernel_title(remark->kernel), kernel_remark_text(remark));
    switch (remark->kind) {
    case REMARK_SLOWER_IN_ALL:
        return slower_text("GPU time", comparison->old->time_ns, comparison->new->time_ns, remark);
    case REMARK_GAP:
        return word_finding(ruling->profile->recording, remark->finding).text;
    case REMARK_NOTHING_MEASURED:
        return "no launch was measured";
    case REMARK_NEEDS_TRACE:
        return "efficiency needs the access widths, which only a trace has: record with --mode "
               "lanes";
    case REMARK_NEEDS_TIMES:
        return "--max-slowdown needs times in both recordings, and lanes mode has none: record "
               "with --mode fast,lanes";
    case REMARK_OTHER_GPU:
        return other_gpu_text(comparison);
    case REMARK_NO_MATCH:
        return "no measured kernel matches one in the baseline";
    default:
        return "no kernel has the figures to judge";
    }
}

const char *ruling_text(const struct ruling *ruling) {
    size_t broken = ruling->remarks[GRAVITY_BROKEN].count;
    if (broken)
        return format("Failed: %zu of %s.", broken, counted(ruling->checks, "check"));
    if (ruling->remarks[GRAVITY_DOUBT].count)
        return "Cannot judge.";
    return format("Passed: %s.", counted(ruling->checks, "check"));
}
