#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/render/advice.h"
#include "tools/render/terminal.h"
#include "tools/render/text.h"
#include "tools/wording/access.h"
#include "tools/wording/advice.h"
#include "tools/wording/findings.h"
#include "tools/wording/kernel.h"
#include "tools/wording/time.h"
#include "tools/wording/transfers.h"

#define WORST_LINES 3
#define TOP_CHANGES 5
#define LEVEL_COLUMNS 6

void print_findings(FILE *out, const struct profile *profile) {
    findings found = findings_of(profile);
    if (found.count) {
        fputc('\n', out);
        text_heading(out, "Findings");
    }
    EACH_ITEM (finding, found)
        text_paragraph(out, "  -", 4, word_finding(profile->recording, finding).text);
}

static void print_title(FILE *out, const struct recording *recording) {
    const char *title = format("Recording %" PRId64 ": %s", recording->id, recording->command);
    text_heading(out, text_clipped(title, TEXT_WIDTH));
    if (recording->runs.count)
        text_paragraph(out, "", 0, recording_summary(recording));
}

void print_opening(FILE *out, const struct profile *profile) {
    print_title(out, profile->recording);
    print_findings(out, profile);
}

void print_omission(FILE *out, size_t kernels) {
    fprintf(out, "... and %s; --top 0 shows them all.\n", counted((int64_t)kernels, "more kernel"));
}

const char *marked_estimate(const char *source, double value) {
    return format("%s%s", source && strcmp(source, "estimated") == 0 && !isnan(value) ? "~" : "",
                  ratio_text(value));
}

const char *marked_duration(double nanoseconds, bool inflated) {
    return format("%s%s", duration_text(nanoseconds), inflated && !isnan(nanoseconds) ? "*" : "");
}

/* The columns for requests are left out in a mode that has none. */
static void print_level(FILE *out, const struct kernel *kernel,
                        const char *const cells[LEVEL_COLUMNS]) {
    static const int widths[LEVEL_COLUMNS] = {8, 4, -18, -14, -12, -12};
    static const int without_requests[] = {8, 4, -18, -12};
    if (kernel->shown->requests_source)
        text_row(out, widths, cells, LEVEL_COLUMNS);
    else
        TEXT_ROW(out, without_requests, cells[0], cells[1], cells[2], cells[4]);
}

static void print_level_heading(FILE *out, const struct kernel *kernel, const char *what) {
    print_level(out, kernel,
                (const char *[]){format("  %s", what), "", "sectors a launch", "per request",
                                 "per warp", "requests"});
}

static void print_other_sectors(FILE *out, const struct kernel *kernel) {
    const struct launch_sums *counted = kernel->counted;
    if (figure_sum(counted, L1_OTHER_SECTORS) <= 0)
        return;
    print_level_heading(out, kernel, "other");
    print_level(out, kernel,
                (const char *[]){"", "L1", ratio_text(figure_mean(counted, L1_OTHER_SECTORS)), "-",
                                 ratio_text(figure_per_warp(kernel, counted, L1_OTHER_SECTORS)),
                                 "-"});
}

static void print_levels(FILE *out, const struct kernel *kernel, enum op op) {
    const struct direction *direction = &directions[op];
    const struct launch_sums *counted = kernel->counted;
    const char *source = kernel->shown->requests_source;
    double per_request = kernel_sectors_per_request(kernel, op);
    double requests = isnan(per_request) ? NAN : figure_mean(kernel->shown, direction->requests);
    const struct {
        const char *name;
        const struct launch_sums *sums;
        enum figure figure;
        const char *requests;
    } levels[] = {
        {"L1", l1_beside_l2(kernel), direction->sectors, marked_estimate(source, requests)},
        {"L2", counted, direction->l2_sectors,
         ratio_text(figure_mean(counted, direction->l2_requests))},
        {"DRAM", counted, direction->dram_sectors, "-"}};
    if (figure_sum(kernel->shown, direction->sectors) <= 0 &&
        !(figure_mean(counted, direction->l2_sectors) > NOISE_SECTORS))
        return;
    print_level_heading(out, kernel, format("%ss", op_names[op]));
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        double mean = figure_mean(levels[i].sums, levels[i].figure);
        if (!isnan(mean))
            print_level(out, kernel,
                        (const char *[]){
                            "", levels[i].name, ratio_text(mean),
                            marked_estimate(source, level_per_request(kernel, op, mean)),
                            ratio_text(figure_per_warp(kernel, levels[i].sums, levels[i].figure)),
                            levels[i].requests});
    }
}

static void print_worst_line(FILE *out, const struct source_line *line, const char *label) {
    const char *kind = site_kind(line->row);
    if (line->site_count > 1)
        kind = format("%s (%s)", kind, counted((int64_t)line->site_count, "instruction"));
    text_paragraph(out, label, 9,
                   format("%s  %s, %s efficient, %s", site_place(line->row), kind,
                          percent_text(ratio(line->totals.ideal, line->totals.cost)),
                          brief_cause(parts_of(line).items, "not sampled")));
    if (line->row->source)
        text_paragraph(out, "", 11, text_clipped(line->row->source, TEXT_WIDTH - 11));
}

static void print_worst_lines(FILE *out, const struct kernel *kernel) {
    size_t shown = 0;
    if (spaces_text(kernel))
        text_paragraph(out, "  -", 4, spaces_text(kernel));
    EACH_ITEM (line, kernel->lines)
        if (line_wastes(line) && shown < WORST_LINES)
            print_worst_line(out, line, shown++ ? "" : "  Worst");
}

void print_kernel(FILE *out, const struct kernel *kernel) {
    fputc('\n', out);
    text_heading(out, kernel_title(kernel));
    if (kernel_time_text(kernel)) {
        const char *bandwidth = bandwidth_text(&kernel->time->account);
        text_paragraph(
            out, "", 2,
            format("%s%s.", kernel_time_text(kernel), bandwidth ? format("; %s", bandwidth) : ""));
    }
    if (!kernel->recorded->is_graph)
        text_paragraph(out, "", 2,
                       format("One warp is %s. A launch has %s.",
                              warp_text(kernel->recorded->shape.block),
                              counted(warps_in(&kernel->recorded->shape), "warp")));
    print_levels(out, kernel, OP_LOAD);
    print_levels(out, kernel, OP_STORE);
    print_other_sectors(out, kernel);
    EACH_ITEM (metric, kernel->metrics)
        if (metric->requested || metric->sum != 0)
            text_paragraph(out, "", 2,
                           format("%s = %s a launch", metric->name,
                                  ratio_text(metric->sum / (double)metric->launches)));
    struct sentences story = kernel_narrative(kernel);
    EACH_ITEM (sentence, story)
        text_paragraph(out, "  -", 4, *sentence);
    print_worst_lines(out, kernel);
}

static void print_legend(FILE *out, const struct profile *profile, size_t shown, bool in_full) {
    const struct recording *recording = profile->recording;
    bool inflated = false;
    bool estimated = false;
    bool fast = false;
    bool other = false;
    for (size_t i = 0; i < shown; i++) {
        const struct kernel *kernel = profile->kernels.items[i];
        inflated |= is_inflated(kernel);
        estimated |= kernel->shown == &kernel->recorded->modes[MODE_COUNTERS] && kernel->counted;
        fast |= fast_counts(kernel) != NULL;
        other |= figure_sum(fast_counts(kernel), L1_OTHER_SECTORS) != UNKNOWN;
    }
    fputc('\n', out);
    if (in_full && (profile->counting != MODE_FAST || recording->has_mode[MODE_LANES]))
        text_paragraph(out, "", 0,
                       "Sectors are not requests. A request is one warp running one load or store; "
                       "it moves every 32-byte sector that its lanes touch, which follows from the "
                       "block's shape. Full warps of 4-byte lanes need 4.");
    if (fast && !in_full)
        text_paragraph(out, "", 0,
                       format("Sectors are a launch's. %s", other ? other_meaning : ""));
    if (estimated)
        text_paragraph(out, "~", 2, estimate_meaning);
    if (inflated)
        text_paragraph(out, "*", 2, inflated_meaning);
    const char *next =
        "`sectorlens explain` gives the command that traces the worst kernel's lanes.";
    if (recording->has_mode[MODE_LANES])
        next = "`sectorlens advise` gives the changes, and `explain` each line's lanes.";
    text_paragraph(
        out, "", 0,
        in_full ? next : format("-k KERNEL or --verbose explains a kernel's sectors. %s", next));
}

static void print_top_changes(FILE *out, const struct advice *advice) {
    fputc('\n', out);
    text_heading(out, advice_headline(advice));
    print_change_table(out, advice, 0, MIN(advice->worthwhile, TOP_CHANGES));
    if (advice->paying && rough_text(advice->basis))
        text_paragraph(out, "", 0, rough_text(advice->basis));
    if (advice->uncalibrated)
        text_paragraph(out, "", 0, uncalibrated_text(advice->uncalibrated));
    if (overlap_text(advice->profile))
        text_paragraph(out, "", 0, overlap_text(advice->profile));
}

static void print_transfers(FILE *out, const struct recording *recording) {
    static const int widths[TRANSFER_CELLS] = {20, -11, -9, -9, -7};
    if (!recording->transfers.count)
        return;
    fputc('\n', out);
    text_row(out, widths, transfer_headings.cells, TRANSFER_CELLS);
    EACH_ITEM (sums, recording->transfers) {
        const struct transfer_row row = transfer_row(sums);
        text_row(out, widths, row.cells, TRANSFER_CELLS);
    }
}

void print_report(FILE *out, const struct profile *profile, const struct advice *advice,
                  const struct report_style *style) {
    size_t shown = style->top ? MIN(style->top, profile->kernels.count) : profile->kernels.count;
    print_title(out, profile->recording);
    if (profile->recording->measured)
        print_top_changes(out, advice);
    print_findings(out, profile);
    if (!profile->recording->measured) {
        print_transfers(out, profile->recording);
        return;
    }
    fputc('\n', out);
    text_heading(out,
                 style->order ? format("Kernels, by %s", style->order) : "Kernels, worst first");
    print_kernel_table(out, profile, shown);
    print_transfers(out, profile->recording);
    for (size_t i = 0; style->in_full && i < shown; i++)
        if (is_measured(profile->kernels.items[i]))
            print_kernel(out, profile->kernels.items[i]);
    print_legend(out, profile, shown, style->in_full);
}
