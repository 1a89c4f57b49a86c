#include <stdlib.h>

#include "common/map.h"
#include "tools/analysis/figures.h"
#include "tools/analysis/samples.h"
#include "tools/render/picture.h"
#include "tools/render/terminal.h"
#include "tools/render/text.h"
#include "tools/wording/access.h"
#include "tools/wording/kernel.h"
#include "tools/wording/layout.h"
#include "tools/wording/line.h"
#include "tools/wording/origins.h"
#include "tools/wording/time.h"

#define LABEL 8
#define MOST_PARTS 3 /* of a line */

static void print_sample(FILE *out, const struct site *site, const struct sample_row *sample) {
    fputc('\n', out);
    text_paragraph(
        out, "", 0,
        format("One warp is %s. This is warp %u of block (%u, %u, %u), from %s:",
               warp_text(site->line->kernel->recorded->shape.block), sample->warp, sample->block[0],
               sample->block[1], sample->block[2],
               address_text(site->row->space, &sample->allocation, first_address(sample))));
    fputc('\n', out);
    picture_print(out, site->row, sample);
}

static void print_line_title(FILE *out, const struct source_line *line) {
    const char *source = line->row->source;
    const char *title =
        format("%s   %s", short_name(line->kernel->recorded->name, 48), site_place(line->row));
    if (source && text_width(title) + 3 + text_width(source) <= TEXT_WIDTH) {
        text_heading(out, format("%s   %s", title, source));
        return;
    }
    text_heading(out, title);
    if (source)
        text_paragraph(out, "", 4, text_clipped(source, TEXT_WIDTH - 4));
}

static void print_launcher(FILE *out, const struct kernel_shape *kernel) {
    const char *origin = origin_text(&kernel->origin);
    const char *source = kernel->origin.source;
    if (kernel->grouping == GROUP_BY_NVTX)
        text_paragraph(out, "", 0, format("Launched %s.", group_text(kernel, TEXT_WIDTH - 10)));
    if (origin && source)
        text_paragraph(out, "", 0,
                       text_clipped(format("From %s   %s", origin, source), TEXT_WIDTH));
    else if (origin)
        text_paragraph(out, "", 0, format("From %s.", origin));
}

static void print_part(FILE *out, const struct line_part *part) {
    const struct site *site = part->site;
    const struct sample_row *sample = site->example ? telling_sample(site->example) : NULL;
    const char *mixture = part_mixture(part);
    struct worded_access words = word_access(site, &part->totals);
    text_paragraph(out, "", 0, part_summary(part));
    if (mixture)
        text_paragraph(out, "", 0, mixture);
    if (sample)
        print_sample(out, site, sample);
    fputc('\n', out);
    if (words.rule)
        text_paragraph(out, "Rule", LABEL, words.rule_text);
    text_paragraph(out, "Cause", LABEL,
                   format("%s: %s", words.cause ? words.cause : "unknown", words.cause_text));
    EACH_ITEM (fix, words.fixes) {
        text_paragraph(out, fix == words.fixes.items ? "Fix" : "Or", LABEL, fix->text);
        text_paragraph(out, "", LABEL, fix->prediction);
        if (fix->time)
            text_paragraph(out, "", LABEL, fix->time);
        text_paragraph(out, "", LABEL, format("Assumes: %s", fix->assumes));
    }
    EACH_ITEM (note, words.notes)
        text_paragraph(out, "Note", LABEL, *note);
}

/* The line's worst access in full, and after it only those that waste something too. */
void print_line_body(FILE *out, const struct source_line *line) {
    line_parts parts = parts_of(line);
    const char *check = line_check(line);
    print_part(out, parts.items);
    for (size_t i = 1; i < parts.count; i++) {
        const struct line_part *part = &parts.items[i];
        if (i == MOST_PARTS) {
            text_paragraph(out, "Also", LABEL,
                           format("%s, with no more excess than that one.",
                                  counted((int64_t)(parts.count - i), "more access")));
            break;
        }
        if (excess_of(&part->totals)) {
            fprintf(out, "\n%s:\n",
                    line->row->file ? "On the same line"
                                    : format("At %s", site_place(part->site->row)));
            print_part(out, part);
        } else {
            text_paragraph(out, "Also", LABEL, part_summary(part));
        }
    }
    if (check)
        text_paragraph(out, "Check", LABEL, check);
}

static void print_warnings(FILE *out, struct sentences warnings, const char *subject) {
    EACH_ITEM (warning, warnings)
        text_paragraph(out, "Kernel", LABEL, format("%s%s", subject, *warning));
}

static void print_kernel_time(FILE *out, const struct kernel *kernel) {
    if (kernel_time_text(kernel))
        text_paragraph(out, "Time", LABEL, format("%s.", kernel_time_text(kernel)));
    print_warnings(out, kernel_warnings(kernel), "");
    EACH_ITEM (gain, kernel->time->gains) {
        if (gain->fix || !gain->chosen)
            continue;
        if (gain->layout)
            text_paragraph(out, "Caller", LABEL, layout_cause_text(kernel, gain->layout));
        text_paragraph(out, "Fix", LABEL, gain_text(kernel, gain));
        if (gain_speedup_text(kernel, gain))
            text_paragraph(out, "", LABEL, gain_speedup_text(kernel, gain));
        text_paragraph(out, "", LABEL, format("Assumes: %s", gain_assumes(kernel, gain)));
    }
}

static void print_count(FILE *out, const struct profile *profile, size_t shown) {
    size_t all = profile->lines.count;
    size_t wasteful = 0;
    EACH_ITEM (line, profile->lines)
        wasteful += line_wastes(*line);
    const char *text = format("%zu of %s %s waste.", wasteful, counted((int64_t)all, "traced line"),
                              wasteful == 1 ? "has" : "have");
    if (shown < all)
        text = format("%s --top 0 shows the other %zu too.", text, all - shown);
    fputc('\n', out);
    text_paragraph(out, "", 0, text);
}

static void print_lines(FILE *out, const struct profile *profile, const line_list *lines,
                        size_t top) {
    struct map seen = {0}; /* kernels */
    bool lineless = false;
    size_t warned = 0;
    EACH_ITEM (item, *lines) {
        const struct source_line *line = *item;
        fputc('\n', out);
        print_line_title(out, line);
        print_launcher(out, line->kernel->recorded);
        print_line_body(out, line);
        if (!map_find(&seen, line->kernel->recorded->key))
            print_kernel_time(out, line->kernel);
        map_obtain(&seen, line->kernel->recorded->key, sizeof(uint64_t));
        lineless |= !line->row->file && !kernel_is_library(line->kernel);
    }
    print_count(out, profile, lines->count);
    if (lineless)
        text_paragraph(out, "", 0,
                       "To get source lines in place of offsets, compile with nvcc -lineinfo.");
    EACH_ITEM (item, profile->kernels) {
        const struct kernel *kernel = *item;
        if (!kernel->traced || map_find(&seen, kernel->recorded->key) ||
            !blind_spot_warnings(kernel).count)
            continue;
        if (top && warned++ == top)
            break;
        print_warnings(out, blind_spot_warnings(kernel),
                       format("%s: ", short_name(kernel->recorded->name, 48)));
    }
}

static void print_counted(FILE *out, const struct profile *profile, size_t top) {
    size_t shown = 0;
    EACH_ITEM (kernel, profile->kernels)
        if (is_measured(*kernel) && (!top || shown++ < top))
            print_kernel(out, *kernel);
    fputc('\n', out);
    text_paragraph(
        out, "", 0,
        format("%sTo see which lanes hit which sectors, and why, trace the worst kernel:",
               profile->counting == MODE_FAST
                   ? ""
                   : "Counters give averages, and ~ marks an estimate. "));
    fputs("  ", out);
    text_put(out, trace_command(profile, profile->kernels.items[0]));
    fputc('\n', out);
}

void print_explanation(FILE *out, const struct profile *profile, const line_list *lines,
                       size_t top) {
    bool traced = false;
    print_opening(out, profile);
    EACH_ITEM (kernel, profile->kernels)
        traced |= (*kernel)->traced != NULL;
    if (traced)
        print_lines(out, profile, lines, top);
    else if (profile->recording->measured)
        print_counted(out, profile, top);
}
