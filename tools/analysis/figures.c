#include "tools/analysis/figures.h"

#include <math.h>
#include <string.h>

#define L1_MARGIN 1.1 /* counts that differ by less are taken to be of the same traffic */

const struct direction directions[2] = {[OP_LOAD] = {.requests = LOAD_REQUESTS,
                                                     .sectors = LOAD_SECTORS,
                                                     .l2_sectors = L2_READ_SECTORS,
                                                     .l2_requests = L2_READ_REQUESTS,
                                                     .dram_sectors = DRAM_READ_SECTORS},
                                        [OP_STORE] = {.requests = STORE_REQUESTS,
                                                      .sectors = STORE_SECTORS,
                                                      .l2_sectors = L2_WRITE_SECTORS,
                                                      .l2_requests = L2_WRITE_REQUESTS,
                                                      .dram_sectors = DRAM_WRITE_SECTORS}};

int64_t measured_launches(const struct launch_sums *sums) {
    return sums ? sums->by_status[STATUS_MEASURED] : 0;
}

int64_t launches_run(const struct launch_sums *sums) {
    return sums ? sums->launches - sums->by_status[STATUS_REJECTED] : 0;
}

int64_t counted_launches(const struct launch_sums *sums) {
    return sums ? measured_launches(sums) - sums->only_timed : 0;
}

int64_t timed_launches(const struct launch_sums *sums) {
    return sums ? sums->known[DURATION_NS] : 0;
}

enum mode mode_of(const struct kernel *kernel, const struct launch_sums *sums) {
    return (enum mode)(sums - kernel->recorded->modes);
}

bool is_measured(const struct kernel *kernel) {
    return measured_launches(kernel->shown) > 0;
}

bool is_timed_fast(const struct kernel *kernel) {
    return kernel->timed && mode_of(kernel, kernel->timed) == MODE_FAST;
}

const struct launch_sums *fast_counts(const struct kernel *kernel) {
    return mode_of(kernel, kernel->shown) == MODE_FAST ? kernel->counted : NULL;
}

int64_t figure_sum(const struct launch_sums *sums, enum figure figure) {
    const int64_t wanted = figure == DURATION_NS ? measured_launches(sums) : counted_launches(sums);
    if (!sums || !sums->known[figure] || sums->known[figure] < wanted)
        return UNKNOWN;
    return sums->sums[figure];
}

double figure_mean(const struct launch_sums *sums, enum figure figure) {
    return sums ? ratio(figure_sum(sums, figure), sums->known[figure]) : NAN;
}

double sectors_per_request(int64_t sectors, int64_t requests) {
    double value = ratio(sectors, requests);
    return value >= 1 && value <= WARP_SIZE ? value : NAN;
}

double kernel_sectors_per_request(const struct kernel *kernel, enum op op) {
    return sectors_per_request(figure_sum(kernel->shown, directions[op].sectors),
                               figure_sum(kernel->shown, directions[op].requests));
}

double level_per_request(const struct kernel *kernel, enum op op, double sectors_a_launch) {
    double value = sectors_a_launch / figure_mean(kernel->shown, directions[op].requests);
    return !isnan(kernel_sectors_per_request(kernel, op)) && value <= WARP_SIZE ? value : NAN;
}

double figure_per_warp(const struct kernel *kernel, const struct launch_sums *sums,
                       enum figure figure) {
    int64_t warps = warps_in(&kernel->recorded->shape);
    return warps > 0 ? figure_mean(sums, figure) / (double)warps : NAN;
}

double sectors_per_launch(const struct kernel *kernel) {
    return figure_mean(kernel->shown, LOAD_SECTORS) + figure_mean(kernel->shown, STORE_SECTORS);
}

double l1_sectors(const struct kernel *kernel, enum op op) {
    const double counted = figure_mean(kernel->counted, directions[op].sectors);
    return isnan(counted) ? figure_mean(kernel->traced, directions[op].sectors) : counted;
}

double line_cost_per_launch(const struct source_line *line) {
    return ratio(line->totals.cost, measured_launches(line->kernel->traced));
}

struct site_totals space_totals(const struct kernel *kernel, enum space space) {
    struct site_totals totals = {0};
    for (int op = 0; op < OP_COUNT; op++)
        totals_add(&totals, &kernel->totals[space][op], 1);
    return totals;
}

double space_efficiency(const struct kernel *kernel, enum space space) {
    struct site_totals totals = space_totals(kernel, space);
    return ratio(totals.ideal, totals.cost);
}

double excess_reaching_l2(const struct kernel *kernel, enum op op) {
    const struct site_totals *totals = &kernel->totals[SPACE_GLOBAL][op];
    if (op == OP_ATOMIC || !excess_of(totals) || kernel->agreement == DIFFERENT_LAUNCHES ||
        figure_mean(kernel->counted, directions[op].sectors) >
            L1_MARGIN * figure_mean(kernel->traced, directions[op].sectors))
        return NAN;
    double at_l2 = figure_mean(kernel->counted, directions[op].l2_sectors) *
                   (double)measured_launches(kernel->traced);
    double part = (at_l2 - (double)totals->ideal) / (double)excess_of(totals);
    return isnan(part) ? NAN : fmin(fmax(part, 0), 1);
}

double metric_mean(const struct kernel *kernel, const char *name) {
    EACH_ITEM (metric, kernel->metrics)
        if (strcmp(metric->name, name) == 0)
            return metric->sum / (double)metric->launches;
    return NAN;
}

/* Hoare's selection: the value that sorting would put at `rank`. It reorders them. With a million
 * launches, sorting would take a quarter of a diff's time. */
static double value_at_rank(double *values, size_t count, size_t rank) {
    const ptrdiff_t wanted = (ptrdiff_t)rank;
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        const double pivot = values[wanted];
        ptrdiff_t left = low;
        ptrdiff_t right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left > right)
                break;
            const double moved = values[left];
            values[left++] = values[right];
            values[right--] = moved;
        }
        if (right < wanted)
            low = left;
        if (left > wanted)
            high = right;
    }
    return values[rank];
}

static double median_of(double *values, size_t count) {
    const double lower = value_at_rank(values, count, (count - 1) / 2);
    return (lower + value_at_rank(values, count, count / 2)) / 2;
}

/* The spread is the median distance from the median, which a slow first launch does not move. For
 * normal noise, 1.86 times that over the root of the count is the median's standard error. Too few
 * launches show no spread, and are taken to vary as single launches usually do. */
#define ERROR_PER_SPREAD 1.86
#define FEWEST_FOR_SPREAD 3
#define USUAL_SPREAD 0.01
#define USUAL_SPREAD_NS 100

struct durations durations_of(const struct launch_sums *sums) {
    LIST(double) times = {0};
    if (sums)
        EACH_ITEM (duration, sums->true_durations)
            *APPEND(times) = (double)*duration;
    if (sums && !times.count)
        EACH_ITEM (point, sums->points)
            if (point->duration != UNKNOWN)
                *APPEND(times) = (double)point->duration;
    if (!times.count)
        return (struct durations){.median = NAN, .error = NAN};
    double median = median_of(times.items, times.count);
    EACH_ITEM (time, times)
        *time = fabs(*time - median);
    double spread = median_of(times.items, times.count);
    if (times.count < FEWEST_FOR_SPREAD)
        spread = fmax(spread, USUAL_SPREAD * median + USUAL_SPREAD_NS);
    free(times.items);
    return (struct durations){.median = median,
                              .error = ERROR_PER_SPREAD * spread / sqrt((double)times.count)};
}

bool is_inflated(const struct kernel *kernel) {
    return kernel->timed && kernel->timed->inflated && !kernel->timed->true_durations.count;
}

bool has_async_copies(const struct kernel *kernel) {
    EACH_ITEM (line, kernel->lines)
        EACH_SITE (site, line)
            if (is_async_copy(site->row->instruction))
                return true;
    return kernel->recorded->copies_async;
}

const struct launch_sums *l1_beside_l2(const struct kernel *kernel) {
    bool differ = kernel->agreement == DISAGREE || kernel->agreement == DIFFERENT_LAUNCHES;
    return differ && kernel->counted ? kernel->counted : kernel->shown;
}

/* A kernel that only stores needs no input. One that reads shared memory and never wrote it, or has
 * no global access at all, must get its data some other way. */
static bool has_unseen_input(const struct kernel *kernel) {
    const struct site_totals *shared = kernel->totals[SPACE_SHARED];
    if (kernel->totals[SPACE_GLOBAL][OP_LOAD].requests)
        return false;
    if (shared[OP_LOAD].requests && !shared[OP_STORE].requests && !shared[OP_ATOMIC].requests)
        return true;
    return !space_totals(kernel, SPACE_GLOBAL).requests;
}

/* The most that L2 can see of what L1 counted. A cp.async whose neighbouring lanes read different
 * sectors asks L2 for each twice. Counters leave out local memory and bulk copies, which a trace
 * has. */
static double explained_at_l2(const struct kernel *kernel, enum op op) {
    double sectors = l1_sectors(kernel, op);
    if (op == OP_LOAD && has_async_copies(kernel))
        sectors *= 2;
    if (!kernel->traced)
        return sectors;
    const int64_t launches = measured_launches(kernel->traced);
    return fmax(sectors, ratio(kernel->totals[SPACE_GLOBAL][op].cost, launches)) +
           ratio(kernel->totals[SPACE_LOCAL][op].cost, launches);
}

bool exceeds_l1(const struct kernel *kernel, enum op op) {
    return figure_mean(kernel->counted, directions[op].l2_sectors) >
           explained_at_l2(kernel, op) * L1_MARGIN + NOISE_SECTORS;
}

struct blind_spots blind_spots_of(const struct kernel *kernel) {
    struct blind_spots spots = {0};
    if (!kernel->traced)
        return spots;
    spots.unseen_input = !kernel->counted && has_unseen_input(kernel);
    for (enum op op = OP_LOAD; op <= OP_STORE; op++)
        spots.beyond_trace[op] = exceeds_l1(kernel, op);
    return spots;
}
