#include "tools/render/advice.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/render/document.h"
#include "tools/render/text.h"
#include "tools/wording/advice.h"
#include "tools/wording/findings.h"
#include "tools/wording/kernel.h"

#define IN_FULL 3   /* changes */
#define IN_BRIEF 10 /* more, a line each */
#define CHANGE_LABEL 12
#define REMARK_LABEL 14
#define CHANGE_COLUMNS 7
#define PLACE_WIDTH 24
#define KERNEL_WIDTH 26

static size_t listed(const struct advice *advice, bool all) {
    return all ? advice->changes.count : advice->worthwhile;
}

static size_t listed_in_full(const struct advice *advice, bool all) {
    const bool chosen = *advice->profile->recording->selection->filter.name;
    return all || chosen ? listed(advice, all) : MIN(listed(advice, all), IN_FULL);
}

static const char *omission_text(size_t changes) {
    return format("... and %s; --all shows them.", counted((int64_t)changes, "smaller change"));
}

/* What went wrong, or is missing although nobody asked for that. */
static struct sentences troubles_of(const struct profile *profile) {
    const findings found = findings_of(profile);
    struct sentences troubles = {0};
    EACH_ITEM (finding, found)
        if (bears_on_advice(finding))
            *APPEND(troubles) = word_finding(profile->recording, finding).text;
    return troubles;
}

static void print_change(FILE *out, const struct advice *advice, size_t index) {
    const struct worded_change words = word_change(advice, &advice->changes.items[index]);
    const labelled_list rows = change_rows(&words);
    const char *title = format("%-2zu %s", index + 1, words.place);
    fputc('\n', out);
    if (words.source && text_width(title) + 3 + text_width(words.source) <= TEXT_WIDTH) {
        text_heading(out, format("%s   %s", title, words.source));
    } else {
        text_heading(out, title);
        if (words.source)
            text_paragraph(out, "", 5, text_clipped(words.source, TEXT_WIDTH - 5));
    }
    EACH_ITEM (row, rows)
        text_paragraph(out, format("   %s", row->label), CHANGE_LABEL, row->text);
}

/* Without times, the columns for them are left out. */
static void print_change_row(FILE *out, bool timed, const char *const cells[CHANGE_COLUMNS]) {
    static const int widths[] = {2, -7, -5, -8, 21, PLACE_WIDTH, KERNEL_WIDTH};
    static const int untimed_widths[] = {2, 21, PLACE_WIDTH, KERNEL_WIDTH};
    if (timed)
        text_row(out, widths, cells, CHANGE_COLUMNS);
    else
        TEXT_ROW(out, untimed_widths, cells[0], cells[4], cells[5], cells[6]);
}

static void change_cells(const struct advice *advice, size_t index,
                         const char *cells[CHANGE_COLUMNS]) {
    const struct advised_change *change = &advice->changes.items[index];
    const struct worded_change words = word_change(advice, change);
    const char *kernel = short_name(change->kernels.items[0]->recorded->name, KERNEL_WIDTH);
    const char *own[CHANGE_COLUMNS] = {format("%zu", index + 1),
                                       words.saving,
                                       words.share,
                                       words.speedup,
                                       words.kind,
                                       text_clipped(words.place, PLACE_WIDTH),
                                       kernel};
    memcpy(cells, own, sizeof own);
}

void print_change_table(FILE *out, const struct advice *advice, size_t first, size_t end) {
    const bool timed = advice->paying > first;
    if (first < end)
        print_change_row(
            out, timed,
            (const char *[]){"", "saves", "share", "speed-up", "fix", "line", "kernel"});
    for (size_t i = first; i < end; i++) {
        const char *cells[CHANGE_COLUMNS];
        change_cells(advice, i, cells);
        print_change_row(out, timed, cells);
    }
}

static const char *next_step(const struct advice *advice, size_t in_full, size_t count) {
    const struct recording *recording = advice->profile->recording;
    if (in_full < count)
        return format("`%s --all` shows every change in full; -k KERNEL, one kernel's.",
                      reading_command(recording, "advise"));
    if (count || advice->parts[STANDING_NO_FIX].kernels.count)
        return format("`%s` shows each line's lanes and other fixes.",
                      reading_command(recording, "explain"));
    return format("`%s` lists the kernels.", reading_command(recording, "report"));
}

void print_advice(FILE *out, const struct advice *advice, bool all) {
    const struct recording *recording = advice->profile->recording;
    const struct sentences troubles = troubles_of(advice->profile);
    const labelled_list remarks = advice_remarks(advice, all);
    const size_t count = listed(advice, all);
    const size_t in_full = listed_in_full(advice, all);
    const size_t in_brief = MIN(count, in_full + IN_BRIEF);
    text_heading(out, advice_headline(advice));
    EACH_ITEM (trouble, troubles)
        text_paragraph(out, "  -", 4, *trouble);
    for (size_t i = 0; i < in_full; i++)
        print_change(out, advice, i);
    if (in_brief > in_full)
        fputc('\n', out);
    print_change_table(out, advice, in_full, in_brief);
    if (count > in_brief)
        fprintf(out, "%s\n", omission_text(count - in_brief));
    if (!recording->measured)
        return;
    fputc('\n', out);
    EACH_ITEM (remark, remarks) {
        const bool repeats = remark > remarks.items && strcmp(remark[-1].label, remark->label) == 0;
        text_paragraph(out, repeats ? "" : remark->label, REMARK_LABEL, remark->text);
    }
    if (recording->has_mode[MODE_LANES]) {
        text_paragraph(out, "More", REMARK_LABEL, next_step(advice, in_full, count));
        return;
    }
    text_cell(out, "To trace it", REMARK_LABEL);
    text_put(out, format("sectorlens advise -- %s", recording->command));
    fputc('\n', out);
}

/* Names and source stay text: whatever could start markup, a mention or a link is escaped. */
static void put_markdown(FILE *out, const char *text) {
    while (*text) {
        const size_t plain = strcspn(text, "\\`*_[]<>|&~#@$!");
        text_put_part(out, text, text + plain);
        text += plain;
        if (*text == '@' || *text == '#')
            fprintf(out, "%c&#8203;", *text++);
        else if (*text)
            fprintf(out, "\\%c", *text++);
    }
}

/* The fence is longer than any run of backticks inside. */
static void put_code(FILE *out, const char *code) {
    size_t fence = 3;
    for (const char *c = code; *c; c++)
        fence = MAX(fence, strspn(c, "`") + 1);
    char *ticks = memset(allocate(fence + 1, 1), '`', fence);
    fprintf(out, "%s\n", ticks);
    text_put(out, code);
    fprintf(out, "\n%s\n\n", ticks);
}

static void put_items(FILE *out, const labelled_list *items) {
    EACH_ITEM (item, *items) {
        fprintf(out, "- **%s:** ", item->label);
        put_markdown(out, item->text);
        fputc('\n', out);
    }
}

static void put_change_table(FILE *out, const struct advice *advice, size_t first, size_t count) {
    const size_t end = MIN(count, first + IN_BRIEF);
    if (first < end)
        fputs("\n| | Saves | Share | Speed-up | Fix | Line | Kernel |\n"
              "|---|---|---|---|---|---|---|\n",
              out);
    for (size_t i = first; i < end; i++) {
        const char *cells[CHANGE_COLUMNS];
        change_cells(advice, i, cells);
        for (size_t column = 0; column < CHANGE_COLUMNS; column++) {
            fputs("| ", out);
            put_markdown(out, cells[column]);
            fputc(' ', out);
        }
        fputs("|\n", out);
    }
    if (count > end)
        fprintf(out, "\n%s\n", omission_text(count - end));
}

void write_advice_markdown(FILE *out, const struct advice *advice, bool all) {
    const struct sentences troubles = troubles_of(advice->profile);
    labelled_list remarks = advice_remarks(advice, all);
    const char *gpu = gpu_of(advice->profile->recording);
    fputs("**", out);
    put_markdown(out, advice_headline(advice));
    fputs("**\n", out);
    EACH_ITEM (trouble, troubles) {
        fputs("\n> ", out);
        put_markdown(out, *trouble);
        fputc('\n', out);
    }
    for (size_t i = 0; i < listed_in_full(advice, all); i++) {
        const struct worded_change words = word_change(advice, &advice->changes.items[i]);
        const labelled_list rows = change_rows(&words);
        fprintf(out, "\n### %zu. ", i + 1);
        put_markdown(out, words.place);
        fputs("\n\n", out);
        if (words.source)
            put_code(out, words.source);
        put_items(out, &rows);
    }
    put_change_table(out, advice, listed_in_full(advice, all), listed(advice, all));
    if (gpu)
        *APPEND(remarks) = (struct labelled){.label = "GPU", .text = gpu};
    if (remarks.count)
        fputs("\n---\n\n", out);
    put_items(out, &remarks);
}

static void put_served(struct json *json, const struct served_kernel *served) {
    json_open(json, NULL, '{');
    put_identity(json, served->kernel);
    json_count(json, "launches", launches_run(served->kernel->shown));
    json_real(json, "gpu_time_ns", round(served->kernel->time_ns));
    json_text(json, "limiter", limiter_names[served->kernel->time->account.limiter]);
    put_prediction(json, served->gain);
    json_close(json, '}');
}

static void put_change(struct json *json, const struct advice *advice,
                       const struct advised_change *change) {
    const struct served_kernel *first = change->served.items;
    const struct site_row *site = first->gain->site;
    const struct worded_change words = word_change(advice, change);
    json_open(json, NULL, '{');
    json_text(json, "kernel", first->kernel->recorded->name);
    json_text(json, "file", site->file);
    json_count(json, "line", site->file ? (int64_t)site->line : UNKNOWN);
    json_text(json, "source", site->source);
    put_origin(json, &first->kernel->recorded->origin);
    json_text(json, "kind", words.kind);
    json_text(json, "text", words.text);
    json_text(json, "assumes", words.assumes);
    json_text(json, "why", words.why);
    json_text(json, "rule", words.rule);
    json_text(json, "gain", words.gain);
    if (isnan(change->speedup))
        json_text(json, "pays", NULL);
    else
        json_flag(json, "pays", change->worth == WORTH_PAYS);
    json_real(json, "predicted_speedup", change->speedup);
    json_real(json, "predicted_saving_ns", round(change->saving_ns));
    json_text(json, "predicted_from", basis_names[first->kernel->time->account.basis]);
    json_real(json, "time_share", change->time_ns / advice->profile->time_ns);
    json_open(json, "kernels", '[');
    EACH_ITEM (served, change->served)
        put_served(json, served);
    json_close(json, ']');
    json_close(json, '}');
}

void put_advice(struct json *json, const struct advice *advice, bool all) {
    const labelled_list remarks = advice_remarks(advice, all);
    json_text(json, "summary", advice_headline(advice));
    json_real(json, "predicted_saving_ns", round(advice->saving_ns));
    json_open(json, "changes", '[');
    for (size_t i = 0; i < listed(advice, all); i++)
        put_change(json, advice, &advice->changes.items[i]);
    json_close(json, ']');
    json_open(json, "time_ns", '{');
    for (enum standing standing = 0; standing < STANDING_COUNT; standing++)
        json_real(json, standing_names[standing],
                  isnan(advice->profile->time_ns) ? NAN : round(advice->parts[standing].time_ns));
    json_close(json, '}');
    json_open(json, "remarks", '[');
    EACH_ITEM (remark, remarks)
        json_text(json, NULL, format("%s: %s", remark->label, remark->text));
    json_close(json, ']');
}

void write_advice_json(FILE *out, const struct advice *advice, bool all) {
    struct json json = {.out = out, .indented = true};
    json_open(&json, NULL, '{');
    put_recording(&json, advice->profile);
    put_advice(&json, advice, all);
    json_close(&json, '}');
}
