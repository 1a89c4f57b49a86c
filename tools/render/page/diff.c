/* The page of two recordings: their totals, and each kernel and line before and after. */
#include <math.h>

#include "tools/analysis/figures.h"
#include "tools/render/page/parts.h"
#include "tools/render/terminal.h"
#include "tools/wording/comparison.h"
#include "tools/wording/kernel.h"

#define LINE_PAIRS_BYTES 100000

enum { VERDICT, OLD_TIME, NEW_TIME, SPEEDUP, OLD_SECTORS, NEW_SECTORS, COLUMNS };

static const struct column pair_columns[COLUMNS] = {
    [VERDICT] = {"Verdict", NULL},
    [OLD_TIME] = {"Time before", "median launch"},
    [NEW_TIME] = {"Time after", "median launch"},
    [SPEEDUP] = {"Speed-up", "measured"},
    [OLD_SECTORS] = {"L1 sectors before", "a launch"},
    [NEW_SECTORS] = {"L1 sectors after", "a launch"}};

static uint64_t id_of(const struct kernel_pair *pair) {
    const uint64_t old = pair->old ? pair->old->recorded->key : 0;
    return pair->new ? 3 * old + pair->new->recorded->key : old;
}

static struct cell time_cell(const struct kernel *kernel) {
    if (!kernel)
        return (struct cell){0};
    const double median = kernel->durations.median;
    return figure_cell(marked_duration(median, is_inflated(kernel)), median);
}

static struct cell sectors_cell(const struct kernel_pair *pair, const struct kernel *kernel) {
    const double sectors = kernel ? measure_of(kernel, pair->sectors) : NAN;
    return figure_cell(ratio_text(sectors), sectors);
}

static void put_row(struct json *json, const void *context, size_t index) {
    const struct kernel_pair *pair = &((const struct comparison *)context)->pairs.items[index];
    const double speedup = pair->old && pair->new ? measured_speedup(pair) : NAN;
    const struct cell cells[COLUMNS] = {
        [VERDICT] = {.text = pair_label(pair), .value = NAN},
        [OLD_TIME] = time_cell(pair->old),
        [NEW_TIME] = time_cell(pair->new),
        [SPEEDUP] = figure_cell(format("%sx", ratio_text(speedup)), speedup),
        [OLD_SECTORS] = sectors_cell(pair, pair->old),
        [NEW_SECTORS] = sectors_cell(pair, pair->new)};
    put_id(json, "id", id_of(pair));
    put_id(json, "detail", id_of(pair));
    put_names(json, newest_of(pair));
    json_text(json, "about", step_text(shape_text(oldest_of(pair)), shape_text(newest_of(pair))));
    put_cells(json, cells, COLUMNS);
}

static void put_line_side(struct json *json, const char *key, const struct source_line *line) {
    if (!line)
        return;
    json_open(json, key, '{');
    put_id(json, "id", (uint64_t)line->row->id);
    put_clipped(json, "source", line->row->source);
    json_close(json, '}');
}

static void put_line_pair(struct json *json, const void *context, size_t index) {
    const struct line_pair *pair = &((const line_pairs *)context)->items[index];
    json_text(json, "change", change_names[pair->change]);
    put_clipped(json, "text", line_pair_text(pair));
    put_line_side(json, "old", pair->old);
    put_line_side(json, "new", pair->new);
}

/* Those that changed come first, in the terminal's order. */
static void put_line_pairs(struct json *json, const struct kernel_pair *pair) {
    line_pairs lines = {0};
    for (enum change change = 0; change < CHANGE_COUNT; change++)
        EACH_ITEM (line, pair->lines)
            if (line->change == change && change != CHANGE_SAME)
                *APPEND(lines) = *line;
    EACH_ITEM (line, pair->lines)
        if (line->change == CHANGE_SAME)
            *APPEND(lines) = *line;
    put_list(json, &(struct item_list){.key = "line_pairs",
                                       .noun = "line",
                                       .count = lines.count,
                                       .most_bytes = LINE_PAIRS_BYTES,
                                       .put = put_line_pair,
                                       .context = &lines});
    free(lines.items);
}

static void put_side(struct json *json, const char *key, const struct profile *profile,
                     const struct kernel *kernel) {
    if (!kernel)
        return;
    json_open(json, key, '{');
    put_kernel_detail(json, profile, kernel, NULL);
    json_close(json, '}');
}

static void put_detail(struct json *json, const void *context, size_t index) {
    const struct comparison *comparison = context;
    const struct kernel_pair *pair = &comparison->pairs.items[index];
    labelled_list rows = {0};
    add_row(&rows, pair_label(pair), pair_text(pair));
    add_row(&rows, "fix", outcome_of_fix_text(pair));
    put_id(json, "id", id_of(pair));
    put_names(json, newest_of(pair));
    put_labelled(json, "facts", &rows);
    put_line_pairs(json, pair);
    put_side(json, "old", comparison->old, pair->old);
    put_side(json, "new", comparison->new, pair->new);
}

static void put_warning(struct json *json, const void *context, size_t index) {
    put_clipped(json, "text", ((const struct sentences *)context)->items[index]);
}

static void put_comparison(struct json *json, const void *context) {
    const struct comparison *comparison = context;
    const labelled_list totals = comparison_totals(comparison);
    const struct sentences warnings = comparison_warnings(comparison);
    put_recording_line(json, "old_recording", comparison->old->recording);
    put_recording_line(json, "recording", comparison->new->recording);
    json_text(json, "headline", change_counts_text(comparison));
    put_list(json, &(struct item_list){.key = "findings",
                                       .noun = "finding",
                                       .count = warnings.count,
                                       .most_bytes = FINDINGS_BYTES,
                                       .put = put_warning,
                                       .context = &warnings});
    put_labelled(json, "totals", &totals);
    put_columns(json, pair_columns, COLUMNS);
    put_list(json, &(struct item_list){.key = "rows",
                                       .noun = "kernel",
                                       .count = comparison->pairs.count,
                                       .most_bytes = ROWS_BYTES,
                                       .put = put_row,
                                       .context = comparison});
    put_list(json, &(struct item_list){.key = "details",
                                       .noun = "kernel's detail",
                                       .count = comparison->pairs.count,
                                       .most_bytes = bytes_left(json),
                                       .put = put_detail,
                                       .context = comparison});
}

void write_diff_page(FILE *out, const struct comparison *comparison) {
    write_page(out, put_comparison, comparison);
}
