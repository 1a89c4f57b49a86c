#include "collector/fast/results.h"

#include <stdlib.h>
#include <string.h>

#include "collector/counters/plan.h"
#include "collector/journal.h"

/* `launch_metric` goes by the Range Profiler's names for the same figures. */
static void name_metrics(const struct launch_row *launch) {
    static bool named[MAX_DEVICES][FIGURE_COUNT];
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (launch->figures[figure] == UNKNOWN || named[launch->device][figure])
            continue;
        named[launch->device][figure] = true;
        const char *name = standard_metric(figure);
        struct row row = {ROW_METRIC, .metric = {.device = launch->device,
                                                 .position = figure,
                                                 .name = name ? strdup(name) : NULL,
                                                 .figure = figure}};
        if (row.metric.name)
            journal_post(&row, 0);
    }
}

static void set_counts(int64_t figures[FIGURE_COUNT], const int64_t counts[COUNT_KINDS]) {
    figures[LOAD_SECTORS] = counts[COUNT_L1_LOADS];
    figures[STORE_SECTORS] = counts[COUNT_L1_STORES];
    figures[L2_READ_SECTORS] = counts[COUNT_L2_READS];
    figures[L2_WRITE_SECTORS] = counts[COUNT_L2_WRITES];
    figures[L2_SECTORS] = counts[COUNT_L2];
    figures[DRAM_READ_SECTORS] = counts[COUNT_DRAM_READS];
    figures[DRAM_WRITE_SECTORS] = counts[COUNT_DRAM_WRITES];
    figures[L1_OTHER_SECTORS] = UNKNOWN;
    if (counts[COUNT_L1] != UNKNOWN && counts[COUNT_L1_LOADS] != UNKNOWN)
        figures[L1_OTHER_SECTORS] = MAX(counts[COUNT_L1] - counts[COUNT_L1_LOADS], 0);
}

/* Returns the row's number, or 0 if no measured launch has a part in it. */
static int64_t post_joint(const struct group *group) {
    static int64_t last_number;
    const struct launch_row *member = NULL;
    for (size_t i = 0; i < group->span_count && !member; i++) {
        const struct work *work = group->spans[i].owner;
        if (work && work->item && work->item->is_ours && work->entry->sampled)
            member = &work->item->launch.row;
    }
    if (!member)
        return 0;
    struct row row = {ROW_JOINT, .joint = {.number = ++last_number,
                                           .device = member->device,
                                           .start_ns = activity_elapsed(group->start)}};
    row.joint.figures[DURATION_NS] = group->end - group->start;
    set_counts(row.joint.figures, group->counts);
    journal_post(&row, 0);
    return last_number;
}

static void post_transfer(const struct work *work, int64_t joint) {
    static int64_t last_number;
    const struct entry *entry = work->entry;
    const struct record *record = &work->record;
    struct row row = {ROW_TRANSFER,
                      .transfer = {.number = ++last_number,
                                   .after_seq = entry->after_seq,
                                   .kind = record->kind == RECORD_COPY ? "copy" : "memset",
                                   .direction = record->direction,
                                   .device = record->device,
                                   .stream = entry->stream,
                                   .stack_id = entry->stack_id,
                                   .bytes = record->bytes,
                                   .start_ns = activity_elapsed(record->start),
                                   .duration_ns = record->end - record->start,
                                   .joint = joint}};
    row.transfer.nvtx = entry->nvtx ? strdup(entry->nvtx) : NULL;
    journal_post(&row, 0);
}

/* Why a launch that was to have counts has none; NULL if it has them. */
static const char *reason_for(enum verdict verdict) {
    if (verdict == GROUP_UNSAMPLED)
        return "sample_gap";
    if (verdict != GROUP_SPOILED)
        return NULL;
    journal_warn("other_process",
                 "other work used the GPU during some launches, so they are lost. "
                 "Samples count the whole GPU; --mode counters counts one process");
    return "other_process";
}

/* A bracket ends a little after the work in it does. */
static void set_times(struct launch_row *row, const struct work *work, bool by_bracket) {
    int64_t end = by_bracket ? work->entry->closed_at : work->record.end;
    row->start_ns = activity_elapsed(work->record.start);
    row->figures[DURATION_NS] = end - work->record.start;
    row->duration_inflated = by_bracket;
}

static void finish_launch(const struct work *work, const struct group *group, int64_t joint) {
    struct launch *launch = &work->item->launch;
    struct launch_row *row = &launch->row;
    const bool sampled = work->entry->sampled;
    const bool alone = sampled && group->verdict == GROUP_ALONE;
    const bool has_children = alone && row->kind == KIND_KERNEL &&
                              group->counts[COUNT_BLOCKS] > (int64_t)volume(row->shape.grid);
    row->reason = sampled ? reason_for(group->verdict) : NULL;
    row->status = row->reason ? STATUS_LOST : STATUS_MEASURED;
    if (row->kind == KIND_GRAPH_NODE)
        row->shape = work->record.shape;
    if (!sampled || group->verdict != GROUP_SPOILED) /* else it may include the other's turn */
        set_times(row, work, has_children || row->kind == KIND_GRAPH);
    if (alone)
        set_counts(row->figures, group->counts);
    if (has_children)
        launch_includes_children(launch);
    row->joint = sampled ? joint : 0;
    name_metrics(row);
    item_finish(work->item);
}

void results_settle(const struct group *group) {
    int64_t joint = group->verdict == GROUP_JOINT ? post_joint(group) : 0;
    for (size_t i = 0; i < group->span_count; i++) {
        struct work *work = group->spans[i].owner;
        if (!work)
            continue;
        if (!work->item)
            post_transfer(work, joint);
        else if (work->item->is_ours)
            finish_launch(work, group, joint);
        work->entry->unsettled--;
        free(work);
    }
}
