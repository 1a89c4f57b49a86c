#include "tools/render/listing.h"

#include <string.h>

#include "tools/wording/access.h"
#include "tools/wording/numbers.h"

bool is_same_file(const struct listed_line *a, const struct listed_line *b) {
    return source_order(&(struct site_row){.file = a->file}, &(struct site_row){.file = b->file}) ==
           0;
}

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
                                .cells = {[LISTED_ACCESS] = access,
                                          [LISTED_REQUESTS] = count_text(line->totals.requests),
                                          [LISTED_COST] = count_text(line->totals.cost),
                                          [LISTED_IDEAL] = count_text(line->totals.ideal),
                                          [LISTED_CAUSE] = brief_cause(parts_of(line).items, "-")}};
}

static const char *without_tabs(const char *text) {
    size_t tabs = strspn(text, "\t");
    return format("%*s%s", (int)(tabs * strlen(TAB)), "", text + tabs);
}

/* Each line of text moves onto the row of its first access. */
listing listing_of(const struct kernel *kernel, const source_text *text) {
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
            entry->cells[LISTED_NUMBER] = entry->file ? format("%u", entry->line) : "";
            *APPEND(rows) = *entry;
        } else if (last->traced) {
            entry->text = NULL;
            *APPEND(rows) = *entry;
        } else {
            last->traced = entry->traced;
            memcpy(last->cells, entry->cells, LISTED_NUMBER * sizeof *last->cells);
        }
    }
    free(all.items);
    return rows;
}
