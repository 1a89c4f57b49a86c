#include "tools/analysis/time/average.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/analysis/fixes/method.h"

static bool has_equal_launches(const struct launch_sums *sums) {
    const struct launch_point *first = NULL;
    EACH_ITEM (point, sums->points) {
        if (point->load_sectors == UNKNOWN)
            continue;
        first = first ? first : point;
        if (point->load_sectors != first->load_sectors ||
            point->store_sectors != first->store_sectors)
            return false;
    }
    return true;
}

/* Of the timed launches at the places where `counts` has sectors; of all, if those do not match. */
static double mean_duration(const struct launch_sums *timed, const struct launch_sums *counts) {
    int64_t sum = 0;
    int64_t launches = 0;
    for (size_t i = 0; timed->launches == counts->launches && i < timed->points.count; i++) {
        if (timed->points.items[i].duration == UNKNOWN ||
            counts->points.items[i].load_sectors == UNKNOWN)
            continue;
        sum += timed->points.items[i].duration;
        launches++;
    }
    return launches ? ratio(sum, launches) : figure_mean(timed, DURATION_NS);
}

/* Equal launches have a median, which a cold first one does not move. Of unequal ones only the mean
 * goes with the mean counts. So it does where only some ran alone, and have counts. */
static double typical_duration(const struct kernel *kernel) {
    const struct launch_sums *counts = kernel->counted ? kernel->counted : kernel->traced;
    if (!kernel->timed || !counts || (!counts->only_timed && has_equal_launches(counts)))
        return kernel->durations.median;
    return mean_duration(kernel->timed, counts);
}

/* From the sums of the traced launches to one counted launch. Where the two modes saw different
 * launches, the trace is brought to the counted sectors. */
static double share_of_one_launch(const struct kernel *kernel) {
    double counted = 0;
    int64_t traced = 0;
    for (enum op op = OP_LOAD; op <= OP_STORE; op++) {
        if (figure_sum(kernel->counted, directions[op].sectors) == UNKNOWN)
            continue;
        counted += figure_mean(kernel->counted, directions[op].sectors);
        traced += kernel->totals[SPACE_GLOBAL][op].cost;
    }
    if (kernel->agreement == DIFFERENT_LAUNCHES && counted > 0 && traced > 0)
        return counted / (double)traced;
    return ratio(1, MAX(measured_launches(kernel->traced), 1));
}

static struct traced_site average_site(const struct site *site, double share) {
    struct traced_site average = {.site = site->row, .totals = totals_scaled(&site->totals, share)};
    if (!site->example)
        return average;
    average.samples = site->example->samples;
    average.sample_count = site->example->sample_count;

    /* Format 1 has no ranges, but a rule that gives the traced totals has. */
    const struct traced_site *ranged =
        site->example->has_range ? site->example : &site->access->sum;
    average.has_range = ranged->has_range || site->access->rule.confirmed;
    average.lowest = ranged->lowest;
    average.highest = ranged->highest;
    return average;
}

struct timed_launch average_launch(const struct kernel *kernel) {
    const struct kernel_shape *recorded = kernel->recorded;
    struct timed_launch launch = {
        .device = recorded->is_graph ? NULL : recorded->device,
        .traced = {.shape = recorded->shape,
                   .sites = allocate(kernel->sites.count + 1, sizeof(struct traced_site)),
                   .site_count = kernel->sites.count},
        .is_timed_fast = is_timed_fast(kernel),
        .registers = recorded->registers,
        .local_bytes = recorded->local_bytes,
        .shared_bytes = recorded->shared_bytes,
    };
    const double share = share_of_one_launch(kernel);
    for (size_t i = 0; i < kernel->sites.count; i++)
        launch.traced.sites[i] = average_site(&kernel->sites.items[i], share);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        launch.figures[figure] = figure_mean(kernel->counted, figure);

    /* The cycles give the clock, so they have to stay in step with the duration. */
    const double duration = typical_duration(kernel);
    launch.figures[SM_CYCLES] *= duration / launch.figures[DURATION_NS];
    launch.figures[DURATION_NS] = duration;
    return launch;
}

bool fix_changes_access(const struct fix *fix, const struct access *access) {
    const struct site_totals *after = &fix_prediction_at(fix, access)->totals;
    return memcmp(after, &access->sum.totals, sizeof *after) != 0;
}

bool fix_changes_shape(const struct fix *fix, const struct kernel *kernel) {
    return memcmp(&fix->after.shape, &kernel->recorded->shape, sizeof fix->after.shape) != 0;
}

/* The fix was worked out for one launch, the most wasteful. Each lane is taken to cost as much in
 * the others afterwards, and a fix that helps there to make none of them worse. */
static struct site_totals totals_after(const struct site *site, const struct site_totals *average,
                                       const struct fix *fix) {
    const struct site_totals *before = &site->example->totals;
    const struct site_totals after = fix_totals_at(fix, site->access, site->example);
    struct site_totals scaled = totals_scaled(&after, ratio(average->lanes, MAX(before->lanes, 1)));
    if (after.cost <= before->cost)
        scaled.cost = MIN(scaled.cost, average->cost);
    if (after.lines <= before->lines)
        scaled.lines = MIN(scaled.lines, average->lines);
    return scaled;
}

struct traced_launch with_fix(const struct kernel *kernel, const struct traced_launch *launch,
                              const struct fix *fix) {
    struct traced_launch after = {
        .shape = fix_changes_shape(fix, kernel) ? fix->after.shape : launch->shape,
        .sites = allocate(launch->site_count + fix->added_sites, sizeof *after.sites),
        .site_count = launch->site_count,
    };
    int64_t average_lanes = 0;
    memcpy(after.sites, launch->sites, launch->site_count * sizeof *after.sites);
    for (size_t i = 0; i < kernel->sites.count; i++) {
        const struct site *site = &kernel->sites.items[i];
        if (!site->access)
            continue;
        average_lanes += site->access == fix->target ? launch->sites[i].totals.lanes : 0;
        if (fix_changes_access(fix, site->access))
            after.sites[i].totals = totals_after(site, &launch->sites[i].totals, fix);
    }
    const double share = ratio(average_lanes, MAX(fix->target->sum.totals.lanes, 1));
    for (size_t i = fix->after.site_count - fix->added_sites; i < fix->after.site_count; i++) {
        struct traced_site *added = &after.sites[after.site_count++];
        *added = fix->after.sites[i];
        added->totals = totals_scaled(&added->totals, share);
    }
    return after;
}
