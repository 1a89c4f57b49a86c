/* A kernel's source, with the figures of each line's accesses beside it. */
#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/analysis/library.h"
#include "tools/render/terminal.h"
#include "tools/render/text.h"
#include "tools/wording/access.h"
#include "tools/wording/kernel.h"

#define LEAST_SOURCE_WIDTH 20
#define TAB "    "

enum { ACCESS, REQUESTS, COST, IDEAL, CAUSE, NUMBER, COLUMNS };

/* A line of the file, or one access on it. */
struct listed_line {
    const char *file, *text; /* either may be NULL */
    uint32_t line;
    const struct source_line *traced; /* NULL for the line's text */
    const char *cells[COLUMNS];
};

typedef LIST(struct listed_line) listing;

static int place_order(const struct listed_line *a, const struct listed_line *b) {
    return source_order(&(struct site_row){.file = a->file, .line = a->line},
                        &(struct site_row){.file = b->file, .line = b->line});
}

/* A line's text comes before its accesses. */
static int by_place(const void *left, const void *right) {
    const struct listed_line *a = left;
    const struct listed_line *b = right;
    int order = place_order(a, b);
    if (order || !a->traced || !b->traced)
        return order ? order : ORDER(a->traced != NULL, b->traced != NULL);
    return source_order(a->traced->row, b->traced->row);
}

static struct listed_line listed(const struct source_line *line) {
    const struct site_row *row = line->row;
    const char *access = op_names[row->op];
    if (row->space != SPACE_GLOBAL)
        access = format("%s %s", space_names[row->space], access);
    return (struct listed_line){.file = row->file,
                                .text = row->source,
                                .line = row->line,
                                .traced = line,
                                .cells = {[ACCESS] = access,
                                          [REQUESTS] = count_text(line->totals.requests),
                                          [COST] = count_text(line->totals.cost),
                                          [IDEAL] = count_text(line->totals.ideal),
                                          [CAUSE] = brief_cause(parts_of(line).items, "-")}};
}

static const char *without_tabs(const char *text) {
    size_t tabs = strspn(text, "\t");
    return format("%*s%s", (int)(tabs * strlen(TAB)), "", text + tabs);
}

/* Each line of text moves onto the row of its first access. */
static listing listing_of(const struct kernel *kernel, const source_text *text) {
    listing all = {0};
    listing rows = {0};
    EACH_ITEM (line, *text)
        *APPEND(all) = (struct listed_line){
            .file = line->file, .line = line->line, .text = without_tabs(line->text)};
    EACH_ITEM (line, kernel->lines)
        *APPEND(all) = listed(line);
    SORT(all, by_place);
    EACH_ITEM (entry, all) {
        struct listed_line *last = rows.count ? &rows.items[rows.count - 1] : NULL;
        if (!last || place_order(last, entry) != 0) {
            entry->cells[NUMBER] = entry->file ? format("%u", entry->line) : "";
            *APPEND(rows) = *entry;
        } else if (last->traced) {
            entry->text = NULL;
            *APPEND(rows) = *entry;
        } else {
            last->traced = entry->traced;
            memcpy(last->cells, entry->cells, NUMBER * sizeof *last->cells);
        }
    }
    free(all.items);
    return rows;
}

/* Source that is too long goes on in the next row, so that none of it is lost. */
static void print_row(FILE *out, const int *widths, const char *const *cells, const char *text) {
    int used = 1;
    for (int column = 0; column < COLUMNS; column++) {
        text_cell(out, cells[column] ? cells[column] : "", widths[column]);
        fputc(' ', out);
        used += abs(widths[column]) + 1;
    }
    fputc('|', out);
    size_t room = (size_t)MAX(TEXT_WIDTH - used - 1, LEAST_SOURCE_WIDTH);
    for (bool first = true; text && *text; first = false) {
        const char *end = text_line_end(text, first ? room : room - 2 * strlen(TAB));
        if (!first)
            fprintf(out, "\n%*s" TAB TAB, used, "|");
        fputc(' ', out);
        text_put_part(out, text, end);
        text = end + strspn(end, " ");
    }
    fputc('\n', out);
}

static void print_listing(FILE *out, const listing *rows) {
    static const char *const headings[COLUMNS] = {"access", "requests", "sectors",
                                                  "ideal",  "cause",    ""};
    int widths[COLUMNS];
    for (int column = 0; column < COLUMNS; column++) {
        size_t width = strlen(headings[column]);
        EACH_ITEM (row, *rows)
            width = MAX(width, row->cells[column] ? strlen(row->cells[column]) : 0);
        widths[column] = column == ACCESS || column == CAUSE ? (int)width : -(int)width;
    }
    const struct listed_line *last = NULL;
    EACH_ITEM (row, *rows) {
        const char *file = row->file ? file_name(row->file) : "no line information";
        if (!last || place_order(&(struct listed_line){.file = last->file},
                                 &(struct listed_line){.file = row->file}))
            print_row(out, widths, headings, file);
        else if (row->file && row->line > last->line + 1)
            print_row(out, widths, (const char *[COLUMNS]){0}, "...");
        print_row(out, widths, row->cells, row->text);
        last = row;
    }
}

void print_source(FILE *out, const struct kernel *kernel, const source_text *text) {
    listing rows = listing_of(kernel, text);
    const char *note =
        format("Totals over %s.", counted(measured_launches(kernel->traced), "traced launch"));
    if (space_totals(kernel, SPACE_SHARED).requests)
        note = format("%s Shared memory counts wavefronts in place of sectors.", note);
    if (rows.count && !rows.items->file && kernel_is_library(kernel))
        note = format("%s It came with a library, which has no source for it.", note);
    else if (rows.count && !rows.items->file)
        note = format("%s To get its source, compile with nvcc -lineinfo.", note);
    else if (!text->count && !kernel->lines.items->row->source)
        note = format("%s The source file could not be read where this was recorded.", note);
    else if (!text->count)
        note = format("%s The recording has only the lines with accesses.", note);
    fputc('\n', out);
    text_heading(out, kernel_title(kernel));
    text_paragraph(out, "", 0, note);
    fputc('\n', out);
    print_listing(out, &rows);
    free(rows.items);
}
