#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/analysis/findings.h"
#include "tools/analysis/narrative.h"
#include "tools/analysis/reading.h"
#include "tools/analysis/traces.h"
#include "tools/render/terminal.h"
#include "tools/render/text.h"

#define WORST_LINES 3

void print_opening(FILE *out, const struct profile *profile) {
    const char *modes = "";
    const char *gpu = NULL;
    for (int mode = 0; mode < MODE_COUNT; mode++)
        if (profile->has_mode[mode])
            modes = format("%s%s%s", modes, *modes ? ", " : "", mode_names[mode]);
    EACH_ITEM (run, profile->runs)
        gpu = gpu ? gpu : run->gpu;
    text_heading(
        out, text_clipped(format("Recording %" PRId64 ": %s", profile->recording, profile->command),
                          TEXT_WIDTH));
    if (profile->runs.count)
        text_paragraph(out, "", 0,
                       format("%s%smode %s; %s; %s, %s measured.", gpu ? gpu : "", gpu ? "; " : "",
                              modes, counted((int64_t)profile->runs.count, "run"),
                              counted(profile->launches, "launch"), count_text(profile->measured)));
    findings found = find_trouble(profile);
    if (found.count) {
        fputc('\n', out);
        text_heading(out, "Findings");
    }
    EACH_ITEM (finding, found)
        text_paragraph(out, "  -", 4, finding->text);
}

static const char *estimate(const char *source, double value) {
    return format("%s%s", source && strcmp(source, "estimated") == 0 && !isnan(value) ? "~" : "",
                  ratio_text(value));
}

static const char *duration_of(double nanoseconds, bool inflated) {
    return format("%s%s", duration_text(nanoseconds), inflated && !isnan(nanoseconds) ? "*" : "");
}

static void print_cells(FILE *out, const int *widths, const char *const *cells, size_t count) {
    for (size_t i = 0; i < count; i++) {
        text_cell(out, cells[i], i + 1 == count && widths[i] > 0 ? 0 : widths[i]);
        fputc(i + 1 < count ? ' ' : '\n', out);
    }
}

#define PRINT_ROW(out, widths, ...)                                                                \
    print_cells(out, widths, (const char *const[]){__VA_ARGS__}, COUNT_OF(widths))

static void print_kernel_table(FILE *out, const struct profile *profile, size_t shown) {
    static const int widths[] = {37, 10, -9, -9, -10, -10, -9};
    const char *range = NULL;
    fputc('\n', out);
    text_heading(out, "Kernels, worst first");
    PRINT_ROW(out, widths, "", "", "", "median", "sectors", "sectors", "traced");
    PRINT_ROW(out, widths, "kernel", "block", "launches", "time", "per load", "per store",
              "effic.");
    for (size_t i = 0; i < shown; i++) {
        const struct group *group = profile->groups.items[i];
        const char *source = group->shown->requests_source;
        if (group->nvtx ? !range || strcmp(range, group->nvtx) != 0 : range != NULL)
            text_paragraph(
                out, "", 0,
                text_clipped(group->nvtx ? format("[in %s]", group->nvtx) : "[in no range]",
                             TEXT_WIDTH));
        range = group->nvtx;
        PRINT_ROW(
            out, widths, text_short_name(group->name, (size_t)widths[0]),
            group->is_graph ? "-" : text_clipped(size_text(group->shape.block), 10),
            count_text(group->shown->launches),
            duration_of(group_median_duration(group), group->counted && group->counted->inflated),
            estimate(source, group_sectors_per_request(group, OP_LOAD)),
            estimate(source, group_sectors_per_request(group, OP_STORE)),
            percent_text(group_efficiency(group, SPACE_GLOBAL)));
    }
    if (shown < profile->groups.count)
        fprintf(out, "... and %zu more; --top 0 shows them all.\n", profile->groups.count - shown);
}

static void print_levels(FILE *out, const struct group *group, enum op op) {
    static const int widths[] = {8, 4, -18, -14, -12, -12};
    const struct direction *direction = &directions[op];
    const struct tally *counted = group->counted;
    const char *source = group->shown->requests_source;
    double per_request = group_sectors_per_request(group, op);
    double requests = isnan(per_request) ? NAN : tally_mean(group->shown, direction->requests);
    const struct {
        const char *name;
        const struct tally *tally;
        enum figure figure;
    } levels[] = {{"L1", group->shown, direction->sectors},
                  {"L2", counted, direction->l2_sectors},
                  {"DRAM", counted, direction->dram_sectors}};
    if (tally_sum(group->shown, direction->sectors) <= 0 &&
        !(tally_mean(counted, direction->l2_sectors) > 64))
        return;
    PRINT_ROW(out, widths, format("  %s", direction->plural), "", "sectors a launch", "per request",
              "per warp", "requests");
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        double mean = tally_mean(levels[i].tally, levels[i].figure);
        if (!isnan(mean))
            PRINT_ROW(out, widths, "", levels[i].name, ratio_text(mean),
                      estimate(source, group_level_per_request(group, op, mean)),
                      ratio_text(group_per_warp(group, levels[i].tally, levels[i].figure)),
                      i == 0   ? estimate(source, requests)
                      : i == 1 ? ratio_text(tally_mean(counted, direction->l2_requests))
                               : "-");
    }
}

const char *group_title(const struct group *group) {
    const char *shape = group->is_graph ? "all of its kernels"
                                        : format("block %s, grid %s", size_text(group->shape.block),
                                                 size_text(group->shape.grid));
    return format("%s   %s%s%s",
                  text_short_name(group->name, TEXT_WIDTH - 3 - MIN(strlen(shape), 60)), shape,
                  group->nvtx ? "   in " : "", group->nvtx ? group->nvtx : "");
}

static void print_worst_lines(FILE *out, const struct profile *profile, struct group *group) {
    if (group->spaces[SPACE_SHARED].cost)
        fprintf(out, "  Shared memory is %s efficient (traced).\n",
                percent_text(group_efficiency(group, SPACE_SHARED)));
    size_t shown = 0;
    EACH_ITEM (site, group->sites) {
        if (shown == WORST_LINES || !excess_of(&site->totals))
            break;
        explain_group(profile, group);
        struct likeness likeness = likeness_of(site);
        if (likeness.is_repeat)
            continue;
        text_paragraph(
            out, shown++ ? "" : "  Worst", 9,
            format("%s  %s%s, %s efficient, %s", site_place(site->row), site_kind(site->row),
                   likeness.others ? format(" (%s)", counted(likeness.others + 1, "instruction"))
                                   : "",
                   percent_text(ratio(site->totals.ideal, site->totals.cost)),
                   cause_names[site->verdict.cause] ? cause_names[site->verdict.cause]
                                                    : "not sampled"));
        if (site->row->source)
            text_paragraph(out, "", 11, text_clipped(site->row->source, TEXT_WIDTH - 11));
    }
}

void print_group(FILE *out, const struct profile *profile, struct group *group) {
    fputc('\n', out);
    text_heading(out, group_title(group));
    if (!group->is_graph)
        text_paragraph(out, "", 2,
                       format("One warp is %s. A launch has %s.", warp_text(group->shape.block),
                              counted(warps_in(&group->shape), "warp")));
    print_levels(out, group, OP_LOAD);
    print_levels(out, group, OP_STORE);
    EACH_ITEM (metric, group->metrics)
        if (metric->requested || metric->sum != 0)
            text_paragraph(out, "", 2,
                           format("%s = %s a launch", metric->name,
                                  ratio_text(metric->sum / (double)metric->launches)));
    struct sentences story = group_narrative(group);
    EACH_ITEM (sentence, story)
        text_paragraph(out, "  -", 4, *sentence);
    print_worst_lines(out, profile, group);
}

static void print_legend(FILE *out, const struct profile *profile) {
    bool inflated = false;
    EACH_ITEM (group, profile->groups)
        inflated |= (*group)->counted && (*group)->counted->inflated;
    fputc('\n', out);
    text_paragraph(
        out, "", 0,
        "Sectors are not requests. A request is one warp running one load or store; it moves every "
        "32-byte sector that its "
        "lanes touch, which follows from the block's shape. Full warps of 4-byte lanes need 4.");
    if (profile->has_mode[MODE_COUNTERS])
        text_paragraph(out, "~", 2,
                       "rests on requests estimated in one pass; --mode exact counts them. Sectors "
                       "are measured.");
    if (inflated)
        text_paragraph(out, "*", 2,
                       "includes times that read 7 µs or more too long, as they do around graphs "
                       "and filters.");
    if (profile->has_mode[MODE_COUNTERS] || profile->has_mode[MODE_EXACT])
        text_paragraph(out, "", 0,
                       "Figures from Pascal GPUs follow other rules. CUDA 13 does not support "
                       "Pascal, and sectorlens claims no explanation for them.");
    text_paragraph(
        out, "", 0,
        profile->has_mode[MODE_LANES]
            ? "`sectorlens explain` shows each line's lanes, cause and fix."
            : "`sectorlens explain` gives the command that traces the worst kernel's lanes.");
}

void print_report(FILE *out, const struct profile *profile, size_t top) {
    size_t shown = top ? MIN(top, profile->groups.count) : profile->groups.count;
    print_opening(out, profile);
    if (!profile->measured)
        return;
    print_kernel_table(out, profile, shown);
    for (size_t i = 0; i < shown; i++)
        if (profile->groups.items[i]->counted || profile->groups.items[i]->traced)
            print_group(out, profile, profile->groups.items[i]);
    print_legend(out, profile);
}

static const int launch_widths[] = {-7, 26, 10, -9, -13, -7, -13, -7};

static void print_launch(FILE *out, sqlite3_stmt *row) {
    static const int unmeasured[] = {-7, 26, 10, 0};
    const uint32_t block[3] = {(uint32_t)sqlite3_column_int64(row, 3),
                               (uint32_t)sqlite3_column_int64(row, 4),
                               (uint32_t)sqlite3_column_int64(row, 5)};
    const char *source = (const char *)sqlite3_column_text(row, 10);
    const char *seq = (const char *)sqlite3_column_text(row, 0);
    const char *name = text_short_name((const char *)sqlite3_column_text(row, 1), 26);
    const char *shape = column_count(row, 3) == UNKNOWN ? "-" : text_clipped(size_text(block), 10);
    if (sqlite3_column_type(row, 7) != SQLITE_NULL)
        PRINT_ROW(out, unmeasured, seq, name, shape,
                  format("%s: %s", sqlite3_column_text(row, 6), sqlite3_column_text(row, 7)));
    else
        PRINT_ROW(
            out, launch_widths, seq, name, shape,
            duration_of(ratio(column_count(row, 8), 1), sqlite3_column_int(row, 9)),
            count_text(column_count(row, 12)),
            estimate(source, sectors_per_request(column_count(row, 12), column_count(row, 11))),
            count_text(column_count(row, 14)),
            estimate(source, sectors_per_request(column_count(row, 14), column_count(row, 13))));
}

void print_launches(FILE *out, const struct profile *profile, const struct kernel_filter *filter) {
    print_opening(out, profile);
    EACH_ITEM (run, profile->runs) {
        fputc('\n', out);
        text_heading(out,
                     format("Process %" PRId64 ", %s mode%s", run->pid, mode_names[run->mode],
                            run->mode == MODE_COUNTERS ? " (~ marks estimated requests)" : ""));
        PRINT_ROW(out, launch_widths, "seq", "kernel", "block", "time", "load sectors", "/req",
                  "store sectors", "/req");
        EACH_ROW (row, profile->database, "launch_lines", run->id)
            if (kernel_filter_matches(filter, (const char *)sqlite3_column_text(row, 2)))
                print_launch(out, row);
    }
}
