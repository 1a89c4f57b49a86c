#include "tools/analysis/profile.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/map.h"
#include "tools/analysis/ranking.h"
#include "tools/analysis/reading.h"
#include "tools/analysis/traces.h"

const struct direction directions[2] = {{"load", "loads", LOAD_REQUESTS, LOAD_SECTORS,
                                         L2_READ_SECTORS, L2_READ_REQUESTS, DRAM_READ_SECTORS},
                                        {"store", "stores", STORE_REQUESTS, STORE_SECTORS,
                                         L2_WRITE_SECTORS, L2_WRITE_REQUESTS, DRAM_WRITE_SECTORS}};

/* The columns of the `launches` statement that follow the figures. */
enum {
    ID = FIGURE_COUNT,
    SHAPE_ID,
    NVTX_ID,
    STATUS,
    TRACE_ID,
    INFLATED,
    IS_NODE,
    SOURCE,
    REASON,
    DETAIL
};

/* Keys are hashes, so their low bits find most objects without a walk down the tree. */
struct index {
    struct map map;
    struct {
        uint64_t key;
        void *object;
    } recent[1 << 13];
};

/* Launches are summed here rather than in SQL, which would have to sort them all first. */
struct loader {
    struct profile *profile;
    sqlite3_stmt *shape;
    struct index groups, traces, outcomes;
};

static void *obtain(struct index *index, uint64_t key, size_t size) {
    __typeof__(&*index->recent) slot = &index->recent[key % COUNT_OF(index->recent)];
    if ((!slot->object || slot->key != key) && !(slot->object = map_obtain(&index->map, key, size)))
        die("out of memory");
    slot->key = key;
    return slot->object;
}

static struct group *group_for(struct loader *loader, int64_t shape, int64_t nvtx) {
    nvtx = loader->profile->selection->by_nvtx ? nvtx : UNKNOWN;
    struct group *group =
        obtain(&loader->groups, (uint64_t)shape ^ (uint64_t)nvtx << 11, sizeof *group);
    if (group->name)
        return group;
    sqlite3_stmt *row = loader->shape;
    sql_bind(row, "in", shape, nvtx);
    if (!next_row(row))
        die("%s is damaged: a launch has no kernel",
            sqlite3_db_filename(loader->profile->database, "main"));
    for (int axis = 0; axis < 3; axis++) {
        group->shape.grid[axis] = (uint32_t)sqlite3_column_int64(row, axis);
        group->shape.block[axis] = (uint32_t)sqlite3_column_int64(row, 3 + axis);
    }
    group->is_graph = column_count(row, 0) == UNKNOWN;
    group->kernel_id = column_count(row, 6);
    group->name = column_text(row, 7);
    group->base_name = column_text(row, 8);
    group->mangled = column_text(row, 9);
    group->nvtx = column_text(row, 10);
    group->wanted = kernel_filter_matches(&loader->profile->selection->kernel, group->base_name);
    if (group->wanted)
        *APPEND(loader->profile->groups) = group;
    return group;
}

static void add_outcome(struct loader *loader, const struct run *run, const struct group *group,
                        enum status status, sqlite3_stmt *row) {
    const char *reason = (const char *)sqlite3_column_text(row, REASON);
    bool own = status == STATUS_REJECTED && reason && strcmp(reason, "after_fault") != 0;
    uint64_t key = hash_text(
        status + (own ? hash_text(group->key, (const char *)sqlite3_column_text(row, DETAIL)) : 0),
        reason);
    struct outcome *outcome = obtain(&loader->outcomes, key, sizeof *outcome);
    if (!outcome->launches++) {
        *outcome = (struct outcome){key,
                                    status,
                                    reason ? format("%s", reason) : "unknown",
                                    column_text(row, DETAIL),
                                    group,
                                    run,
                                    1,
                                    column_count(row, ID)};
        *APPEND(loader->profile->outcomes) = outcome;
    }
}

static void add_trace(struct loader *loader, struct group *group, int64_t trace, int64_t launch) {
    struct trace_use *use = obtain(&loader->traces, (uint64_t)trace ^ group->key << 7, sizeof *use);
    if (!use->launches++) {
        use->id = trace;
        use->first_launch = launch;
        *APPEND(group->traces) = use;
    }
}

static struct launch_point add_figures(struct tally *tally, enum mode mode, sqlite3_stmt *row) {
    int64_t figures[FIGURE_COUNT];
    for (int i = 0; i < FIGURE_COUNT; i++) {
        figures[i] = mode == MODE_LANES && i > STORE_SECTORS ? UNKNOWN : column_count(row, i);
        tally->sums[i] += MAX(figures[i], 0);
        tally->known[i] += figures[i] != UNKNOWN;
    }
    tally->inflated += sqlite3_column_int(row, INFLATED);
    if (!tally->by_status[STATUS_MEASURED])
        tally->requests_source = column_text(row, SOURCE);
    return (struct launch_point){figures[DURATION_NS], figures[LOAD_SECTORS],
                                 figures[STORE_SECTORS]};
}

static void add_launch(struct loader *loader, const struct run *run, sqlite3_stmt *row) {
    struct profile *profile = loader->profile;
    struct group *group =
        group_for(loader, column_count(row, SHAPE_ID), column_count(row, NVTX_ID));
    struct tally *tally = &group->modes[run->mode];
    enum status status = (enum status)column_word(row, STATUS, status_names, STATUS_COUNT);
    struct launch_point point = {UNKNOWN, UNKNOWN, UNKNOWN};
    profile->unwanted += !group->wanted;
    if (!group->wanted)
        return;
    if (!group->first_launch)
        group->first_launch = column_count(row, ID);
    if (status == STATUS_MEASURED)
        point = add_figures(tally, run->mode, row);
    else
        add_outcome(loader, run, group, status, row);
    if (status == STATUS_MEASURED && run->mode == MODE_LANES)
        add_trace(loader, group, column_count(row, TRACE_ID), column_count(row, ID));
    if (run->watchdog && point.duration > profile->slowest_watched_ns) {
        profile->slowest_watched = group;
        profile->slowest_watched_ns = point.duration;
    }
    *APPEND(tally->points) = point;
    tally->launches++;
    tally->by_status[status]++;
    tally->graph_nodes += sqlite3_column_int(row, IS_NODE);
    tally->runs += tally->last_run != run->id;
    tally->last_run = run->id;
    profile->launches++;
    profile->measured += status == STATUS_MEASURED;
}

static void add_value(struct loader *loader, sqlite3_stmt *row) {
    struct group *group = group_for(loader, column_count(row, 0), column_count(row, 1));
    struct metric_sum *found = NULL;
    EACH_ITEM (metric, group->metrics)
        if (strcmp(metric->name, (const char *)sqlite3_column_text(row, 2)) == 0)
            found = metric;
    if (!found)
        *(found = APPEND(group->metrics)) =
            (struct metric_sum){column_text(row, 2), sqlite3_column_int(row, 3)};
    found->sum += sqlite3_column_double(row, 4);
    found->launches++;
}

/* Metrics that were asked for, and that have a column of their own anyway. */
static void add_requested_figures(const struct profile *profile) {
    EACH_ROW (row, profile->database, "requested_metrics", profile->recording) {
        if (sqlite3_column_type(row, 1) == SQLITE_NULL)
            continue;
        enum figure figure = (enum figure)column_word(row, 1, figure_names, FIGURE_COUNT);
        EACH_ITEM (item, profile->groups) {
            const struct tally *counted = (*item)->counted;
            if (counted && counted->known[figure] &&
                (figure != LOAD_REQUESTS || strcmp(counted->requests_source, "counted") == 0))
                *APPEND((*item)->metrics) =
                    (struct metric_sum){column_text(row, 0), true, (double)counted->sums[figure],
                                        counted->known[figure]};
        }
    }
}

static void choose_tallies(struct group *group) {
    static const enum mode worst_first[] = {MODE_LEAN, MODE_COUNTERS, MODE_EXACT};
    const struct tally *fullest = group->modes;
    for (size_t i = 0; i < COUNT_OF(worst_first); i++)
        if (group->modes[worst_first[i]].by_status[STATUS_MEASURED])
            group->counted = &group->modes[worst_first[i]];
    for (int mode = 0; mode < MODE_COUNT; mode++)
        fullest = group->modes[mode].launches > fullest->launches ? &group->modes[mode] : fullest;
    group->traced =
        group->modes[MODE_LANES].by_status[STATUS_MEASURED] ? &group->modes[MODE_LANES] : NULL;
    group->shown = group->traced && group->counted != &group->modes[MODE_EXACT] ? group->traced
                   : group->counted                                             ? group->counted
                                                                                : fullest;
}

static void load_runs(struct profile *profile, int64_t recording) {
    EACH_ROW (row, profile->database, "recording", recording) {
        profile->recording = column_count(row, 0);
        profile->command = column_text(row, 1);
        profile->started_at = column_text(row, 2);
    }
    const char *path = sqlite3_db_filename(profile->database, "main");
    if (!profile->command && recording > 0)
        die("%s has no recording %" PRId64
            "; `sectorlens query DB 'SELECT * FROM recordings'` lists them",
            path, recording);
    if (!profile->command)
        die("%s holds %s", path,
            recording == NEWEST_RECORDING ? "no recording"
                                          : "no earlier recording to compare with");
    EACH_ROW (row, profile->database, "runs", profile->recording) {
        struct run *run = APPEND(profile->runs);
        *run = (struct run){
            column_count(row, 0),       column_count(row, 2),
            column_count(row, 6),       (enum mode)column_word(row, 1, mode_names, MODE_COUNT),
            column_text(row, 3),        column_text(row, 4),
            column_text(row, 7),        column_text(row, 8),
            sqlite3_column_int(row, 5), sqlite3_column_int(row, 9)};
        profile->has_mode[run->mode] = true;
    }
}

struct profile *profile_open(const char *path, const struct selection *selection,
                             int64_t recording) {
    struct profile *profile = allocate(1, sizeof *profile);
    profile->database = open_database(path);
    profile->selection = selection;
    /* One view of a file that is still growing. */
    sqlite3_exec(profile->database, "BEGIN", NULL, NULL, NULL);
    load_runs(profile, recording);
    return profile;
}

static void *read_launches(void *opened) {
    struct profile *profile = opened;
    sqlite3 *database = profile->database;
    struct loader loader = {profile, statement(database, "shape")};
    EACH_ITEM (run, profile->runs) {
        EACH_ROW (row, database, "launches", run->id)
            add_launch(&loader, run, row);
        EACH_ROW (row, database, "values", run->id)
            add_value(&loader, row);
    }
    sqlite3_finalize(loader.shape);
    EACH_ITEM (group, profile->groups)
        choose_tallies(*group);
    add_requested_figures(profile);
    traces_sum_sites(profile);
    sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    rank(profile);
    return profile;
}

struct profile *profile_load(const char *path, const struct selection *selection) {
    return read_launches(profile_open(path, selection, selection->recording));
}

void profile_read_both(struct profile *first, struct profile *second) {
    pthread_t thread;
    int cause = pthread_create(&thread, NULL, read_launches, second);
    if (cause)
        die("cannot start a thread: %s", strerror(cause));
    read_launches(first);
    pthread_join(thread, NULL);
}

struct sentences requested_metrics(const struct profile *profile) {
    struct sentences names = {0};
    EACH_ROW (row, profile->database, "requested_metrics", profile->recording)
        *APPEND(names) = column_text(row, 0);
    return names;
}

double group_metric(const struct group *group, const char *name) {
    EACH_ITEM (metric, group->metrics)
        if (strcmp(metric->name, name) == 0)
            return metric->sum / (double)metric->launches;
    return NAN;
}

int64_t tally_sum(const struct tally *tally, enum figure figure) {
    return tally && tally->known[figure] &&
                   tally->known[figure] == tally->by_status[STATUS_MEASURED]
               ? tally->sums[figure]
               : UNKNOWN;
}

double tally_mean(const struct tally *tally, enum figure figure) {
    return tally ? ratio(tally_sum(tally, figure), tally->by_status[STATUS_MEASURED]) : NAN;
}

double sectors_per_request(int64_t sectors, int64_t requests) {
    double value = ratio(sectors, requests);
    return value >= 1 && value <= WARP_SIZE ? value : NAN;
}

double group_sectors_per_request(const struct group *group, enum op op) {
    return sectors_per_request(tally_sum(group->shown, directions[op].sectors),
                               tally_sum(group->shown, directions[op].requests));
}

double group_level_per_request(const struct group *group, enum op op, double sectors_a_launch) {
    double value = sectors_a_launch / tally_mean(group->shown, directions[op].requests);
    return !isnan(group_sectors_per_request(group, op)) && value <= WARP_SIZE ? value : NAN;
}

double group_per_warp(const struct group *group, const struct tally *tally, enum figure figure) {
    return warps_in(&group->shape) > 0 ? tally_mean(tally, figure) / (double)warps_in(&group->shape)
                                       : NAN;
}

double group_efficiency(const struct group *group, enum space space) {
    return ratio(group->spaces[space].ideal, group->spaces[space].cost);
}

static int by_value(const void *left, const void *right) {
    return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

double group_median_duration(const struct group *group) {
    LIST(int64_t) durations = {0};
    if (!group->counted)
        return NAN;
    EACH_ITEM (point, group->counted->points)
        if (point->duration != UNKNOWN)
            *APPEND(durations) = point->duration;
    SORT(durations, by_value);
    int64_t middles = durations.count ? durations.items[(durations.count - 1) / 2] +
                                            durations.items[durations.count / 2]
                                      : UNKNOWN;
    free(durations.items);
    return ratio(middles, 2);
}
