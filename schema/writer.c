#include "schema/writer.h"

#include <stdlib.h>
#include <string.h>

#include "schema/database.h"
#include "schema/sample_codec.h"

extern const char write_sql[];

#define PATIENCE_MS 250
#define RECORD_PATIENCE_MS 3000
#define WRITTEN_SLOTS 16384

/* Each table, and what becomes of a row whose key is there already. So every row can be written
 * twice, and a batch that failed is simply written again. */
#define TABLES(X)                                                                                  \
    X(devices, IGNORE)                                                                             \
    X(device_metrics, IGNORE)                                                                      \
    X(kernels, IGNORE)                                                                             \
    X(shapes, IGNORE)                                                                              \
    X(nvtx_ranges, IGNORE)                                                                         \
    X(launches, REPLACE)                                                                           \
    X(launch_values, REPLACE)                                                                      \
    X(source_files, IGNORE)                                                                        \
    X(source_lines, IGNORE)                                                                        \
    X(functions, IGNORE)                                                                           \
    X(sites, IGNORE)                                                                               \
    X(inline_frames, IGNORE)                                                                       \
    X(traces, IGNORE)                                                                              \
    X(trace_sites, IGNORE)                                                                         \
    X(trace_arguments, IGNORE)                                                                     \
    X(site_samples, IGNORE)                                                                        \
    X(allocations, IGNORE)                                                                         \
    X(strays, IGNORE)                                                                              \
    X(host_frames, IGNORE)                                                                         \
    X(stacks, IGNORE)                                                                              \
    X(stack_frames, IGNORE)                                                                        \
    X(transfers, IGNORE)                                                                           \
    X(joint_traffic, IGNORE)                                                                       \
    X(events, IGNORE)

#define TABLE_CONSTANT(name, conflict) TABLE_##name,
enum table { TABLES(TABLE_CONSTANT) TABLE_COUNT };

#define TABLE_INSERT(name, conflict) "INSERT OR " #conflict " INTO " #name,
static const char *const insert_into[TABLE_COUNT] = {TABLES(TABLE_INSERT)};

struct writer {
    const char *path;
    const struct run_row *facts;
    sqlite3 *database;
    int64_t run_id;                 /* 0 until the run's row is committed */
    int status;                     /* the first failure of this transaction */
    int64_t written[WRITTEN_SLOTS]; /* ids lately written, to save repeating their rows */
    sqlite3_stmt *inserts[TABLE_COUNT];
};

/* A table's statement is made from its first row, so each is written from one place only. */
static void put_cells(struct writer *writer, enum table table, const struct cell *cells) {
    if (writer->status == SQLITE_OK)
        writer->status =
            sql_insert(writer->database, &writer->inserts[table], insert_into[table], cells);
}

#define PUT(writer, table, ...) put_cells(writer, TABLE_##table, CELLS(__VA_ARGS__))

#define XYZ_CELLS(name, known, values)                                                             \
    integer_cell_if(name "_x", known, (values)[0]),                                                \
        integer_cell_if(name "_y", known, (values)[1]),                                            \
        integer_cell_if(name "_z", known, (values)[2])

static bool is_new(struct writer *writer, int64_t id) {
    int64_t *slot = &writer->written[id % WRITTEN_SLOTS];
    bool fresh = *slot != id;
    *slot = id;
    return fresh;
}

static int64_t id_in_run(const struct writer *writer, int64_t number) {
    return number > 0 ? writer->run_id * IDS_PER_RUN + number : UNKNOWN;
}

static struct cell positive_cell(const char *name, int64_t value) {
    return integer_cell_if(name, value > 0, value);
}

static int64_t put_shape(struct writer *writer, const struct launch_row *launch) {
    const struct kernel_row *kernel = launch->kernel;
    int64_t id = shape_id(kernel, &launch->shape);
    bool has_shape = launch->kind != KIND_GRAPH;
    if (!is_new(writer, id))
        return id;
    PUT(writer, kernels, integer_cell("id", kernel->id), string_cell("mangled", kernel->mangled),
        string_cell("name", kernel->name), string_cell("base_name", kernel->base_name));
    PUT(writer, shapes, integer_cell("id", id), integer_cell("kernel_id", kernel->id),
        XYZ_CELLS("grid", has_shape, launch->shape.grid),
        XYZ_CELLS("block", has_shape, launch->shape.block));
    return id;
}

static int64_t put_nvtx_range(struct writer *writer, const char *name) {
    if (!name)
        return UNKNOWN;
    int64_t id = id_from_hash(hash_text(1, name));
    if (is_new(writer, id))
        PUT(writer, nvtx_ranges, integer_cell("id", id), string_cell("name", name));
    return id;
}

static int64_t put_source_file(struct writer *writer, const struct source_file_row *file) {
    if (!file)
        return UNKNOWN;
    if (is_new(writer, file->id))
        PUT(writer, source_files, integer_cell("id", file->id), string_cell("path", file->path),
            integer_cell("from_library", file->from_library));
    return file->id;
}

static void put_source_line(struct writer *writer, const struct source_line_row *line) {
    int64_t file = put_source_file(writer, line->file);
    if (line->text)
        PUT(writer, source_lines, integer_cell("file_id", file), integer_cell("line", line->line),
            string_cell("text", line->text));
}

static int64_t put_function(struct writer *writer, const struct function_row *function) {
    if (!function)
        return UNKNOWN;
    if (!is_new(writer, function->id))
        return function->id;
    int64_t file = put_source_file(writer, function->file);
    PUT(writer, functions, integer_cell("id", function->id), string_cell("name", function->name),
        count_cell("file_id", file), positive_cell("first_line", function->first_line),
        positive_cell("last_line", function->last_line));
    for (size_t i = 0; i < function->line_count; i++)
        put_source_line(writer, &function->lines[i]);
    return function->id;
}

static int64_t put_site(struct writer *writer, const struct site_row *site) {
    if (!is_new(writer, site->id))
        return site->id;
    int64_t function = put_function(writer, site->holder);
    PUT(writer, sites, integer_cell("id", site->id), string_cell("function", site->function),
        integer_cell("pc", site->pc), string_cell("space", space_names[site->space]),
        string_cell("op", op_names[site->op]),
        string_cell("instruction", instruction_names[site->instruction]),
        integer_cell("width", site->width), string_cell("file", site->file),
        integer_cell_if("line", site->file != NULL, site->line),
        string_cell("source", site->source), count_cell("function_id", function));
    for (size_t depth = 0; depth < site->frame_count; depth++) {
        const struct source_line_row *frame = &site->frames[depth];
        put_source_line(writer, frame);
        PUT(writer, inline_frames, integer_cell("site_id", site->id),
            integer_cell("depth", (int64_t)depth), integer_cell("file_id", frame->file->id),
            integer_cell("line", frame->line));
    }
    return site->id;
}

static int64_t put_allocation(struct writer *writer, const struct allocation_row *allocation) {
    int64_t id = id_in_run(writer, allocation->number);
    if (id != UNKNOWN && is_new(writer, id))
        PUT(writer, allocations, integer_cell("id", id), string_cell("kind", allocation->kind),
            integer_cell("address", (int64_t)allocation->address),
            integer_cell("size", (int64_t)allocation->size));
    return id;
}

static void put_samples(struct writer *writer, int64_t trace_id, const struct traced_site *site) {
    uint8_t *bytes = malloc(site->sample_count * MAX_ENCODED_SAMPLE);
    if (!bytes) {
        writer->status = SQLITE_NOMEM;
        return;
    }
    for (size_t i = 0; i < site->sample_count; i++)
        put_allocation(writer, &site->samples[i].allocation);
    size_t size = samples_encode(site->samples, site->sample_count, bytes);
    PUT(writer, site_samples, integer_cell("trace_id", trace_id),
        integer_cell("site_id", site->site->id), integer_cell("run_id", writer->run_id),
        integer_cell_if("lowest", site->has_range, (int64_t)site->lowest),
        integer_cell_if("highest", site->has_range, (int64_t)site->highest),
        integer_cell_if("address_sum", site->has_address_sum, (int64_t)site->address_sum),
        blob_cell("samples", bytes, size));
    free(bytes);
}

static void put_traced_site(struct writer *writer, int64_t trace_id,
                            const struct traced_site *site) {
    const struct site_totals *totals = &site->totals;
    sqlite3_str *histogram = sqlite3_str_new(NULL);
    for (size_t i = 0; i < site->class_count; i++)
        sqlite3_str_appendf(histogram, "%c[%u,%u,%lld]", i ? ',' : '[', site->classes[i].cost,
                            site->classes[i].ideal, (long long)site->classes[i].requests);
    sqlite3_str_appendall(histogram, "]");
    int64_t site_id = put_site(writer, site->site);
    PUT(writer, trace_sites, integer_cell("trace_id", trace_id), integer_cell("site_id", site_id),
        integer_cell("requests", totals->requests), integer_cell("lanes", totals->lanes),
        integer_cell("bytes", totals->bytes), integer_cell("cost", totals->cost),
        integer_cell("ideal", totals->ideal), integer_cell("lines", totals->lines),
        string_cell("histogram", sqlite3_str_value(histogram)));
    sqlite3_free(sqlite3_str_finish(histogram));
    if (site->sample_count)
        put_samples(writer, trace_id, site);
}

static void put_stray(struct writer *writer, int64_t launch_id, const struct stray_row *stray) {
    int64_t site_id = put_site(writer, stray->site);
    int64_t allocation = put_allocation(writer, &stray->nearest);
    bool is_shared = stray->site->space == SPACE_SHARED;
    PUT(writer, strays, integer_cell("launch_id", launch_id), integer_cell("site_id", site_id),
        integer_cell("address", (int64_t)stray->address), XYZ_CELLS("block", true, stray->block),
        XYZ_CELLS("thread", true, stray->thread), count_cell("allocation_id", allocation),
        string_cell("problem",
                    stray->problem == ACCESS_OUTSIDE ? NULL : access_problem_names[stray->problem]),
        count_cell("shared_bytes", is_shared ? stray->shared_bytes : UNKNOWN));
}

static void put_argument(struct writer *writer, int64_t trace_id,
                         const struct argument_row *argument) {
    int64_t allocation = put_allocation(writer, &argument->allocation);
    PUT(writer, trace_arguments, integer_cell("trace_id", trace_id),
        integer_cell("position", argument->position), integer_cell("offset", argument->offset),
        integer_cell("size", argument->size), integer_cell("value", (int64_t)argument->value),
        count_cell("allocation_id", allocation));
}

static void put_trace(struct writer *writer, int64_t launch_id, int64_t trace_id,
                      const struct trace_rows *trace) {
    if (trace->is_first) {
        int64_t kernel = put_function(writer, trace->kernel);
        PUT(writer, traces, integer_cell("id", trace_id), count_cell("function_id", kernel),
            count_cell("uses_tensor_maps", trace->uses_tensor_maps),
            count_cell("child_grids", trace->child_grids));
    }
    for (size_t i = 0; i < trace->argument_count; i++)
        put_argument(writer, trace_id, &trace->arguments[i]);
    for (size_t i = 0; i < trace->site_count; i++)
        put_traced_site(writer, trace_id, &trace->sites[i]);
    for (size_t i = 0; i < trace->stray_count; i++)
        put_stray(writer, launch_id, &trace->strays[i]);
}

static void put_launch(struct writer *writer, const struct launch_row *launch) {
    int64_t id = id_in_run(writer, launch->seq);
    int64_t shape = put_shape(writer, launch);
    int64_t nvtx = put_nvtx_range(writer, launch->nvtx);
    bool timed = launch->figures[DURATION_NS] != UNKNOWN;
#define FIGURE_CELL(constant, column) count_cell(column, launch->figures[constant]),
    PUT(writer, launches, integer_cell("id", id), integer_cell("shape_id", shape),
        string_cell("kind", kind_names[launch->kind]), count_cell("device", launch->device),
        count_cell("stream", launch->stream), count_cell("nvtx_id", nvtx),
        string_cell("status", status_names[launch->status]), string_cell("reason", launch->reason),
        string_cell("detail", launch->detail), count_cell("trace_id", launch->trace_id),
        string_cell("requests_source", launch->requests_source),
        positive_cell("stack_id", launch->origin.stack_id),
        count_cell("registers", launch->registers),
        count_cell("shared_bytes", launch->shared_bytes),
        count_cell("local_bytes", launch->local_bytes), count_cell("start_ns", launch->start_ns),
        positive_cell("joint", launch->joint),
        FIGURES(FIGURE_CELL)
            integer_cell_if("duration_inflated", timed, launch->duration_inflated));
    for (int64_t i = 0; i < launch->value_count; i++)
        PUT(writer, launch_values, integer_cell("launch_id", id),
            integer_cell("position", launch->first_value + i),
            number_cell("value", launch->values[i]));
    if (launch->trace)
        put_trace(writer, id, launch->trace_id, launch->trace);
}

static void put_transfer(struct writer *writer, const struct timed_transfer_row *transfer) {
    int64_t nvtx = put_nvtx_range(writer, transfer->nvtx);
    PUT(writer, transfers, integer_cell("run_id", writer->run_id),
        integer_cell("number", transfer->number), positive_cell("after_seq", transfer->after_seq),
        string_cell("kind", transfer->kind), string_cell("direction", transfer->direction),
        count_cell("device", transfer->device), count_cell("stream", transfer->stream),
        count_cell("nvtx_id", nvtx), positive_cell("stack_id", transfer->stack_id),
        integer_cell("bytes", transfer->bytes), count_cell("start_ns", transfer->start_ns),
        count_cell("duration_ns", transfer->duration_ns), positive_cell("joint", transfer->joint));
}

static void put_joint(struct writer *writer, const struct joint_row *joint) {
#define JOINT_CELL(figure) count_cell(figure_names[figure], joint->figures[figure])
    PUT(writer, joint_traffic, integer_cell("run_id", writer->run_id),
        integer_cell("number", joint->number), integer_cell("device", joint->device),
        count_cell("start_ns", joint->start_ns), JOINT_CELL(DURATION_NS), JOINT_CELL(LOAD_SECTORS),
        JOINT_CELL(STORE_SECTORS), JOINT_CELL(L1_OTHER_SECTORS), JOINT_CELL(L2_READ_SECTORS),
        JOINT_CELL(L2_WRITE_SECTORS), JOINT_CELL(DRAM_READ_SECTORS),
        JOINT_CELL(DRAM_WRITE_SECTORS));
}

static void put_device(struct writer *writer, const struct device_row *device) {
    PUT(writer, devices, integer_cell("run_id", writer->run_id),
        integer_cell("device", device->device), string_cell("name", device->name),
        string_cell("compute_capability", device->compute_capability),
        integer_cell("multiprocessors", device->multiprocessors),
        integer_cell("l2_bytes", device->l2_bytes), integer_cell("watchdog", device->watchdog),
        positive_cell("sm_clock_khz", device->sm_clock_khz),
        positive_cell("memory_clock_khz", device->memory_clock_khz),
        positive_cell("memory_bus_bits", device->memory_bus_bits),
        positive_cell("threads_per_sm", device->threads_per_sm),
        positive_cell("blocks_per_sm", device->blocks_per_sm),
        positive_cell("registers_per_sm", device->registers_per_sm),
        positive_cell("shared_bytes_per_sm", device->shared_bytes_per_sm));
}

static void put_metric(struct writer *writer, const struct metric_row *metric) {
    PUT(writer, device_metrics, integer_cell("run_id", writer->run_id),
        integer_cell("device", metric->device), integer_cell("position", metric->position),
        string_cell("name", metric->name),
        string_cell("figure", metric->figure == NO_FIGURE ? NULL : figure_names[metric->figure]),
        integer_cell("requested", metric->requested));
}

static void put_event(struct writer *writer, const struct event_row *event) {
    PUT(writer, events, integer_cell("run_id", writer->run_id),
        integer_cell("number", event->number), string_cell("kind", event->kind),
        count_cell("launch_id", id_in_run(writer, event->seq)), string_cell("call", event->call),
        string_cell("code", event->code), string_cell("detail", event->detail));
}

static int64_t put_host_frame(struct writer *writer, const struct host_frame_row *frame) {
    if (!frame)
        return UNKNOWN;
    if (is_new(writer, frame->id))
        PUT(writer, host_frames, integer_cell("id", frame->id),
            string_cell("language", frame->object ? "native" : "python"),
            string_cell("function", frame->function), string_cell("file", frame->file),
            positive_cell("line", frame->line), string_cell("source", frame->source),
            string_cell("object", frame->object),
            integer_cell_if("offset", frame->object != NULL, (int64_t)frame->offset));
    return frame->id;
}

static void put_stack(struct writer *writer, const struct stack_row *stack) {
    int64_t origin = put_host_frame(writer, stack->origin);
    PUT(writer, stacks, integer_cell("id", stack->id), count_cell("origin_id", origin),
        string_cell("operator", stack->operator_name),
        string_cell("autograd_node", stack->autograd_node));
    for (size_t depth = 0; depth < stack->count; depth++) {
        int64_t frame = put_host_frame(writer, stack->frames[depth]);
        PUT(writer, stack_frames, integer_cell("stack_id", stack->id),
            integer_cell("depth", (int64_t)depth), integer_cell("frame_id", frame));
    }
}

static void put_row(struct writer *writer, const struct row *row) {
    switch (row->type) {
    case ROW_LAUNCH:
        put_launch(writer, &row->launch);
        break;
    case ROW_DEVICE:
        put_device(writer, &row->device);
        break;
    case ROW_METRIC:
        put_metric(writer, &row->metric);
        break;
    case ROW_EVENT:
        put_event(writer, &row->event);
        break;
    case ROW_STACK:
        put_stack(writer, &row->stack);
        break;
    case ROW_TRANSFER:
        put_transfer(writer, &row->transfer);
        break;
    case ROW_JOINT:
        put_joint(writer, &row->joint);
        break;
    }
}

static int add_recording(sqlite3 *database, const char *name, const char *command) {
    return sql_run(database, write_sql, "recording",
                   CELLS(string_cell(":name", name), string_cell(":command", command)));
}

static void put_run(struct writer *writer) {
    const struct run_row *run = writer->facts;
    if (writer->status == SQLITE_OK)
        writer->status = add_recording(writer->database, run->recording, run->command);
    if (writer->status == SQLITE_OK)
        writer->status = sql_run(
            writer->database, write_sql, "run",
            CELLS(integer_cell(":token", run->token), string_cell(":recording", run->recording),
                  string_cell(":mode", run->mode), string_cell(":host", run->host),
                  integer_cell(":pid", run->pid), string_cell(":command", run->command),
                  string_cell(":options", run->options),
                  string_cell(":tool_version", SECTORLENS_VERSION),
                  count_cell(":driver_version", run->driver_version),
                  string_cell(":library", run->library),
                  count_cell(":library_version", run->library_version)));
    writer->run_id = sqlite3_last_insert_rowid(writer->database);
}

static void put_run_end(struct writer *writer, const struct run_end *end) {
    if (writer->status == SQLITE_OK)
        writer->status = sql_run(
            writer->database, write_sql, "run_end",
            CELLS(integer_cell(":id", writer->run_id), integer_cell(":finished", end->finished),
                  integer_cell(":unwritten_launches", end->unwritten_launches)));
}

static int transact(struct writer *writer, const struct row *rows, size_t count,
                    const struct run_end *end, struct error *error) {
    int64_t committed_run = writer->run_id;
    writer->status = sqlite3_exec(writer->database, "BEGIN EXCLUSIVE", NULL, NULL, NULL);
    if (!committed_run)
        put_run(writer);
    for (size_t i = 0; i < count && writer->status == SQLITE_OK; i++)
        put_row(writer, &rows[i]);
    if (end)
        put_run_end(writer, end);
    if (writer->status == SQLITE_OK)
        writer->status = sqlite3_exec(writer->database, "COMMIT", NULL, NULL, NULL);
    if (writer->status != SQLITE_OK) {
        fail(error, "cannot write %s: %s", writer->path, sqlite3_errstr(writer->status));
        sqlite3_exec(writer->database, "ROLLBACK", NULL, NULL, NULL);
        memset(writer->written, 0, sizeof writer->written);
        writer->run_id = committed_run;
    }
    return writer->status;
}

enum write_result writer_write(struct writer *writer, const struct row *rows, size_t count,
                               const struct run_end *end, struct error *error) {
    int status = SQLITE_OK;
    if (!writer->database)
        status = database_open_for_writing(writer->path, PATIENCE_MS, &writer->database, error);
    if (status == SQLITE_OK)
        status = transact(writer, rows, count, end, error);
    if (status == SQLITE_OK)
        return WRITE_DONE;
    return status == SQLITE_BUSY ? WRITE_BUSY : WRITE_FAILED;
}

struct writer *writer_new(const char *path, const struct run_row *run) {
    struct writer *writer = calloc(1, sizeof *writer);
    if (writer) {
        writer->path = path;
        writer->facts = run;
    }
    return writer;
}

void writer_free(struct writer *writer) {
    if (!writer)
        return;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        sqlite3_finalize(writer->inserts[i]);
    sqlite3_close(writer->database);
    free(writer);
}

bool writer_add_recording(const char *path, const char *name, const char *command,
                          struct error *error) {
    sqlite3 *database = NULL;
    int status = database_open_for_writing(path, RECORD_PATIENCE_MS, &database, error);
    if (status == SQLITE_OK && (status = add_recording(database, name, command)) != SQLITE_OK)
        fail(error, "cannot write %s: %s", path, sqlite3_errstr(status));
    sqlite3_close(database);
    return status == SQLITE_OK || status == SQLITE_BUSY; /* the collector outwaits a lock */
}
