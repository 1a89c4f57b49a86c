#include "schema/rows.h"

#include <stdlib.h>
#include <string.h>

#define FIGURE_COLUMN(constant, column) column,
const char *const figure_names[FIGURE_COUNT] = {FIGURES(FIGURE_COLUMN)};
const char *const status_names[STATUS_COUNT] = {"measured", "skipped", "rejected", "faulted",
                                                "lost"};
const char *const kind_names[3] = {"kernel", "graph_node", "graph"};
const char *const space_names[3] = {"global", "shared", "local"};
const char *const op_names[3] = {"load", "store", "atomic"};
const char *const instruction_names[INSTRUCTION_COUNT] = {"plain",  "async", "matrix",
                                                          "remote", "bulk",  "bypass"};
const char *const access_problem_names[ACCESS_PROBLEMS] = {"outside", "misaligned",
                                                           "shared_overrun"};

struct launch_row launch_row_new(const struct kernel_row *kernel, enum launch_kind kind,
                                 struct shape shape) {
    struct launch_row row = {.kernel = kernel,
                             .kind = kind,
                             .shape = shape,
                             .device = UNKNOWN,
                             .stream = UNKNOWN,
                             .trace_id = UNKNOWN,
                             .registers = UNKNOWN,
                             .local_bytes = UNKNOWN,
                             .shared_bytes = UNKNOWN,
                             .start_ns = UNKNOWN};
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        row.figures[i] = UNKNOWN;
    return row;
}

int64_t shape_id(const struct kernel_row *kernel, const struct shape *shape) {
    return id_from_hash(hash_bytes((uint64_t)kernel->id, shape, sizeof *shape));
}

void trace_rows_free(struct trace_rows *trace) {
    if (!trace)
        return;
    for (size_t i = 0; i < trace->site_count; i++) {
        free(trace->sites[i].classes);
        free(trace->sites[i].samples);
    }
    free(trace->sites);
    free(trace->strays);
    free(trace->arguments);
    free(trace);
}

void row_free(struct row *row) {
    if (row->type == ROW_LAUNCH) {
        free(row->launch.nvtx);
        free(row->launch.detail);
        free(row->launch.values);
        trace_rows_free(row->launch.trace);
    } else if (row->type == ROW_METRIC) {
        free(row->metric.name);
    } else if (row->type == ROW_EVENT) {
        free(row->event.call);
        free(row->event.code);
        free(row->event.detail);
    } else if (row->type == ROW_STACK) {
        free((void *)row->stack.frames);
        free(row->stack.operator_name);
        free(row->stack.autograd_node);
    } else if (row->type == ROW_TRANSFER) {
        free(row->transfer.nvtx);
    }
}

size_t row_weight(const struct row *row) {
    size_t bytes = sizeof *row;
    if (row->type != ROW_LAUNCH)
        return bytes;
    const struct launch_row *launch = &row->launch;
    bytes +=
        launch->value_count * sizeof *launch->values + (launch->nvtx ? strlen(launch->nvtx) : 0);
    for (size_t i = 0; launch->trace && i < launch->trace->site_count; i++) {
        const struct traced_site *site = &launch->trace->sites[i];
        bytes += sizeof *site + site->class_count * sizeof *site->classes +
                 site->sample_count * sizeof *site->samples;
    }
    return bytes;
}
