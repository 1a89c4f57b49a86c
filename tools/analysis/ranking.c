/* A line weighs its share of its kernel's traffic that is waste, times the kernel's time. A kernel
 * weighs as its worst line, so a list of kernels and a list of lines begin alike. */
#include "tools/analysis/ranking.h"

#include <math.h>

#include "tools/analysis/figures.h"

/* Excess that L1 absorbs still costs L1 cycles, and an extra line is a further pass through it. */
#define ABSORBED_WEIGHT 0.25
#define LINE_WEIGHT 0.25
#define FLOOR 1e-6 /* keeps what has no waste in the order of its time */

static double traced_cost(const struct kernel *kernel) {
    int64_t cost = 0;
    for (enum space space = SPACE_GLOBAL; space < SPACE_COUNT; space++)
        cost += space_totals(kernel, space).cost;
    return (double)cost;
}

/* Also over the launches that were left out of a sample. */
static double whole_cost(const struct kernel *kernel) {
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

static int line_order(const struct source_line *a, const struct source_line *b) {
    if (a->weight != b->weight)
        return ORDER(b->weight, a->weight);
    if (a->kernel != b->kernel)
        return ORDER(a->kernel->recorded->first_launch, b->kernel->recorded->first_launch);
    return source_order(a->row, b->row);
}

static int by_line(const void *left, const void *right) {
    return line_order(left, right);
}

static int by_line_pointer(const void *left, const void *right) {
    return line_order(*(const struct source_line *const *)left,
                      *(const struct source_line *const *)right);
}

static int by_kernel(const void *left, const void *right) {
    const struct kernel *a = *(const struct kernel *const *)left;
    const struct kernel *b = *(const struct kernel *const *)right;
    bool a_measured = a->counted || a->traced;
    bool b_measured = b->counted || b->traced;
    if (a_measured != b_measured)
        return b_measured - a_measured;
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
    EACH_ITEM (line, kernel->lines)
        line->weight = time * (waste_of(line, timed) / cost + FLOOR);
    SORT(kernel->lines, by_line);
    link_sites_to_lines(kernel);

    bool nodes_speak = kernel->recorded->is_graph && !isnan(rates->in_graphs);
    if (kernel->lines.count)
        kernel->weight = kernel->lines.items[0].weight;
    else if (kernel->traced || nodes_speak)
        kernel->weight = time * FLOOR;
    else
        kernel->weight = time * (suspected_waste(kernel) + FLOOR);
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
