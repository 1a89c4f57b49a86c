#include "tools/analysis/gates.h"

#include <math.h>

#include "tools/analysis/figures.h"

static void note(struct ruling *ruling, struct remark remark) {
    enum gravity gravity = GRAVITY_NOTE;
    if (remark.kind < REMARK_GAP)
        gravity = GRAVITY_BROKEN;
    else if (remark.kind < REMARK_NO_GLOBAL_ACCESS)
        gravity = GRAVITY_DOUBT;
    *APPEND(ruling->remarks[gravity]) = remark;
}

static const struct source_line *worst_line(const struct kernel *kernel, enum space space) {
    EACH_ITEM (line, kernel->lines)
        if (line->row->space == space)
            return line;
    return NULL;
}

static void check_efficiency(struct ruling *ruling, const struct kernel *kernel, enum space space,
                             double least) {
    const struct source_line *worst = worst_line(kernel, space);
    double efficiency = space_efficiency(kernel, space);
    if (isnan(least) || !kernel->traced)
        return;
    if (!worst && space == SPACE_GLOBAL) {
        note(ruling, (struct remark){.kind = REMARK_NO_GLOBAL_ACCESS, .kernel = kernel});
        return;
    }
    ruling->checks++;
    if (efficiency < least)
        note(ruling, (struct remark){.kind = REMARK_INEFFICIENT,
                                     .kernel = kernel,
                                     .line = worst,
                                     .value = efficiency,
                                     .limit = least});
}

static void check_sectors(struct ruling *ruling, const struct kernel *kernel, double most) {
    for (enum op op = OP_LOAD; op <= OP_STORE && !isnan(most); op++) {
        double each = kernel_sectors_per_request(kernel, op);
        ruling->checks += !isnan(each);
        if (each > most)
            note(ruling, (struct remark){.kind = REMARK_MANY_SECTORS,
                                         .kernel = kernel,
                                         .op = op,
                                         .value = each,
                                         .limit = most});
        else if (isnan(each) && is_measured(kernel) &&
                 figure_sum(kernel->shown, directions[op].sectors) != 0)
            note(ruling,
                 (struct remark){.kind = REMARK_NEEDS_REQUESTS, .kernel = kernel, .op = op});
    }
}

/* A test that runs more steps is no regression, so the number of launches only gets a note. */
static void check_traffic(struct ruling *ruling) {
    int64_t compared = 0;
    bool matched = false;
    EACH_ITEM (pair, ruling->comparison->pairs) {
        enum change change = pair->work.change;
        compared += change <= CHANGE_SAME;
        matched |= change <= CHANGE_UNJUDGED && is_measured(pair->old) && is_measured(pair->new);
        if (change == CHANGE_WORSE)
            note(ruling, (struct remark){.kind = REMARK_WORSE, .pair = pair});
        else if (change == CHANGE_UNJUDGED && is_measured(pair->old))
            note(ruling, (struct remark){.kind = REMARK_INCOMPARABLE, .pair = pair});
        else if (change >= CHANGE_ADDED)
            note(ruling, (struct remark){.kind = REMARK_UNPAIRED, .pair = pair});
        else if (change <= CHANGE_SAME && is_partly_counted(pair))
            note(ruling, (struct remark){.kind = REMARK_PARTLY_COUNTED, .pair = pair});
        else if (pair->whole.change == CHANGE_WORSE)
            note(ruling, (struct remark){.kind = REMARK_MORE_LAUNCHES, .pair = pair});
    }
    ruling->checks += compared;
    if (!matched)
        note(ruling, (struct remark){.kind = REMARK_NO_MATCH});
}

/* The time of all its launches, from the median so that one slow launch fails no build. */
static double steady_time(const struct kernel *kernel) {
    if (!kernel || !is_measured(kernel) || isnan(kernel->time_ns))
        return 0;
    return kernel->durations.median * (double)launches_run(kernel->timed);
}

/* A kernel fails when it is slower than the limit allows by more than noise explains. So does the
 * program, which also catches time in new kernels and in more launches. */
static void check_time(struct ruling *ruling, double slowdown) {
    const struct comparison *comparison = ruling->comparison;
    double before = 0;
    double after = 0;
    double noise = 0;
    if (isnan(comparison->old->time_ns) || isnan(comparison->new->time_ns)) {
        note(ruling, (struct remark){.kind = REMARK_NEEDS_TIMES});
        return;
    }
    if (comparison->old_gpu) {
        note(ruling, (struct remark){.kind = REMARK_OTHER_GPU});
        return;
    }
    EACH_ITEM (pair, comparison->pairs) {
        before += steady_time(pair->old);
        after += steady_time(pair->new);
        if (pair->time == CHANGE_UNJUDGED || !is_measured(pair->new))
            continue;
        double each = time_noise_ns(pair->old, pair->new);
        double launches = (double)launches_run(pair->new->timed);
        double fewer = fmax((double)launches_run(pair->old->timed) / launches, 1);
        double allowed =
            pair->old->durations.median * (1 + slowdown) * fmin(fmax(pair->scale, 1), fewer);
        noise += each * launches;
        ruling->checks++;
        if (pair->new->durations.median > allowed + each)
            note(ruling,
                 (struct remark){
                     .kind = REMARK_SLOWER, .pair = pair, .value = each, .limit = slowdown});
    }
    ruling->checks++;
    if (after > before * (1 + slowdown) + noise)
        note(ruling,
             (struct remark){.kind = REMARK_SLOWER_IN_ALL, .value = noise, .limit = slowdown});
}

static void check_completeness(struct ruling *ruling, const struct limits *limits) {
    const struct recording *recording = ruling->profile->recording;
    findings found = findings_of(ruling->profile);
    EACH_ITEM (finding, found)
        if (leaves_a_gap(finding))
            note(ruling, (struct remark){.kind = REMARK_GAP, .finding = finding});
    if (recording->launches && !recording->measured)
        note(ruling, (struct remark){.kind = REMARK_NOTHING_MEASURED});
    bool needs_trace =
        !isnan(limits->efficiency[SPACE_GLOBAL]) || !isnan(limits->efficiency[SPACE_SHARED]);
    if (needs_trace && !recording->has_mode[MODE_LANES])
        note(ruling, (struct remark){.kind = REMARK_NEEDS_TRACE});
}

struct ruling rule_on(const struct profile *profile, const struct comparison *comparison,
                      const struct limits *limits) {
    struct ruling ruling = {.profile = profile, .comparison = comparison};
    check_completeness(&ruling, limits);
    EACH_ITEM (kernel, profile->kernels) {
        check_efficiency(&ruling, *kernel, SPACE_GLOBAL, limits->efficiency[SPACE_GLOBAL]);
        check_efficiency(&ruling, *kernel, SPACE_SHARED, limits->efficiency[SPACE_SHARED]);
        check_sectors(&ruling, *kernel, limits->sectors_per_request);
    }
    if (comparison)
        check_traffic(&ruling);
    if (comparison && !isnan(limits->slowdown))
        check_time(&ruling, limits->slowdown);
    if (!ruling.checks && !ruling.remarks[GRAVITY_DOUBT].count)
        note(&ruling, (struct remark){.kind = REMARK_NOTHING_JUDGED});
    return ruling;
}
