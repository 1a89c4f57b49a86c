/* Time decides. First come the kernels whose changes would save most, and then those whose waste
 * costs most although no change is advised. A kernel's worst line and its advised ones go with it,
 * so a list of kernels and a list of lines run alike.
 *
 * Weights order the rest. A line weighs its share of its kernel's traffic that is waste, times the
 * kernel's time or else its traffic. A kernel weighs as its worst line, plus a part of its time. */
#include "tools/analysis/ranking.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/analysis/time/gains.h"

/* Excess that L1 absorbs still costs L1 cycles, and an extra line is a further pass through it. */
#define ABSORBED_WEIGHT 0.25
#define LINE_WEIGHT 0.25
#define FLOOR 1e-6 /* keeps what has no waste in the order of its time */

/* Of a kernel's time, whatever it wastes, so that a long kernel outranks a brief and wasteful one.
 */
#define TIME_WEIGHT 0.25

static double traced_cost(const struct kernel *kernel) {
    int64_t cost = 0;
    for (enum space space = SPACE_GLOBAL; space < SPACE_COUNT; space++)
        cost += space_totals(kernel, space).cost;
    return (double)cost;
}

double whole_cost(const struct kernel *kernel) {
    if (!kernel->traced)
        return 0;
    return traced_cost(kernel) *
           ratio(launches_run(kernel->traced), measured_launches(kernel->traced));
}

static bool is_graph_node(const struct kernel *kernel) {
    return kernel->traced && kernel->traced->graph_nodes;
}

/* What a unit of traced cost takes, for kernels that have no time of their own. */
struct rates {
    double in_graphs; /* the counters time a graph whole, and the trace sees its nodes; or NaN */
    double elsewhere;
};

static struct rates rates_of(const struct profile *profile) {
    double graph_time = 0;
    double node_cost = 0;
    double time = 0;
    double cost = 0;
    EACH_ITEM (item, profile->kernels) {
        const struct kernel *kernel = *item;
        if (isnan(kernel->time_ns)) {
            node_cost += is_graph_node(kernel) ? whole_cost(kernel) : 0;
        } else if (kernel->recorded->is_graph) {
            graph_time += kernel->time_ns;
        } else if (kernel->traced) {
            time += kernel->time_ns;
            cost += whole_cost(kernel);
        }
    }
    return (struct rates){.in_graphs =
                              graph_time > 0 && node_cost > 0 ? graph_time / node_cost : NAN,
                          .elsewhere = time > 0 && cost > 0 ? time / cost : 1};
}

static double time_to_weigh(const struct kernel *kernel, const struct rates *rates) {
    if (!isnan(kernel->time_ns))
        return kernel->time_ns;
    bool timed_by_graph = is_graph_node(kernel) && !isnan(rates->in_graphs);
    return whole_cost(kernel) * (timed_by_graph ? rates->in_graphs : rates->elsewhere);
}

static double waste_of(const struct source_line *line, bool timed) {
    const struct site_row *row = line->row;
    if (row->space == SPACE_LOCAL) /* registers would need none of it */
        return (double)line->totals.cost;
    double reach = row->space == SPACE_GLOBAL ? excess_reaching_l2(line->kernel, row->op) : NAN;
    double each = isnan(reach) ? 1 : ABSORBED_WEIGHT + (1 - ABSORBED_WEIGHT) * reach;
    return (double)excess_of(&line->totals) * each +
           (double)excess_lines_of(&line->totals) * (timed ? LINE_WEIGHT : FLOOR);
}

/* Counters do not know the width. This is the share of waste if the lanes were 4 bytes wide. */
static double suspected_waste(const struct kernel *kernel) {
    double waste = 0;
    double sectors = 0;
    for (enum op op = OP_LOAD; op <= OP_STORE; op++) {
        double moved = (double)MAX(figure_sum(kernel->counted, directions[op].sectors), 0);
        double each = kernel_sectors_per_request(kernel, op);
        waste += each > 4 ? moved * (1 - 4 / each) : 0;
        sectors += moved;
    }
    return sectors > 0 ? waste / sectors : 0;
}

struct time_prediction without_waste(const struct kernel *kernel) {
    const struct timed_launch *launch = &kernel->time->launch;
    struct traced_launch ideal = launch->traced;
    ideal.sites = allocate(ideal.site_count, sizeof *ideal.sites);
    for (size_t i = 0; i < ideal.site_count; i++) {
        struct site_totals *totals = &ideal.sites[i].totals;
        ideal.sites[i] = launch->traced.sites[i];
        totals->lines -= excess_lines_of(totals);
        totals->cost = totals->ideal;
        if (ideal.sites[i].site->space == SPACE_LOCAL)
            *totals = (struct site_totals){0};
    }
    const struct time_prediction prediction = time_predict(launch, &ideal);
    free(ideal.sites);
    return prediction;
}

static double waste_time(const struct kernel *kernel) {
    const struct time_prediction prediction = without_waste(kernel);
    return prediction.pays ? kernel->time_ns * (1 - 1 / prediction.speedup) : 0;
}

static int gain_order(const struct kernel *a, const struct kernel *b) {
    if (a->saving_ns != b->saving_ns)
        return ORDER(b->saving_ns, a->saving_ns);
    return ORDER(b->waste_ns, a->waste_ns);
}

static int line_order(const struct source_line *a, const struct source_line *b) {
    if (a->saving_ns != b->saving_ns)
        return ORDER(b->saving_ns, a->saving_ns);
    if (a->weight != b->weight)
        return ORDER(b->weight, a->weight);
    if (a->kernel != b->kernel)
        return ORDER(a->kernel->recorded->first_launch, b->kernel->recorded->first_launch);
    return source_order(a->row, b->row);
}

static int by_line(const void *left, const void *right) {
    return line_order(left, right);
}

static const struct kernel *goes_with(const struct source_line *line) {
    static const struct kernel none;
    return line == line->kernel->lines.items || line->saving_ns > 0 ? line->kernel : &none;
}

static int by_line_pointer(const void *left, const void *right) {
    const struct source_line *a = *(const struct source_line *const *)left;
    const struct source_line *b = *(const struct source_line *const *)right;
    const int order = gain_order(goes_with(a), goes_with(b));
    return order ? order : line_order(a, b);
}

static int by_kernel(const void *left, const void *right) {
    const struct kernel *a = *(const struct kernel *const *)left;
    const struct kernel *b = *(const struct kernel *const *)right;
    if (is_measured(a) != is_measured(b))
        return is_measured(b) - is_measured(a);
    if (gain_order(a, b))
        return gain_order(a, b);
    if (a->weight != b->weight)
        return ORDER(b->weight, a->weight);
    return ORDER(a->recorded->first_launch, b->recorded->first_launch);
}

void link_sites_to_lines(struct kernel *kernel) {
    EACH_ITEM (line, kernel->lines)
        for (size_t i = 0; i < line->site_count; i++)
            line->sites[i].line = line;
}

static void weigh(struct kernel *kernel, const struct rates *rates, bool timed) {
    double time = time_to_weigh(kernel, rates);
    double cost = fmax(traced_cost(kernel), 1);
    kernel->waste_ns = waste_time(kernel);
    EACH_ITEM (line, kernel->lines)
        line->weight = time * (waste_of(line, timed) / cost + FLOOR);
    SORT(kernel->lines, by_line);
    link_sites_to_lines(kernel);

    bool nodes_speak = kernel->recorded->is_graph && !isnan(rates->in_graphs);
    kernel->weight = time * (isnan(kernel->time_ns) || nodes_speak ? FLOOR : TIME_WEIGHT);
    if (kernel->lines.count) {
        kernel->weight += kernel->lines.items[0].weight;
        kernel->lines.items[0].weight = kernel->weight;
    } else if (!kernel->traced && !nodes_speak) {
        kernel->weight += time * suspected_waste(kernel);
    }
}

void rank(struct profile *profile) {
    struct rates rates = rates_of(profile);
    profile->lines.count = 0;
    EACH_ITEM (kernel, profile->kernels) {
        weigh(*kernel, &rates, !isnan(profile->time_ns));
        EACH_ITEM (line, (*kernel)->lines)
            *APPEND(profile->lines) = line;
    }
    SORT(profile->lines, by_line_pointer);
    SORT(profile->kernels, by_kernel);
}

static double sorting_figure(const struct kernel *kernel, enum kernel_order order) {
    double excess = 0;
    switch (order) {
    case BY_TIME:
        return kernel->time_ns;
    case BY_BANDWIDTH:
        return kernel->time->account.gigabytes_per_s;
    case BY_LAUNCHES:
        return (double)kernel->shown->launches;
    case BY_WASTE:
        EACH_ITEM (line, kernel->lines)
            excess += (double)wasted_traffic(line);
        return kernel->lines.count ? whole_cost(kernel) * excess / traced_cost(kernel) : NAN;
    default:
        return 0;
    }
}

static int by_order(const void *left, const void *right, void *context) {
    const struct kernel *a = *(const struct kernel *const *)left;
    const struct kernel *b = *(const struct kernel *const *)right;
    const enum kernel_order order = *(const enum kernel_order *)context;
    int found = ORDER(fmax(sorting_figure(b, order), -1), fmax(sorting_figure(a, order), -1));
    if (order == BY_NAME)
        found = strcmp(a->recorded->name, b->recorded->name);
    return found ? found : by_kernel(left, right);
}

void sort_kernels(struct profile *profile, enum kernel_order order) {
    if (profile->kernels.count)
        qsort_r(profile->kernels.items, profile->kernels.count, sizeof(struct kernel *), by_order,
                &order);
}
