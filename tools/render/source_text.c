/* A kernel's source, with the figures of each line's accesses beside it. */
#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/render/listing.h"
#include "tools/render/terminal.h"
#include "tools/render/text.h"
#include "tools/wording/kernel.h"

#define LEAST_SOURCE_WIDTH 20

/* Source that is too long goes on in the next row, so that none of it is lost. */
static void print_row(FILE *out, const int *widths, const char *const *cells, const char *text) {
    int used = 1;
    for (int column = 0; column < LISTED_COLUMNS; column++) {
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
    static const char *const headings[LISTED_COLUMNS] = {"access", "requests", "sectors",
                                                         "ideal",  "cause",    ""};
    int widths[LISTED_COLUMNS];
    for (int column = 0; column < LISTED_COLUMNS; column++) {
        size_t width = strlen(headings[column]);
        EACH_ITEM (row, *rows)
            width = MAX(width, row->cells[column] ? strlen(row->cells[column]) : 0);
        widths[column] =
            column == LISTED_ACCESS || column == LISTED_CAUSE ? (int)width : -(int)width;
    }
    const struct listed_line *last = NULL;
    EACH_ITEM (row, *rows) {
        const char *file = row->file ? file_name(row->file) : "no line information";
        if (!last || !is_same_file(last, row))
            print_row(out, widths, headings, file);
        else if (row->file && row->line > last->line + 1)
            print_row(out, widths, (const char *[LISTED_COLUMNS]){0}, "...");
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
    if (missing_source_text(kernel, text))
        note = format("%s %s", note, missing_source_text(kernel, text));
    fputc('\n', out);
    text_heading(out, kernel_title(kernel));
    text_paragraph(out, "", 0, note);
    fputc('\n', out);
    print_listing(out, &rows);
    free(rows.items);
}
