/* What `diff` and `check` print. */
#include <math.h>

#include "tools/analysis/figures.h"
#include "tools/render/document.h"
#include "tools/render/terminal.h"
#include "tools/render/text.h"
#include "tools/wording/comparison.h"
#include "tools/wording/kernel.h"

#define LABEL 10
#define TOTAL_LABEL 19
#define MOST_LINES 12 /* of a kernel, unless it was asked for */

static const struct {
    enum measure measure;
    const char *key;
} traffic[] = {{MEASURE_GLOBAL_SECTORS, "l1_sectors"},
               {MEASURE_SHARED_WAVEFRONTS, "shared_wavefronts"},
               {MEASURE_LOCAL_SECTORS, "local_sectors"},
               {MEASURE_ATOMICS, "global_atomics"}};

static void print_totals(FILE *out, const struct comparison *comparison) {
    const labelled_list totals = comparison_totals(comparison);
    const struct sentences warnings = comparison_warnings(comparison);
    EACH_ITEM (total, totals)
        text_paragraph(out, total->label, TOTAL_LABEL, total->text);
    EACH_ITEM (warning, warnings)
        text_paragraph(out, "  -", 4, *warning);
    fputc('\n', out);
}

static size_t changed_lines(const struct kernel_pair *pair) {
    size_t count = 0;
    EACH_ITEM (line, pair->lines)
        count += line->change != CHANGE_SAME;
    return count;
}

static void print_lines(FILE *out, const struct kernel_pair *pair, size_t most) {
    size_t shown = 0;
    for (enum change change = 0; change < CHANGE_COUNT; change++) {
        EACH_ITEM (line, pair->lines) {
            if (line->change != change || change == CHANGE_SAME || shown++ >= most)
                continue;
            const char *source = (line->new ? line->new : line->old)->row->source;
            text_paragraph(out, format("  %s", change_names[change]), LABEL + 2,
                           line_pair_text(line));
            if (source)
                text_paragraph(out, "", LABEL + 4, text_clipped(source, TEXT_WIDTH - LABEL - 4));
        }
    }
    if (shown > most)
        text_paragraph(
            out, "", LABEL + 2,
            format("... and %s; -k shows them.", counted((int64_t)(shown - most), "more line")));
}

static void print_pair(FILE *out, const struct kernel_pair *pair, bool all) {
    const struct kernel_shape *new = newest_of(pair)->recorded;
    const struct kernel_shape *old = oldest_of(pair)->recorded;
    const char *title = short_name(new->name, 60);
    if (!new->is_graph)
        title = format("%s   block %s", title,
                       step_text(size_text(old->shape.block), size_text(new->shape.block)));
    text_paragraph(out, pair_label(pair), LABEL, title);
    text_paragraph(out, "", LABEL, pair_text(pair));
    if (outcome_of_fix_text(pair))
        text_paragraph(out, "", LABEL, outcome_of_fix_text(pair));
    print_lines(out, pair, all ? SIZE_MAX : MOST_LINES);
    fputc('\n', out);
}

void print_diff(FILE *out, const struct comparison *comparison, bool all) {
    print_totals(out, comparison);
    EACH_ITEM (pair, comparison->pairs)
        if (all || has_changed(pair) || changed_lines(pair))
            print_pair(out, pair, all);
    text_paragraph(out, "", 0, change_counts_text(comparison));
}

void print_ruling(FILE *out, const struct ruling *ruling) {
    static const char *const labels[GRAVITY_COUNT] = {"FAIL", "UNSURE", "note"};
    for (int gravity = 0; gravity < GRAVITY_COUNT; gravity++)
        EACH_ITEM (remark, ruling->remarks[gravity])
            text_paragraph(out, labels[gravity], 8, remark_text(ruling, remark));
    text_paragraph(out, "", 0, ruling_text(ruling));
}

static void put_totals(struct json *json, const char *key, const struct profile *profile,
                       const struct program_totals *totals) {
    json_open(json, key, '{');
    json_text(json, "gpu", gpu_of(profile->recording));
    json_real(json, "gpu_time_ns", round(totals->time_ns));
    json_real(json, "launches", totals->launches);
    for (size_t i = 0; i < COUNT_OF(traffic); i++)
        json_real(json, traffic[i].key, round(totals->traffic[traffic[i].measure]));
    json_real(json, "dram_sectors", round(totals->dram_sectors));
    json_real(json, "load_sectors", round(totals->load_sectors));
    json_real(json, "l1_other_sectors", round(totals->other_sectors));
    put_other_work(json, profile);
    json_close(json, '}');
}

static void put_line(struct json *json, const char *key, const struct source_line *line) {
    if (!line) {
        json_text(json, key, NULL);
        return;
    }
    const struct site_row *row = line->row;
    json_open(json, key, '{');
    json_text(json, "file", row->file);
    json_count(json, "line", row->file ? (int64_t)row->line : UNKNOWN);
    json_count(json, "pc", row->pc);
    json_text(json, "source", row->source);
    json_text(json, "space", space_names[row->space]);
    json_text(json, "op", op_names[row->op]);
    json_real(json, format("%ss_per_launch", cost_unit(row->space)), line_cost_per_launch(line));
    json_real(json, "efficiency", ratio(line->totals.ideal, line->totals.cost));
    json_close(json, '}');
}

static void put_side(struct json *json, const char *key, const struct kernel *kernel) {
    if (!kernel) {
        json_text(json, key, NULL);
        return;
    }
    json_open(json, key, '{');
    put_kernel(json, kernel);
    json_close(json, '}');
}

static void put_pair(struct json *json, const struct kernel_pair *pair) {
    json_open(json, NULL, '{');
    json_text(json, "kernel", newest_of(pair)->recorded->name);
    json_text(json, "change", change_names[pair->whole.change]);
    json_text(json, "why", why_text(pair, &pair->whole));
    json_text(json, "time_change", change_names[pair->time]);
    json_real(json, "measured_speedup", measured_speedup(pair));
    json_real(json, "predicted_speedup", may_be_fixed(pair) ? kernel_speedup(pair->old) : NAN);
    put_side(json, "old", pair->old);
    put_side(json, "new", pair->new);
    json_open(json, "lines", '[');
    EACH_ITEM (line, pair->lines) {
        json_open(json, NULL, '{');
        json_text(json, "change", change_names[line->change]);
        put_line(json, "old", line->old);
        put_line(json, "new", line->new);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void write_diff_json(FILE *out, const struct comparison *comparison) {
    struct json json = {.out = out, .indented = true};
    const struct sentences warnings = comparison_warnings(comparison);
    json_open(&json, NULL, '{');
    put_totals(&json, "old", comparison->old, &comparison->old_totals);
    put_totals(&json, "new", comparison->new, &comparison->new_totals);
    json_sentences(&json, "warnings", &warnings);
    json_open(&json, "kernels", '[');
    EACH_ITEM (pair, comparison->pairs)
        put_pair(&json, pair);
    json_close(&json, ']');
    json_close(&json, '}');
}
