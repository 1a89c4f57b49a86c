/* One kernel: what limits it, its source, and its traffic from L1 to DRAM. */
#include <math.h>

#include "tools/analysis/figures.h"
#include "tools/render/listing.h"
#include "tools/render/page/parts.h"
#include "tools/render/terminal.h"
#include "tools/wording/kernel.h"
#include "tools/wording/layout.h"
#include "tools/wording/origins.h"
#include "tools/wording/time.h"

#define LISTING_BYTES 150000

static void put_facts(struct json *json, const struct kernel *kernel) {
    const struct kernel_shape *recorded = kernel->recorded;
    const struct launch_origin *origin = &recorded->origin;
    const struct sentences warnings = kernel_warnings(kernel);
    const char *time = kernel_time_text(kernel);
    const char *bandwidth = bandwidth_text(&kernel->time->account);
    const char *shape = shape_text(kernel);
    const char *from = origin_text(origin);
    labelled_list rows = {0};
    if (time && bandwidth)
        time = format("%s; %s", time, bandwidth);
    if (!recorded->is_graph && warps_in(&recorded->shape) > 0)
        shape = format("%s. One warp is %s.", shape, warp_text(recorded->shape.block));
    if (from && origin->source)
        from = format("%s   %s", from, origin->source);
    add_row(&rows, "Time", time ? format("%s.", time) : NULL);
    add_row(&rows, "Shape", shape);
    add_row(&rows, "From", from);
    add_row(&rows, "Range", recorded->nvtx);
    EACH_ITEM (warning, warnings)
        add_row(&rows, "Note", *warning);
    put_labelled(json, "facts", &rows);
}

/* Those that change the grid or the caller, and so belong to no access. */
static void put_own_fixes(struct json *json, const struct kernel *kernel) {
    json_open(json, "fixes", '[');
    EACH_ITEM (gain, kernel->time->gains) {
        labelled_list rows = {0};
        if (gain->fix || !gain->chosen)
            continue;
        add_row(&rows, "Fix", gain_text(kernel, gain));
        add_row(&rows, "Gain", gain_speedup_text(kernel, gain));
        add_row(&rows, "Why", gain->layout ? layout_cause_text(kernel, gain->layout) : NULL);
        add_row(&rows, "Assumes", gain_assumes(kernel, gain));
        put_labelled(json, NULL, &rows);
    }
    json_close(json, ']');
}

static void put_level(struct json *json, const struct kernel *kernel, enum op op, const char *name,
                      const struct launch_sums *sums, enum figure figure) {
    const double mean = figure_mean(sums, figure);
    if (isnan(mean))
        return;
    json_open(json, NULL, '{');
    json_text(json, "name", name);
    json_real(json, "sectors", round(mean));
    json_text(json, "a_launch", ratio_text(mean));
    if (kernel->shown->requests_source && figure != L1_OTHER_SECTORS)
        json_text(
            json, "a_request",
            marked_estimate(kernel->shown->requests_source, level_per_request(kernel, op, mean)));
    json_text(json, "a_warp", ratio_text(figure_per_warp(kernel, sums, figure)));
    json_close(json, '}');
}

static void put_traffic(struct json *json, const struct kernel *kernel) {
    static const char *const names[][3] = {[OP_LOAD] = {"Loads at L1", "from L2", "from DRAM"},
                                           [OP_STORE] = {"Stores at L1", "to L2", "to DRAM"}};
    const struct launch_sums *counted = kernel->counted;
    json_open(json, "traffic", '[');
    for (enum op op = OP_LOAD; op <= OP_STORE; op++) {
        const struct direction *direction = &directions[op];
        const struct launch_sums *at_l1 = l1_beside_l2(kernel);
        const bool among_other = op == OP_STORE && figure_sum(at_l1, L1_OTHER_SECTORS) != UNKNOWN;
        const enum figure figure = among_other ? L1_OTHER_SECTORS : direction->sectors;
        if (figure_sum(at_l1, figure) <= 0 &&
            !(figure_mean(counted, direction->l2_sectors) > NOISE_SECTORS))
            continue;
        put_level(json, kernel, op, among_other ? "Stores and other at L1" : names[op][0], at_l1,
                  figure);
        put_level(json, kernel, op, names[op][1], counted, direction->l2_sectors);
        put_level(json, kernel, op, names[op][2], counted, direction->dram_sectors);
    }
    json_close(json, ']');
}

/* The narrative ends with the warnings, which stand among the facts. */
static void put_notes(struct json *json, const struct kernel *kernel) {
    struct sentences notes = kernel_narrative(kernel);
    notes.count -= kernel_warnings(kernel).count;
    if (spaces_text(kernel))
        *APPEND(notes) = spaces_text(kernel);
    EACH_ITEM (metric, kernel->metrics)
        if (metric->requested)
            SAY(&notes, "%s = %s a launch", metric->name,
                ratio_text(metric->sum / (double)metric->launches));
    json_sentences(json, "notes", &notes);
}

static void put_listed_line(struct json *json, const void *context, size_t index) {
    const struct listed_line *row = &((const listing *)context)->items[index];
    const struct source_line *line = row->traced;
    if (!index || !is_same_file(row - 1, row))
        put_clipped(json, "file", row->file ? file_name(row->file) : "no line information");
    if (row->file)
        json_count(json, "number", row->line);
    put_clipped(json, "text", row->text);
    if (!line)
        return;
    const struct site_totals *totals = &line->totals;
    put_id(json, "line", (uint64_t)line->row->id);
    json_text(json, "access", row->cells[LISTED_ACCESS]);
    json_text(json, "cause", row->cells[LISTED_CAUSE]);
    json_text(json, "cost",
              amount_text(ratio(totals->cost, totals->requests), cost_unit(line->row->space)));
    json_text(json, "ideal", ratio_text(ratio(totals->ideal, totals->requests)));
    json_count(json, "waste", MAX(wasted_traffic(line), 0));
    json_text(json, "waste_text", percent_text(ratio(wasted_traffic(line), totals->cost)));
}

static void put_listing(struct json *json, const struct kernel *kernel, const source_text *source) {
    listing rows = listing_of(kernel, source);
    json_text(json, "listing_note", missing_source_text(kernel, source));
    put_list(json, &(struct item_list){.key = "listing",
                                       .noun = "source line",
                                       .count = rows.count,
                                       .most_bytes = LISTING_BYTES,
                                       .put = put_listed_line,
                                       .context = &rows});
    free(rows.items);
}

void put_kernel_detail(struct json *json, const struct profile *profile,
                       const struct kernel *kernel, const source_text *source) {
    const struct next_step step = kernel_next_step(profile, kernel);
    put_id(json, "id", kernel->recorded->key);
    put_names(json, kernel);
    put_facts(json, kernel);
    put_next_step(json, &step);
    put_own_fixes(json, kernel);
    if (source && kernel->lines.count)
        put_listing(json, kernel, source);
    put_lines(json, kernel);
    put_traffic(json, kernel);
    put_notes(json, kernel);
    put_charts(json, kernel);
}
