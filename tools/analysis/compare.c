#include "tools/analysis/compare.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/analysis/library.h"
#include "tools/analysis/totals.h"

/* L2's counts vary from run to run, so only a surplus that grows by this share of the sectors
 * counts. */
#define L2_NOISE_SHARE 0.25

/* The hardware's count of shared wavefronts includes waits for other work, which vary. */
#define COUNTED_TOLERANCE 0.1

/* A sector from L2 costs more than a wavefront does, so a tile pays even with some conflicts. */
#define TRADE_TOLERANCE 1.0

/* Two runs of one program differ by more than the launches within a run do. */
#define RUN_NOISE_SHARE 0.02
#define RUN_NOISE_NS 300
#define STANDARD_ERRORS 3
#define INFLATION_NS 10000
#define RANGE_NS 2000 /* a launch reads about 1,300 longer in the other modes than in fast */

enum change trend(double old, double new, double tolerance) {
    if (isnan(old) || isnan(new))
        return CHANGE_UNJUDGED;
    if (new > (1 + tolerance) * old)
        return CHANGE_WORSE;
    return old > (1 + tolerance) * new ? CHANGE_BETTER : CHANGE_SAME;
}

static double sectors_per_any_request(const struct kernel *kernel) {
    int64_t loads = figure_sum(kernel->shown, LOAD_REQUESTS);
    int64_t stores = figure_sum(kernel->shown, STORE_REQUESTS);
    if (loads == UNKNOWN || stores == UNKNOWN)
        return NAN;
    return sectors_per_request(figure_sum(kernel->shown, LOAD_SECTORS) +
                                   figure_sum(kernel->shown, STORE_SECTORS),
                               loads + stores);
}

static double per_traced_launch(const struct kernel *kernel, int64_t total) {
    return ratio(total, measured_launches(kernel->traced));
}

static double l2_surplus(const struct kernel *kernel) {
    double surplus = 0;
    for (enum op op = OP_LOAD; op <= OP_STORE; op++) {
        double beyond = figure_mean(kernel->counted, directions[op].l2_sectors) -
                        figure_mean(kernel->counted, directions[op].sectors);
        surplus += beyond < 0 ? 0 : beyond;
    }
    return surplus;
}

/* Of a launch, from the pair of exact mode's counters whose names go on from `start`. */
static double counted_sum(const struct kernel *kernel, const char *start, const char *first,
                          const char *second) {
    if (!kernel->metrics.count)
        return NAN;
    return metric_mean(kernel, format("l1tex__%s_op_%s.sum", start, first)) +
           metric_mean(kernel, format("l1tex__%s_op_%s.sum", start, second));
}

static double space_cost(const struct kernel *kernel, enum space space, const char *counters) {
    if (kernel->traced)
        return per_traced_launch(kernel, space_totals(kernel, space).cost);
    return counted_sum(kernel, counters, "ld", "st");
}

double measure_of(const struct kernel *kernel, enum measure measure) {
    switch (measure) {
    case MEASURE_GLOBAL_EFFICIENCY:
        return space_efficiency(kernel, SPACE_GLOBAL);
    case MEASURE_SHARED_EFFICIENCY:
        return space_efficiency(kernel, SPACE_SHARED);
    case MEASURE_LOCAL_EFFICIENCY:
        return space_efficiency(kernel, SPACE_LOCAL);
    case MEASURE_SECTORS_PER_REQUEST:
        return sectors_per_any_request(kernel);
    case MEASURE_GLOBAL_SECTORS:
        return sectors_per_launch(kernel);
    case MEASURE_SHARED_WAVEFRONTS:
        return space_cost(kernel, SPACE_SHARED, "data_pipe_lsu_wavefronts_mem_shared");
    case MEASURE_LOCAL_SECTORS:
        return space_cost(kernel, SPACE_LOCAL, "t_sectors_pipe_lsu_mem_local");
    case MEASURE_ATOMICS:
        return per_traced_launch(kernel, kernel->totals[SPACE_GLOBAL][OP_ATOMIC].lanes);
    case MEASURE_ATOMIC_SECTORS:
        return kernel->traced ? NAN
                              : counted_sum(kernel, "t_sectors_pipe_lsu_mem_global", "atom", "red");
    case MEASURE_L2_SURPLUS:
        return l2_surplus(kernel);
    case MEASURE_ALL_SECTORS:
        return figure_mean(kernel->counted, LOAD_SECTORS) +
               figure_mean(kernel->counted, L1_OTHER_SECTORS);
    case MEASURE_LOAD_SECTORS:
        return figure_mean(kernel->shown, LOAD_SECTORS);
    case MEASURE_OTHER_SECTORS:
        return figure_mean(kernel->counted, L1_OTHER_SECTORS);
    default:
        return (double)launches_run(kernel->shown);
    }
}

static bool both_have(const struct kernel_pair *pair, enum measure measure) {
    return !isnan(measure_of(pair->old, measure) + measure_of(pair->new, measure));
}

static bool both_traced(const struct kernel_pair *pair) {
    return pair->old->traced && pair->new->traced;
}

/* A trace sees every space, and so does exact mode. Their figures do not compare with each other.
 */
static bool knows_all_spaces(const struct kernel_pair *pair) {
    return both_traced(pair) || both_have(pair, MEASURE_ATOMIC_SECTORS);
}

/* The traffic of a launch of one of the pair's kernels, in all the spaces that both know. */
static double work_of(const struct kernel_pair *pair, const struct kernel *kernel) {
    double work = measure_of(kernel, pair->sectors);
    if (!knows_all_spaces(pair))
        return work;
    for (enum measure other = MEASURE_SHARED_WAVEFRONTS; other <= MEASURE_ATOMIC_SECTORS; other++)
        if (!isnan(measure_of(kernel, other)))
            work += measure_of(kernel, other);
    return work;
}

static double threads_of(const struct kernel *kernel) {
    const struct shape *shape = &kernel->recorded->shape;
    return (double)volume(shape->grid) * (double)volume(shape->block);
}

/* The sectors that a launch's data would fill, which tell a problem's size. */
static double size_of(const struct kernel *kernel) {
    const struct site_totals *global = kernel->totals[SPACE_GLOBAL];
    return per_traced_launch(kernel, global[OP_LOAD].ideal + global[OP_STORE].ideal);
}

/* The worst change decides. */
static void weigh(struct judgement *judgement, enum change change, enum measure measure) {
    if (change < judgement->change)
        *judgement = (struct judgement){.change = change, .measure = measure};
}

static enum change trend_of(const struct kernel_pair *pair, enum measure measure, double scale,
                            double tolerance) {
    return trend(measure_of(pair->old, measure) * scale, measure_of(pair->new, measure), tolerance);
}

/* Whether the sum of all spaces went `way` as the price of something that matters more: of less
 * global traffic, or of more threads on the same data, which have to combine their results. The
 * same holds the other way round. Global traffic that was traded so gets its own say. */
static bool weigh_trade(struct kernel_pair *pair, enum change way, double tolerance) {
    static const enum measure global[] = {MEASURE_GLOBAL_SECTORS, MEASURE_ATOMICS,
                                          MEASURE_ATOMIC_SECTORS};
    const enum change contrary = way == CHANGE_WORSE ? CHANGE_BETTER : CHANGE_WORSE;
    if (pair->scale == 1 && trend(threads_of(pair->old), threads_of(pair->new), 0) == way)
        return true;
    for (size_t i = 0; i < COUNT_OF(global); i++) {
        if (trend_of(pair, global[i], pair->scale, tolerance) == contrary) {
            weigh(&pair->work, contrary, global[i]);
            return true;
        }
    }
    return false;
}

/* Traffic may move between spaces, as into a shared tile. So a space counts only when it moves the
 * way that the sum of all spaces does, and in a trade only if that moves far. */
static void weigh_other_spaces(struct kernel_pair *pair, double tolerance) {
    const double old = work_of(pair, pair->old) * pair->scale;
    const double new = work_of(pair, pair->new);
    if (!both_traced(pair))
        tolerance = fmax(tolerance, COUNTED_TOLERANCE);
    const enum change all = trend(old, new, tolerance);
    if (all >= CHANGE_SAME ||
        (trend(old, new, TRADE_TOLERANCE) != all && weigh_trade(pair, all, tolerance)))
        return;
    for (enum measure other = MEASURE_SHARED_WAVEFRONTS; other <= MEASURE_ATOMIC_SECTORS; other++)
        if (trend_of(pair, other, pair->scale, tolerance) == all)
            weigh(&pair->work, all, other);
}

static void weigh_l2_surplus(struct kernel_pair *pair) {
    double old = l2_surplus(pair->old) * pair->scale;
    double new = l2_surplus(pair->new);
    double noise =
        L2_NOISE_SHARE * (sectors_per_launch(pair->new) + fmin(old, new)) + NOISE_SECTORS;
    if (fabs(new - old) > noise)
        weigh(&pair->work, new > old ? CHANGE_WORSE : CHANGE_BETTER, MEASURE_L2_SURPLUS);
}

/* Fewer launches that each do more, and together no more than before: work left a loop. */
static bool is_batched(const struct kernel_pair *pair, double tolerance) {
    double fewer =
        measure_of(pair->old, MEASURE_LAUNCHES) / measure_of(pair->new, MEASURE_LAUNCHES);
    double old = work_of(pair, pair->old);
    double new = work_of(pair, pair->new);
    return fewer > 1 && trend(old, new, tolerance) == CHANGE_WORSE &&
           trend(old * fewer, new, tolerance) != CHANGE_WORSE;
}

static void judge_work(struct kernel_pair *pair, double tolerance) {
    pair->work.change = CHANGE_UNJUDGED;
    pair->sectors = MEASURE_GLOBAL_SECTORS;
    if (!both_have(pair, MEASURE_GLOBAL_SECTORS) && both_have(pair, MEASURE_ALL_SECTORS))
        pair->sectors = MEASURE_ALL_SECTORS;
    for (enum measure measure = 0; measure <= MEASURE_LOCAL_EFFICIENCY; measure++)
        weigh(&pair->work,
              trend(1 / measure_of(pair->old, measure), 1 / measure_of(pair->new, measure),
                    tolerance),
              measure);

    pair->batched = is_batched(pair, tolerance);
    pair->scale = 1;
    if (pair->batched)
        pair->scale =
            measure_of(pair->old, MEASURE_LAUNCHES) / measure_of(pair->new, MEASURE_LAUNCHES);
    enum change total = trend_of(pair, pair->sectors, pair->scale, tolerance);
    if (pair->batched || threads_of(pair->old) == threads_of(pair->new) || total == CHANGE_SAME) {
        weigh(&pair->work, total, pair->sectors);
    } else {
        /* Another number of threads may mean another problem size, so the total cannot speak
         * alone. Nor can sectors per request, which wider lanes raise. */
        enum change each = trend_of(pair, MEASURE_SECTORS_PER_REQUEST, 1, tolerance);
        if (pair->work.change == CHANGE_UNJUDGED && (each == total || each == CHANGE_SAME))
            weigh(&pair->work, each, MEASURE_SECTORS_PER_REQUEST);
        double data = both_traced(pair) ? size_of(pair->new) / size_of(pair->old) : NAN;
        double threads = threads_of(pair->new) / threads_of(pair->old);
        pair->scale = fmax(isfinite(data) ? data : threads, threads);
    }
    if (knows_all_spaces(pair))
        weigh_other_spaces(pair, tolerance);
    else
        weigh_l2_surplus(pair);
}

/* More launches are worse unless they do less in all, and fewer are better unless they do more. */
static void judge_launches(struct kernel_pair *pair, double tolerance) {
    double old = measure_of(pair->old, MEASURE_LAUNCHES);
    double new = measure_of(pair->new, MEASURE_LAUNCHES);
    enum change launches = trend(old, new, tolerance);
    enum change in_all =
        trend(old * work_of(pair, pair->old), new *work_of(pair, pair->new), tolerance);
    pair->whole = pair->work;
    if (launches != CHANGE_SAME && (in_all == launches || in_all == CHANGE_SAME))
        weigh(&pair->whole, launches, MEASURE_LAUNCHES);
}

double time_noise_ns(const struct kernel *old, const struct kernel *new) {
    struct durations before = old->durations;
    struct durations after = new->durations;
    double noise = STANDARD_ERRORS * hypot(before.error, after.error) +
                   RUN_NOISE_SHARE * before.median + RUN_NOISE_NS;
    if (!isnan(noise) && is_inflated(old) != is_inflated(new))
        noise += INFLATION_NS;
    if (is_timed_fast(old) != is_timed_fast(new))
        noise += RANGE_NS;
    return noise;
}

double measured_speedup(const struct kernel_pair *pair) {
    if (!pair->old || !pair->new)
        return NAN;
    return pair->old->durations.median / pair->new->durations.median;
}

bool is_one_sided(const struct kernel_pair *pair) {
    return pair->old && pair->new &&is_measured(pair->old) != is_measured(pair->new);
}

bool is_only_timed(const struct kernel_pair *pair) {
    return pair->whole.change == CHANGE_UNJUDGED && pair->time != CHANGE_UNJUDGED &&
           !both_have(pair, pair->sectors);
}

bool is_partly_counted(const struct kernel_pair *pair) {
    if (pair->sectors == MEASURE_ALL_SECTORS)
        return pair->old->counted->only_timed || pair->new->counted->only_timed;
    return pair->old->shown->only_timed || pair->new->shown->only_timed;
}

bool has_changed(const struct kernel_pair *pair) {
    if (pair->time < CHANGE_SAME)
        return true;
    if (is_only_timed(pair))
        return launches_run(pair->old->timed) != launches_run(pair->new->timed);
    return pair->whole.change != CHANGE_SAME;
}

bool may_be_fixed(const struct kernel_pair *pair) {
    if (!pair->old || !pair->new || pair->time == CHANGE_UNJUDGED || pair->batched)
        return false;
    return pair->work.change == CHANGE_BETTER ||
           (pair->time == CHANGE_BETTER &&
            memcmp(&pair->old->recorded->shape, &pair->new->recorded->shape,
                   sizeof(struct shape)) != 0);
}

static enum change judge_time(const struct kernel_pair *pair) {
    double more = pair->new->durations.median - pair->old->durations.median;
    if (isnan(more))
        return CHANGE_UNJUDGED;
    if (fabs(more) <= time_noise_ns(pair->old, pair->new))
        return CHANGE_SAME;
    return more > 0 ? CHANGE_WORSE : CHANGE_BETTER;
}

/* What a kernel may be matched by, from the surest on. */
enum likeness { NAME_AND_SHAPE, NAME, NAME_BUT_NUMBERS, OPERATOR, BASE_NAME };

struct entry {
    const struct kernel *kernel;
    bool is_new, matched, is_library;
};

/* One template of a library serves unrelated operations, so its base name says nothing. Its
 * operator does, also where a better layout has led to another kernel. */
static bool may_match(const struct entry *entry, enum likeness likeness) {
    if (likeness == OPERATOR &&
        (!entry->is_library || !entry->kernel->recorded->origin.operator_name))
        return false;
    return !entry->matched && (likeness != BASE_NAME || !entry->is_library);
}

static int order_without_digits(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a)
            return ORDER(*a, *b);
    }
}

static int by_likeness(const struct kernel_shape *a, const struct kernel_shape *b,
                       enum likeness likeness) {
    if (likeness == OPERATOR)
        return ORDER(hash_text(hash_text(0, a->origin.operator_name), a->origin.function),
                     hash_text(hash_text(0, b->origin.operator_name), b->origin.function));
    int order = likeness > NAME ? strcmp(a->base_name, b->base_name) : strcmp(a->name, b->name);
    if (!order && likeness == NAME_BUT_NUMBERS)
        order = order_without_digits(a->name, b->name);
    if (!order && likeness == NAME_AND_SHAPE)
        order = memcmp(&a->shape, &b->shape, sizeof a->shape);
    return order;
}

/* Alike kernels together: the old ones and then the new, each in launch order. */
static int by_entry(const void *left, const void *right, void *likeness) {
    const struct entry *a = left;
    const struct entry *b = right;
    int order = by_likeness(a->kernel->recorded, b->kernel->recorded, *(enum likeness *)likeness);
    if (!order)
        order = a->is_new - b->is_new;
    return order ? order
                 : ORDER(a->kernel->recorded->first_launch, b->kernel->recorded->first_launch);
}

static void pair_up(struct comparison *comparison, struct entry *entries, size_t count,
                    enum likeness likeness) {
    struct entry *old = entries;
    qsort_r(entries, count, sizeof *entries, by_entry, &likeness);
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        if (!entry->is_new || !may_match(entry, likeness))
            continue;
        while (old < entry &&
               (!may_match(old, likeness) || old->is_new ||
                by_likeness(old->kernel->recorded, entry->kernel->recorded, likeness)))
            old++;
        if (old < entry) {
            old->matched = entry->matched = true;
            *APPEND(comparison->pairs) =
                (struct kernel_pair){.old = old->kernel, .new = entry->kernel};
        }
    }
}

static void add_unmatched(struct comparison *comparison, const struct entry *entry) {
    struct kernel_pair *pair = APPEND(comparison->pairs);
    if (entry->is_new)
        pair->new = entry->kernel;
    else
        pair->old = entry->kernel;
    pair->whole.change = pair->work.change = entry->is_new ? CHANGE_ADDED : CHANGE_REMOVED;
    pair->time = CHANGE_UNJUDGED;
    pair->sectors = MEASURE_GLOBAL_SECTORS;
}

static int64_t first_launch(const struct kernel_pair *pair) {
    return newest_of(pair)->recorded->first_launch;
}

static int by_change(const void *left, const void *right) {
    const struct kernel_pair *a = left;
    const struct kernel_pair *b = right;
    int order = ORDER(a->whole.change, b->whole.change);
    return order ? order : ORDER(first_launch(a), first_launch(b));
}

/* Where the counters give a graph's total and the trace its nodes, each figure is taken once. */
static struct program_totals totals_of(const struct profile *profile) {
    struct program_totals totals = {.time_ns = profile->time_ns,
                                    .load_sectors = program_sum(profile, LOAD_SECTORS),
                                    .other_sectors = program_sum(profile, L1_OTHER_SECTORS),
                                    .dram_sectors = program_sum(profile, DRAM_READ_SECTORS) +
                                                    program_sum(profile, DRAM_WRITE_SECTORS)};
    bool has_nodes = false;
    EACH_ITEM (kernel, profile->kernels)
        has_nodes |= (*kernel)->shown->graph_nodes > 0;
    EACH_ITEM (item, profile->kernels) {
        const struct kernel *kernel = *item;
        double launches = measure_of(kernel, MEASURE_LAUNCHES);
        bool repeats_nodes =
            kernel->recorded->is_graph && has_nodes && !kernel->traced && !is_timed_fast(kernel);
        if (!repeats_nodes)
            totals.launches += launches;
        if (repeats_nodes || !is_measured(kernel))
            continue;
        for (enum measure measure = MEASURE_GLOBAL_SECTORS; measure <= MEASURE_ATOMICS; measure++)
            totals.traffic[measure] += launches * measure_of(kernel, measure);
    }
    if (profile->counting == MODE_FAST && !profile->recording->has_mode[MODE_LANES])
        totals.traffic[MEASURE_GLOBAL_SECTORS] =
            totals.load_sectors + program_sum(profile, STORE_SECTORS);
    for (enum measure measure = 0; measure < MEASURE_COUNT && !profile->recording->measured;
         measure++)
        totals.traffic[measure] = NAN;
    return totals;
}

struct comparison compare(const struct profile *old, const struct profile *new, double tolerance) {
    struct comparison comparison = {
        .old = old, .new = new, .old_totals = totals_of(old), .new_totals = totals_of(new)};
    const char *old_gpu = gpu_of(old->recording);
    const char *new_gpu = gpu_of(new->recording);
    if (old_gpu && new_gpu && strcmp(old_gpu, new_gpu) != 0) {
        comparison.old_gpu = old_gpu;
        comparison.new_gpu = new_gpu;
    }

    LIST(struct entry) entries = {0};
    EACH_ITEM (kernel, old->kernels)
        *APPEND(entries) =
            (struct entry){.kernel = *kernel, .is_library = kernel_is_library(*kernel)};
    EACH_ITEM (kernel, new->kernels)
        *APPEND(entries) = (struct entry){
            .kernel = *kernel, .is_new = true, .is_library = kernel_is_library(*kernel)};
    for (enum likeness likeness = NAME_AND_SHAPE; entries.count && likeness <= BASE_NAME;
         likeness++)
        pair_up(&comparison, entries.items, entries.count, likeness);
    EACH_ITEM (pair, comparison.pairs) {
        judge_work(pair, tolerance);
        judge_launches(pair, tolerance);
        pair->time = judge_time(pair);
        if (both_traced(pair))
            pair->lines = match_lines(pair, tolerance);
    }
    EACH_ITEM (entry, entries)
        if (!entry->matched)
            add_unmatched(&comparison, entry);
    SORT(comparison.pairs, by_change);
    free(entries.items);
    return comparison;
}
