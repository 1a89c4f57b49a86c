#include <inttypes.h>
#include <stdio.h>

#include "tools/load/reader.h"

static _Noreturn void die_without(const char *path, int64_t id) {
    if (id == NEWEST_RECORDING)
        die("%s holds no recording", path);
    if (id < 0)
        die("%s holds no earlier recording to compare with", path);
    die("%s has no recording %" PRId64
        "; `sectorlens query DB 'SELECT * FROM recordings'` lists them",
        path, id);
}

static struct device_row device_of(sqlite3_stmt *row) {
    struct device_row device = {0};
#define READ(column) device.column = MAX(named_count(row, #column), 0)
    READ(device);
    READ(multiprocessors);
    READ(l2_bytes);
    READ(watchdog);
    READ(sm_clock_khz);
    READ(memory_clock_khz);
    READ(memory_bus_bits);
    READ(threads_per_sm);
    READ(blocks_per_sm);
    READ(registers_per_sm);
    READ(shared_bytes_per_sm);
    snprintf(device.name, sizeof device.name, "%s", named_text(row, "name"));
    snprintf(device.compute_capability, sizeof device.compute_capability, "%s",
             named_text(row, "compute_capability"));
    return device;
}

static void read_runs(struct recording *recording) {
    sqlite3 *database = recording->reader->database;
    EACH_ROW (row, database, "runs", recording->id) {
        struct run *run = APPEND(recording->runs);
        *run = (struct run){.id = named_count(row, "run_id"),
                            .pid = named_count(row, "pid"),
                            .unwritten = named_count(row, "unwritten_launches"),
                            .mode = (enum mode)NAMED_WORD(row, "mode", mode_names),
                            .host = named_text(row, "host"),
                            .gpu = named_text(row, "gpu"),
                            .finished = named_flag(row, "finished")};
        EACH_ROW (device, database, "devices", run->id) {
            *APPEND(run->devices) = device_of(device);
            run->watchdog |= named_flag(device, "watchdog");
        }
        recording->has_mode[run->mode] = true;
    }
    recording->run_table = table_of(statement_with(database, "runs", recording->id));
}

struct recording *recording_open(const char *path, const struct selection *selection, int64_t id) {
    struct recording *recording = allocate(1, sizeof *recording);
    sqlite3 *database = open_database(path);
    recording->reader = allocate(1, sizeof *recording->reader);
    recording->reader->database = database;
    recording->selection = selection;
    recording->path = path;
    /* One view of a file that is still growing. */
    sqlite3_exec(database, "BEGIN", NULL, NULL, NULL);
    EACH_ROW (row, database, "recording", id) {
        recording->id = named_count(row, "id");
        recording->command = named_text(row, "command");
    }
    if (!recording->command)
        die_without(sqlite3_db_filename(database, "main"), id);
    read_runs(recording);
    return recording;
}

bool database_has_ranges(const struct recording *opened) {
    sqlite3_stmt *row = statement(opened->reader->database, "any_range");
    const bool found = next_row(row);
    sqlite3_finalize(row);
    return found;
}

static struct event event_of(sqlite3_stmt *row) {
    return (struct event){.kind = named_text(row, "kind"),
                          .call = named_text(row, "call"),
                          .code = named_text(row, "code"),
                          .detail = named_text(row, "detail"),
                          .run_id = named_count(row, "run_id"),
                          .times = named_count(row, "times"),
                          .launch_id = named_count(row, "launch_id"),
                          .kernel = named_text(row, "kernel"),
                          .reason = named_text(row, "reason")};
}

static struct stray stray_of(sqlite3_stmt *row) {
    struct stray stray = {.launch_id = named_count(row, "launch_id"),
                          .kernel = named_text(row, "kernel"),
                          .address = named_text(row, "address"),
                          .site = {.file = named_text(row, "file"),
                                   .source = named_text(row, "source"),
                                   .pc = (uint32_t)named_count(row, "pc"),
                                   .line = (uint32_t)named_count(row, "line"),
                                   .width = (uint32_t)named_count(row, "width"),
                                   .space = (enum space)NAMED_WORD(row, "space", space_names),
                                   .op = (enum op)NAMED_WORD(row, "op", op_names)},
                          .allocation = named_count(row, "allocation"),
                          .offset = named_count(row, "offset"),
                          .size = named_count(row, "size"),
                          .problem =
                              (enum access_problem)NAMED_WORD(row, "problem", access_problem_names),
                          .faulted = named_flag(row, "faulted")};
    named_triple(row, "block", stray.block);
    named_triple(row, "thread", stray.thread);
    return stray;
}

static struct requested_metric requested_metric_of(sqlite3_stmt *row) {
    struct requested_metric metric = {.name = named_text(row, "name"), .figure = NO_FIGURE};
    if (named_text(row, "figure"))
        metric.figure = (enum figure)NAMED_WORD(row, "figure", figure_names);
    return metric;
}

static void find_unmatched(struct recording *recording) {
    const struct kernel_pattern *pattern = recording->selection->filter.wanted;
    for (; pattern; pattern = pattern->next) {
        bool matched = false;
        EACH_ITEM (kernel, recording->kernels)
            matched = matched || kernel_pattern_matches(
                                     pattern, filtered_name(&recording->selection->filter,
                                                            (*kernel)->base_name, (*kernel)->name));
        if (!matched && !kernel_filter_excludes(&recording->selection->filter, pattern->text))
            *APPEND(recording->unmatched) = pattern->text;
    }
}

void recording_read(struct recording *recording) {
    sqlite3 *database = recording->reader->database;
    read_launches(recording);
    read_sites(recording);
    read_transfers(recording);
    read_joint_traffic(recording);
    find_unmatched(recording);
    EACH_ROW (row, database, "events", recording->id)
        *APPEND(recording->events) = event_of(row);
    EACH_ROW (row, database, "strays", recording->id)
        *APPEND(recording->strays) = stray_of(row);
    EACH_ROW (row, database, "requested_metrics", recording->id)
        *APPEND(recording->requested_metrics) = requested_metric_of(row);
    sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
}
