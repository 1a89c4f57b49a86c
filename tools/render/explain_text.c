#include <stdlib.h>

#include "tools/analysis/narrative.h"
#include "tools/analysis/ranking.h"
#include "tools/analysis/traces.h"
#include "tools/render/picture.h"
#include "tools/render/terminal.h"
#include "tools/render/text.h"

#define LABEL 8

static void print_sample(FILE *out, const struct site *site, const struct sample_row *sample) {
    fputc('\n', out);
    text_paragraph(
        out, "", 0,
        format("One warp is %s. This is warp %u of block (%u, %u, %u), from %s:",
               warp_text(site->group->shape.block), sample->warp, sample->block[0],
               sample->block[1], sample->block[2],
               address_text(site->row->space, &sample->allocation, first_address(sample))));
    fputc('\n', out);
    picture_print(out, site->row, sample);
}

static void print_site_title(FILE *out, const struct site *site) {
    const char *title =
        format("%s   %s", text_short_name(site->group->name, 48), site_place(site->row));
    const char *source = site->row->source ? site->row->source : "";

    bool one_line = text_width(title) + 3 + text_width(source) <= TEXT_WIDTH;
    text_heading(out, one_line && *source ? format("%s   %s", title, source) : title);
    if (!one_line && *source)
        text_paragraph(out, "", 4, text_clipped(source, TEXT_WIDTH - 4));
}

void print_site_body(FILE *out, const struct site *site) {
    const struct sample_row *sample = site->example ? telling_sample(site->example) : NULL;
    const char *mixture = site_mixture(site);
    const char *check = site_check(site);
    text_paragraph(out, "", 0, site_summary(site));
    if (mixture)
        text_paragraph(out, "", 0, mixture);
    if (sample)
        print_sample(out, site, sample);
    fputc('\n', out);
    if (site->rule)
        text_paragraph(out, "Rule", LABEL, format("address = %s", site->rule));
    text_paragraph(
        out, "Cause", LABEL,
        format("%s: %s",
               cause_names[site->verdict.cause] ? cause_names[site->verdict.cause] : "unknown",
               site->verdict.text));
    EACH_ITEM (fix, site->advice.fixes) {
        text_paragraph(out, fix == site->advice.fixes.items ? "Fix" : "Or", LABEL, fix->text);
        text_paragraph(out, "", LABEL, fix_prediction(site, fix));
        text_paragraph(out, "", LABEL, format("Assumes: %s", fix->assumes));
    }
    EACH_ITEM (note, site->advice.notes)
        text_paragraph(out, "Note", LABEL, *note);
    if (check)
        text_paragraph(out, "Check", LABEL, check);
}

static void print_warnings(FILE *out, const struct group *group, const char *subject) {
    struct sentences warnings = group_warnings(group);
    EACH_ITEM (warning, warnings)
        text_paragraph(out, "Kernel", LABEL, format("%s%s", subject, *warning));
}

/* Returns whether any of those shown had no source line. */
static bool print_sites(FILE *out, const struct profile *profile, size_t top) {
    ranked_sites sites = rank_sites(profile);
    size_t wasteful = 0;
    bool lineless = false;
    EACH_ITEM (site, sites)
        wasteful += excess_of(&(*site)->totals) > 0;
    size_t candidates =
        top && wasteful && !*profile->selection->kernel.name ? wasteful : sites.count;
    size_t shown = 0;
    for (size_t i = 0; i < candidates && (!top || shown < top); i++) {
        struct site *site = sites.items[i];
        bool first_of_group = !site->group->explained;
        explain_group(profile, site->group);
        struct likeness likeness = top ? likeness_of(site) : (struct likeness){0};
        if (likeness.is_repeat)
            continue;
        shown++;
        fputc('\n', out);
        print_site_title(out, site);
        print_site_body(out, site);
        if (likeness.others)
            text_paragraph(
                out, "Alike", LABEL,
                format("The same holds for %s on this line. The figures above are for one.",
                       counted(likeness.others, "more instruction")));
        if (first_of_group)
            print_warnings(out, site->group, "");
        lineless |= !site->row->file;
    }
    fputc('\n', out);
    text_paragraph(out, "", 0,
                   format("%zu of %s %s excess.%s", wasteful,
                          counted((int64_t)sites.count, "traced site"),
                          wasteful == 1 ? "has" : "have",
                          shown < sites.count
                              ? format(" --top 0 shows the other %zu too.", sites.count - shown)
                              : ""));
    free(sites.items);
    return lineless;
}

static void print_traced(FILE *out, const struct profile *profile, size_t top) {
    size_t warned = 0;
    if (print_sites(out, profile, top))
        text_paragraph(out, "", 0,
                       "To get source lines in place of offsets, compile with nvcc -lineinfo.");
    EACH_ITEM (group, profile->groups)
        if ((*group)->traced && !(*group)->explained && group_warnings(*group).count &&
            (!top || warned++ < top))
            print_warnings(out, *group, format("%s: ", text_short_name((*group)->name, 48)));
}

void print_explanation(FILE *out, const struct profile *profile, size_t top) {
    bool traced = false;
    print_opening(out, profile);
    EACH_ITEM (group, profile->groups)
        traced |= (*group)->traced != NULL;
    if (traced)
        print_traced(out, profile, top);
    if (traced || !profile->measured)
        return;
    for (size_t i = 0;
         i < profile->groups.count && (!top || i < top) && profile->groups.items[i]->counted; i++)
        print_group(out, profile, profile->groups.items[i]);
    fputc('\n', out);
    text_paragraph(out, "", 0,
                   "Counters give averages, and ~ marks an estimate. To see which lanes hit which "
                   "sectors, and why, trace the worst kernel:");
    fputs("  ", out);
    text_put(out, trace_command(profile, profile->groups.items[0]));
    fputc('\n', out);
}
