#include "tools/analysis/profile.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "common/map.h"
#include "tools/analysis/figures.h"
#include "tools/analysis/ranking.h"
#include "tools/analysis/time/gains.h"
#include "tools/analysis/totals.h"

/* The modes that count, the most telling first. */
static const enum mode counting_modes[] = {MODE_EXACT, MODE_COUNTERS, MODE_LEAN, MODE_FAST};

static void choose_modes(struct kernel *kernel) {
    const struct launch_sums *modes = kernel->recorded->modes;
    for (size_t i = 0; i < COUNT_OF(counting_modes) && !kernel->counted; i++)
        if (counted_launches(&modes[counting_modes[i]]))
            kernel->counted = &modes[counting_modes[i]];
    if (measured_launches(&modes[MODE_LANES]))
        kernel->traced = &modes[MODE_LANES];

    /* Fast mode's times have no range's start and end in them, and cover a graph's nodes. */
    kernel->timed = timed_launches(&modes[MODE_FAST]) ? &modes[MODE_FAST] : kernel->counted;

    /* Only exact mode counts requests as surely as a trace does. */
    kernel->shown = kernel->traced;
    if (!kernel->traced || measured_launches(&modes[MODE_EXACT]))
        kernel->shown = kernel->counted;
    if (!kernel->shown)
        kernel->shown = kernel->timed;
    if (kernel->shown)
        return;
    assert(kernel->recorded);
    int busiest = 0;
    for (int mode = 0; mode < MODE_COUNT; mode++)
        if (kernel->recorded->modes[mode].launches > kernel->recorded->modes[busiest].launches)
            busiest = mode;
    kernel->shown = &modes[busiest];
}

int source_order(const struct site_row *a, const struct site_row *b) {
    if (!a->file != !b->file)
        return a->file ? -1 : 1;
    int by_file = a->file ? strcmp(a->file, b->file) : 0;
    if (by_file)
        return by_file;
    if (a->file && a->line != b->line)
        return ORDER(a->line, b->line);
    return a->space != b->space ? ORDER(a->space, b->space) : ORDER(a->op, b->op);
}

static int by_line_then_excess(const void *left, const void *right) {
    const struct site *a = left;
    const struct site *b = right;
    int order = source_order(a->row, b->row);
    if (!order)
        order = ORDER(excess_of(&b->totals), excess_of(&a->totals));
    return order ? order : ORDER(a->row->pc, b->row->pc);
}

static void gather_lines(struct kernel *kernel) {
    struct source_line *line = NULL;
    EACH_ITEM (sums, kernel->recorded->sites)
        *APPEND(kernel->sites) = (struct site){.row = sums->row,
                                               .totals = sums->totals,
                                               .classes = sums->classes,
                                               .in_library = sums->in_library};
    SORT(kernel->sites, by_line_then_excess);
    EACH_ITEM (site, kernel->sites) {
        if (!line || source_order(line->row, site->row) != 0) {
            line = APPEND(kernel->lines);
            *line = (struct source_line){.kernel = kernel, .row = site->row, .sites = site};
        }
        line->site_count++;
        totals_add(&line->totals, &site->totals, 1);
        totals_add(&kernel->totals[site->row->space][site->row->op], &site->totals, 1);
    }
    link_sites_to_lines(kernel);
}

/* A launch that has no time, or one that reads too long, is taken to last the median. */
static double whole_time(const struct kernel *kernel) {
    const struct launch_sums *sums = kernel->timed;
    if (!timed_launches(sums))
        return NAN;
    double time = (double)sums->sums[DURATION_NS];
    int64_t others = launches_run(sums) - timed_launches(sums);
    if (sums->true_durations.count) {
        time = 0;
        others += sums->inflated;
        EACH_ITEM (duration, sums->true_durations)
            time += (double)*duration;
    }
    return others ? time + (double)others * kernel->durations.median : time;
}

struct kernel *kernel_of(const struct kernel_shape *recorded) {
    struct kernel *kernel = allocate(1, sizeof *kernel);
    kernel->recorded = recorded;
    choose_modes(kernel);
    gather_lines(kernel);
    kernel->durations = durations_of(kernel->timed);
    kernel->time_ns = whole_time(kernel);
    EACH_ITEM (metric, recorded->metrics)
        *APPEND(kernel->metrics) = *metric;
    return kernel;
}

/* A metric that was asked for may be one of the figures anyway. */
static void add_requested_figure(struct kernel *kernel, const struct requested_metric *metric) {
    const struct launch_sums *counted = kernel->counted;
    if (metric->figure == NO_FIGURE || !counted || !counted->known[metric->figure])
        return;
    if (metric->figure == LOAD_REQUESTS && strcmp(counted->requests_source, "counted") != 0)
        return; /* an estimate adds up two counters */
    *APPEND(kernel->metrics) = (struct metric_sum){.name = metric->name,
                                                   .requested = true,
                                                   .sum = (double)counted->sums[metric->figure],
                                                   .launches = counted->known[metric->figure]};
}

static int by_sectors(const void *left, const void *right) {
    const struct launch_point *a = left;
    const struct launch_point *b = right;
    return a->load_sectors != b->load_sectors ? ORDER(a->load_sectors, b->load_sectors)
                                              : ORDER(a->store_sectors, b->store_sectors);
}

/* Fast mode may not know the stores. */
static bool sectors_differ(const struct launch_point *counted, const struct launch_point *traced) {
    return counted->load_sectors != traced->load_sectors ||
           (counted->store_sectors != UNKNOWN && counted->store_sectors != traced->store_sectors);
}

/* Processes do not start in the same order every time, so several are compared as a whole. */
static const struct launch_point *comparable(const struct launch_sums *sums, bool sorted) {
    if (!sorted)
        return sums->points.items;
    struct launch_point *copy = allocate(sums->points.count, sizeof *copy);
    memcpy(copy, sums->points.items, sums->points.count * sizeof *copy);
    qsort(copy, sums->points.count, sizeof *copy, by_sectors);
    return copy;
}

static void join_modes(struct kernel *kernel, enum mode counting) {
    const struct launch_sums *counted = kernel->counted ? kernel->counted : kernel->timed;
    if (!counted)
        counted = &kernel->recorded->modes[counting];
    const struct launch_sums *traced = &kernel->recorded->modes[MODE_LANES];
    /* One-pass counters give a graph's total, where lanes gives its nodes. */
    if (kernel->recorded->is_graph || traced->graph_nodes != counted->graph_nodes)
        return;
    if (counted->launches != traced->launches) {
        kernel->agreement = DIFFERENT_LAUNCHES;
        return;
    }
    bool several = counted->runs > 1 || traced->runs > 1;
    if (!counted->launches || (several && counted_launches(counted) != measured_launches(traced)))
        return;
    const struct launch_point *a = comparable(counted, several);
    const struct launch_point *b = comparable(traced, several);
    for (int64_t i = 0; i < counted->launches; i++) {
        bool both = a[i].load_sectors != UNKNOWN && b[i].load_sectors != UNKNOWN;
        kernel->compared += both;
        kernel->differing += both && sectors_differ(&a[i], &b[i]);
    }
    if (kernel->compared)
        kernel->agreement = kernel->differing ? DISAGREE : AGREE;
}

/* MODE_COUNT if the recording has none. */
static enum mode counting_mode(const struct recording *recording) {
    for (size_t i = 0; i < COUNT_OF(counting_modes); i++)
        if (recording->has_mode[counting_modes[i]])
            return counting_modes[i];
    return MODE_COUNT;
}

/* One-pass counters time a graph whole, and fast mode times its nodes. Only those then count. */
static void time_graphs_once(struct profile *profile) {
    bool has_nodes = false;
    EACH_ITEM (kernel, profile->kernels)
        has_nodes |= is_timed_fast(*kernel) && (*kernel)->timed->graph_nodes;
    EACH_ITEM (item, profile->kernels) {
        struct kernel *kernel = *item;
        kernel->timed_by_nodes = has_nodes && kernel->recorded->is_graph && !is_timed_fast(kernel);
        if (kernel->timed_by_nodes)
            kernel->time_ns = NAN;
    }
}

static void share_time(struct profile *profile) {
    double time = 0;
    EACH_ITEM (kernel, profile->kernels)
        if (!isnan((*kernel)->time_ns))
            time += (*kernel)->time_ns;
    profile->time_ns = time > 0 ? time : NAN;
    EACH_ITEM (kernel, profile->kernels)
        (*kernel)->time_share = (*kernel)->time_ns / profile->time_ns;
}

struct profile *profile_of(const struct recording *recording) {
    struct profile *profile = allocate(1, sizeof *profile);
    profile->recording = recording;
    profile->counting = counting_mode(recording);
    EACH_ITEM (recorded, recording->kernels) {
        struct kernel *kernel = kernel_of(*recorded);
        EACH_ITEM (metric, recording->requested_metrics)
            add_requested_figure(kernel, metric);
        if (recording->has_mode[MODE_LANES] && profile->counting != MODE_COUNT)
            join_modes(kernel, profile->counting);
        time_kernel(kernel);
        *APPEND(profile->kernels) = kernel;
    }
    time_graphs_once(profile);
    share_time(profile);
    find_overlap(profile);
    rank(profile);
    return profile;
}

int by_representativeness(const void *left, const void *right) {
    const struct trace_use *a = *(const struct trace_use *const *)left;
    const struct trace_use *b = *(const struct trace_use *const *)right;
    int order = ORDER(b->excess * b->launches, a->excess * a->launches);
    if (!order)
        order = ORDER(b->cost * b->launches, a->cost * a->launches);
    return order ? order : ORDER(a->first_launch, b->first_launch);
}

static int by_excess(const void *left, const void *right) {
    const struct line_part *a = left;
    const struct line_part *b = right;
    int order = ORDER(excess_of(&b->totals), excess_of(&a->totals));
    return order ? order : ORDER(a->site, b->site);
}

int64_t wasted_traffic(const struct source_line *line) {
    return line->row->space == SPACE_LOCAL ? line->totals.cost : excess_of(&line->totals);
}

line_parts parts_of(const struct source_line *line) {
    struct place {
        uint64_t access;
        size_t position;
    };
    struct map places = {0};
    line_parts parts = {0};
    EACH_SITE (site, line) {
        struct place *place = map_entry(&places, (uintptr_t)site->access, sizeof *place);
        if (!parts.count || places.count > parts.count) {
            place->position = parts.count;
            APPEND(parts)->site = site;
        }
        struct line_part *found = &parts.items[place->position];
        found->instructions++;
        totals_add(&found->totals, &site->totals, 1);
        histogram_add(&found->classes, site->classes.items, site->classes.count, 1);
    }
    EACH_ITEM (part, parts)
        histogram_sort(&part->classes);
    map_clear(&places, free);
    SORT(parts, by_excess);
    return parts;
}

bool line_wastes(const struct source_line *line) {
    return excess_of(&line->totals) > 0 || line->row->space == SPACE_LOCAL;
}

const char *gpu_of(const struct recording *recording) {
    EACH_ITEM (run, recording->runs)
        if (run->gpu)
            return run->gpu;
    return NULL;
}
