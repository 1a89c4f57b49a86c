#include "collector/counters/batch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct place *place_of(const struct launch *launch) {
    return launch->state;
}

/* A graph's total also counts the driver's kernels for its other nodes. From Blackwell on, a block
 * can cancel others that have not started, to do their work itself. */
static void expect_blocks(struct place *place, const struct launch *launch,
                          const struct call *call) {
    if (launch->row.kind == KIND_GRAPH) {
        place->fewest_blocks = call->graph->counted && graph_enabled_nodes(call->graph);
        place->most_blocks = INFINITY;
        return;
    }
    double blocks = (double)volume(launch->row.shape.grid);
    place->fewest_blocks = call->context->device->generation >= BLACKWELL ? 1 : blocks;
    place->most_blocks = call_launches_from_device(call) ? INFINITY : blocks;
}

void batch_add(struct session *session, const struct call *call) {
    for (size_t i = 0; i < call->launches->count; i++) {
        const struct launch *launch = &call->launches->items[i];
        struct place *place = place_of(launch);
        bool sum_of_nodes = launch->row.kind == KIND_GRAPH && !session->user_ranges;
        place->first_range = (uint32_t)session->used;
        place->range_count = sum_of_nodes ? (uint32_t)graph_enabled_nodes(call->graph) : 1;
        expect_blocks(place, launch, call);
        if (session->user_ranges) /* it was pushed around this launch, so all in it is its own */
            place->most_blocks = INFINITY;
        session->used += place->range_count;
    }
}

static bool adds_up(const char *metric) {
    size_t length = strlen(metric);
    return length > 4 && strcmp(metric + length - 4, ".sum") == 0;
}

/* All NaN if a range cannot be read. */
static void read_values(const struct session *session, const struct place *place, double *values) {
    const struct plan *plan = session->plan;
    for (uint32_t range = 0; range < place->range_count; range++) {
        double part[MAX_METRICS];
        bool read = session_read(session, place->first_range + range, part) == CUPTI_SUCCESS;
        for (size_t i = 0; i < plan->name_count; i++)
            values[i] +=
                read && (place->range_count == 1 || adds_up(plan->names[i])) ? part[i] : NAN;
    }
}

static void fill_in(const struct session *session, struct launch *launch, double *values) {
    const struct plan *plan = session->plan;
    struct launch_row *row = &launch->row;
    bool is_graph = row->kind == KIND_GRAPH;
    double blocks = (double)volume(row->shape.grid);
    for (size_t i = 0; i < plan->figure_count; i++)
        if (values[i] >= 0 && values[i] < (double)INT64_MAX) /* false for NaN */
            row->figures[plan->metrics[i].figure] = llround(values[i]);
    if (row->figures[LOAD_SECTORS] == UNKNOWN && row->figures[DURATION_NS] == UNKNOWN) {
        row->reason = "no_values";
        return;
    }
    if (!place_of(launch)->range_count) /* a graph without kernels takes a time that is not known */
        row->figures[DURATION_NS] = UNKNOWN;
    if (!is_graph && values[plan->blocks_position] > blocks)
        launch_includes_children(launch);
    values[plan->count] = is_graph ? NAN : blocks * (double)volume(row->shape.block);
    size_t extra = plan->count + plan->thread_count - plan->figure_count;
    if (extra && (row->values = malloc(extra * sizeof *values))) {
        memcpy(row->values, values + plan->figure_count, extra * sizeof *values);
        row->first_value = (uint16_t)plan->figure_count;
        row->value_count = (uint16_t)extra;
    }
    row->status = STATUS_MEASURED;
    row->reason = NULL;
    row->requests_source = plan->requests_source;
    row->duration_inflated = session->user_ranges;
}

/* A count of NaN, as on a shared MIG instance, refutes nothing. */
static bool is_refuted(const struct place *place, double blocks) {
    return blocks < place->fewest_blocks || blocks > place->most_blocks;
}

/* Fills `values`, a row of `width` for each launch, unless it can say why they would be wrong. */
static bool read_all(const struct session *session, size_t ranges,
                     const struct launch_list *launches, double *values, size_t width,
                     struct error *why) {
    if (ranges != session->used)
        return fail(why, "its batch had %zu ranges in place of %zu", ranges, session->used);
    for (size_t i = 0; i < launches->count; i++, values += width) {
        const struct launch *launch = &launches->items[i];
        read_values(session, place_of(launch), values);
        double blocks = values[session->plan->blocks_position];
        if (is_refuted(place_of(launch), blocks))
            return fail(why, "the range that should be launch %" PRId64 "'s counted %.0f blocks",
                        launch->row.seq, blocks);
    }
    return true;
}

bool batch_fill_in(const struct session *session, size_t ranges, struct launch_list *launches) {
    const size_t width = session->plan->count + 1;
    double *values = calloc(launches->count * width + 1, sizeof *values);
    struct error why;
    if (!values)
        return true;
    bool matched = read_all(session, ranges, launches, values, width, &why);
    for (size_t i = 0; i < launches->count; i++) {
        struct launch *launch = &launches->items[i];
        if (matched) {
            fill_in(session, launch, values + i * width);
        } else {
            launch->row.reason = "range_mismatch";
            launch->row.detail = strdup(why.text);
        }
    }
    free(values);
    return matched;
}
