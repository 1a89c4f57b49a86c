/* Sums launches by kernel shape. That is done here and not in SQL, which would sort them first. */
#include <string.h>

#include "tools/load/reader.h"

/* Keys are hashes, so their low bits find most objects without a walk down the tree. */
struct index {
    struct map map;
    struct {
        uint64_t key;
        void *object;
    } recent[1 << 13];
};

/* The columns of a launch beside its figures. There may be millions of rows, so each name is looked
 * up once. */
#define LAUNCH_COLUMNS(X)                                                                          \
    X(id)                                                                                          \
    X(shape_id)                                                                                    \
    X(nvtx_id)                                                                                     \
    X(stack_id)                                                                                    \
    X(status)                                                                                      \
    X(reason)                                                                                      \
    X(detail)                                                                                      \
    X(trace_id)                                                                                    \
    X(is_node)                                                                                     \
    X(device)                                                                                      \
    X(start_ns)                                                                                    \
    X(joint)                                                                                       \
    X(duration_inflated)

struct loader {
    struct recording *recording;
    const struct run *run;
    sqlite3_stmt *shape, *resources, *launches;
    sqlite3_value **row; /* of `launches` */
    struct {
#define DECLARE(name) int name;
        LAUNCH_COLUMNS(DECLARE)
        int figures[FIGURE_COUNT];
    } at;
    struct index kernels, traces, outcomes;
};

/* `column` is one of `loader->at`, and negative if this mode's launches lack it. */
static int64_t count_at(const struct loader *loader, int column) {
    return column < 0 ? UNKNOWN : value_count(loader->row[column]);
}

/* It lasts until the next launch. */
static const char *text_at(const struct loader *loader, int column) {
    return (const char *)sqlite3_value_text(loader->row[column]);
}

static void *obtain(struct index *index, uint64_t key, size_t size) {
    __typeof__(&*index->recent) slot = &index->recent[key % COUNT_OF(index->recent)];
    if (!slot->object || slot->key != key)
        slot->object = map_entry(&index->map, key, size);
    slot->key = key;
    return slot->object;
}

static void describe(struct loader *loader, struct kernel_shape *kernel, int64_t shape,
                     int64_t nvtx) {
    struct recording *recording = loader->recording;
    sqlite3_stmt *row = loader->shape;
    sql_bind(row, "in", shape, nvtx);
    if (!next_row(row))
        die("%s is damaged: a launch has no kernel", recording->path);
    named_triple(row, "grid", kernel->shape.grid);
    named_triple(row, "block", kernel->shape.block);
    kernel->is_graph = named_count(row, "grid_x") == UNKNOWN;
    kernel->kernel_id = named_count(row, "kernel_id");
    kernel->name = named_text(row, "name");
    kernel->base_name = named_text(row, "base_name");
    kernel->nvtx = named_text(row, "nvtx");
    kernel->registers = kernel->local_bytes = kernel->shared_bytes = UNKNOWN;
    kernel->uses_tensor_maps = UNKNOWN;
    const struct kernel_filter *filter = &recording->selection->filter;
    kernel->wanted =
        kernel_filter_matches(filter, filtered_name(filter, kernel->base_name, kernel->name));
    recording->matches_demangled |= !kernel->wanted &&
                                    kernel_filter_matches(filter, kernel->name) &&
                                    !kernel_filter_excludes(filter, kernel->base_name);
    if (kernel->wanted)
        *APPEND(recording->kernels) = kernel;
}

static struct kernel_shape *kernel_for(struct loader *loader, int64_t shape, int64_t nvtx,
                                       int64_t stack) {
    const enum grouping grouping = loader->recording->selection->grouping;
    const struct launch_origin *origin = origin_of_stack(loader->recording->reader, stack);
    if (grouping != GROUP_BY_NVTX)
        nvtx = UNKNOWN;
    uint64_t group = (uint64_t)nvtx << 11;
    if (grouping > GROUP_BY_NVTX)
        group = origin_group(origin, grouping);
    struct kernel_shape *kernel = obtain(&loader->kernels, (uint64_t)shape ^ group, sizeof *kernel);
    if (!kernel->name) {
        describe(loader, kernel, shape, nvtx);
        kernel->grouping = grouping;
        kernel->group = group;
        kernel->origin = *origin;
    } else if (origin != kernel->last_origin) {
        origin_keep_common(&kernel->origin, origin);
        if (origin_group(origin, GROUP_BY_ORIGIN) !=
            origin_group(kernel->last_origin, GROUP_BY_ORIGIN))
            loader->recording->joins_origins = true;
    }
    kernel->last_origin = origin;
    return kernel;
}

static void add_outcome(struct loader *loader, const struct kernel_shape *kernel,
                        enum status status) {
    const char *reason = text_at(loader, loader->at.reason);
    const char *detail = text_at(loader, loader->at.detail);
    uint64_t key = hash_text(status, reason);
    if (status == STATUS_REJECTED && reason && strcmp(reason, "after_fault") != 0)
        key = hash_text(key + kernel->key, detail);
    struct outcome *outcome = obtain(&loader->outcomes, key, sizeof *outcome);
    if (outcome->launches++)
        return;
    outcome->status = status;
    outcome->reason = format("%s", reason ? reason : "unknown");
    outcome->detail = detail ? format("%s", detail) : NULL;
    outcome->kernel = kernel;
    outcome->first_launch = count_at(loader, loader->at.id);
    *APPEND(loader->recording->outcomes) = outcome;
}

static void add_trace(struct loader *loader, struct kernel_shape *kernel) {
    int64_t id = count_at(loader, loader->at.trace_id);
    struct trace_use *use = obtain(&loader->traces, (uint64_t)id ^ kernel->key << 7, sizeof *use);
    if (use->launches++)
        return;
    use->id = id;
    use->first_launch = count_at(loader, loader->at.id);
    *APPEND(kernel->traces) = use;
}

/* What a mode's first measured launch says for all. */
static void add_resources(const struct loader *loader, struct kernel_shape *kernel) {
    sqlite3_stmt *row = loader->resources;
    sql_bind(row, "i", count_at(loader, loader->at.id));
    next_row(row);
    kernel->modes[loader->run->mode].requests_source = named_text(row, "requests_source");
    if (kernel->device)
        return;
    kernel->registers = named_count(row, "registers");
    kernel->local_bytes = named_count(row, "local_bytes");
    kernel->shared_bytes = named_count(row, "shared_bytes");
    kernel->copies_async = named_flag(row, "async_requests");
    EACH_ITEM (device, loader->run->devices)
        if (device->device == named_count(row, "device"))
            kernel->device = device;
}

/* Most recordings have no inflated time, and need no second list of their durations. */
static void add_duration(struct launch_sums *sums, int64_t duration, bool inflated) {
    if (inflated && !sums->inflated)
        EACH_ITEM (point, sums->points)
            if (point->duration != UNKNOWN)
                *APPEND(sums->true_durations) = point->duration;
    if (!inflated && sums->inflated && duration != UNKNOWN)
        *APPEND(sums->true_durations) = duration;
    sums->inflated += inflated;
}

static struct launch_point add_figures(const struct loader *loader, struct launch_sums *sums) {
    int64_t figures[FIGURE_COUNT];
    int known = 0;
    for (int i = 0; i < FIGURE_COUNT; i++) {
        figures[i] = count_at(loader, loader->at.figures[i]);
        sums->sums[i] += MAX(figures[i], 0);
        sums->known[i] += figures[i] != UNKNOWN;
        known += figures[i] != UNKNOWN;
    }
    sums->only_timed += known == 1 && figures[DURATION_NS] != UNKNOWN;
    add_duration(sums, figures[DURATION_NS], count_at(loader, loader->at.duration_inflated) > 0);
    return (struct launch_point){.duration = figures[DURATION_NS],
                                 .load_sectors = figures[LOAD_SECTORS],
                                 .store_sectors = figures[STORE_SECTORS]};
}

/* In fast mode a lost launch can have a duration, which stands with those of the measured ones. */
static void add_timing(const struct loader *loader, struct launch_sums *sums, enum status status,
                       struct launch_point *point) {
    const int64_t duration = count_at(loader, loader->at.figures[DURATION_NS]);
    sums->joint += count_at(loader, loader->at.joint) != UNKNOWN;
    add_span(loader->recording, loader->run, count_at(loader, loader->at.device),
             count_at(loader, loader->at.start_ns), duration);
    if (duration == UNKNOWN || status != STATUS_LOST)
        return;
    point->duration = duration;
    sums->sums[DURATION_NS] += duration;
    sums->known[DURATION_NS]++;
}

static void add_launch(void *context, sqlite3_value **row) {
    struct loader *loader = context;
    struct recording *recording = loader->recording;
    const struct run *run = loader->run;
    loader->row = row;
    struct kernel_shape *kernel =
        kernel_for(loader, count_at(loader, loader->at.shape_id),
                   count_at(loader, loader->at.nvtx_id), count_at(loader, loader->at.stack_id));
    if (!kernel->wanted) {
        recording->unwanted++;
        return;
    }
    if (!kernel->first_launch)
        kernel->first_launch = count_at(loader, loader->at.id);

    struct launch_sums *sums = &kernel->modes[run->mode];
    enum status status = (enum status)word_among(text_at(loader, loader->at.status), status_names,
                                                 STATUS_COUNT, loader->launches, loader->at.status);
    struct launch_point point = {UNKNOWN, UNKNOWN, UNKNOWN};
    if (status == STATUS_MEASURED)
        point = add_figures(loader, sums);
    else
        add_outcome(loader, kernel, status);
    if (run->mode == MODE_FAST)
        add_timing(loader, sums, status, &point);
    if (status == STATUS_MEASURED && !sums->by_status[STATUS_MEASURED])
        add_resources(loader, kernel);
    if (status == STATUS_MEASURED && run->mode == MODE_LANES)
        add_trace(loader, kernel);
    if (run->watchdog && point.duration > recording->slowest_watched_ns) {
        recording->slowest_watched = kernel;
        recording->slowest_watched_ns = point.duration;
    }

    *APPEND(sums->points) = point;
    if (status == STATUS_FAULTED && !sums->first_fault)
        sums->first_fault = sums->points.count;
    sums->launches++;
    sums->by_status[status]++;
    sums->graph_nodes += count_at(loader, loader->at.is_node) > 0;
    sums->runs += sums->last_run != run->id;
    sums->last_run = run->id;
    recording->launches++;
    recording->measured += status == STATUS_MEASURED;
}

static const char *statement_for(enum mode mode) {
    if (mode == MODE_LANES)
        return "traced_launches";
    return mode == MODE_FAST ? "fast_launches" : "launches";
}

static void add_launches(struct loader *loader) {
    sqlite3_stmt *row =
        statement(loader->recording->reader->database, statement_for(loader->run->mode));
    loader->launches = row;
#define LOOK_UP(name) loader->at.name = column_named(row, #name);
    LAUNCH_COLUMNS(LOOK_UP)
    for (int i = 0; i < FIGURE_COUNT; i++)
        loader->at.figures[i] = column_named(row, figure_names[i]);
    visit_rows(row, loader->run->id, add_launch, loader);
    sqlite3_finalize(row);
}

static void add_value(struct loader *loader, sqlite3_stmt *row) {
    struct kernel_shape *kernel =
        kernel_for(loader, named_count(row, "shape_id"), named_count(row, "nvtx_id"),
                   named_count(row, "stack_id"));
    const char *name = (const char *)sqlite3_column_text(row, column_named(row, "name"));
    struct metric_sum *found = NULL;
    EACH_ITEM (metric, kernel->metrics)
        if (strcmp(metric->name, name) == 0)
            found = metric;
    if (!found) {
        found = APPEND(kernel->metrics);
        found->name = format("%s", name);
        found->requested = named_flag(row, "requested");
    }
    found->sum += sqlite3_column_double(row, column_named(row, "value"));
    found->launches++;
}

void read_launches(struct recording *recording) {
    sqlite3 *database = recording->reader->database;
    struct loader loader = {.recording = recording,
                            .shape = statement(database, "shape"),
                            .resources = statement(database, "resources")};
    EACH_ITEM (run, recording->runs) {
        loader.run = run;
        add_launches(&loader);
        EACH_ROW (row, database, "values", run->id)
            add_value(&loader, row);
    }
    sqlite3_finalize(loader.shape);
    sqlite3_finalize(loader.resources);
}
