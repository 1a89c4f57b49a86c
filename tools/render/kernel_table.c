/* The report's table. A column that would be empty is left out, and so are the least telling ones
 * where the kernels' names need the room. */
#include <math.h>
#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/render/terminal.h"
#include "tools/render/text.h"
#include "tools/wording/advice.h"
#include "tools/wording/kernel.h"
#include "tools/wording/origins.h"

#define LEAST_NAME_WIDTH 24
#define BLOCK_WIDTH 9

enum column {
    NAME,
    BLOCK,
    LAUNCHES,
    MEDIAN,
    SHARE,
    BANDWIDTH,
    LIMITER,
    SAVING,
    GLOBAL,
    SHARED,
    LOCAL,
    PER_LOAD, /* from here on are the ones to go */
    PER_STORE,
    L1_LOADS,
    L1_STORES,
    L1_OTHER,
    AT_L2,
    COLUMNS
};

struct table_row {
    const char *cells[COLUMNS];
};

static const struct table_row headings[] = {
    {{"", "", "", "median", "time", "DRAM", "limited", "would", "global", "shared", "local",
      "sectors", "sectors", "L1 load", "L1 store", "other L1", "L2"}},
    {{"kernel", "block", "launches", "time", "share", "GB/s", "by", "save", "waste", "waste",
      "waste", "a load", "a store", "sectors", "sectors", "sectors", "sectors"}},
};

static struct table_row row_of(const struct kernel *kernel) {
    const struct time_account *account = &kernel->time->account;
    const char *source = kernel->shown->requests_source;
    const char *limiter = limiter_names[account->limiter];
    const char *block = text_clipped(size_text(kernel->recorded->shape.block), BLOCK_WIDTH);
    const struct launch_sums *fast = fast_counts(kernel);
    return (struct table_row){{
        [NAME] = kernel->recorded->name,
        [BLOCK] = kernel->recorded->is_graph ? "-" : block,
        [LAUNCHES] = count_text(kernel->shown->launches),
        [MEDIAN] = marked_duration(kernel->durations.median, is_inflated(kernel)),
        [SHARE] = percent_text(kernel->time_share),
        [BANDWIDTH] = ratio_text(round(account->gigabytes_per_s)),
        [LIMITER] = limiter ? limiter : "-",
        [SAVING] = kernel->saving_ns > 0 ? saving_text(kernel->saving_ns) : "-",
        [GLOBAL] = space_waste_text(kernel, SPACE_GLOBAL),
        [SHARED] = space_waste_text(kernel, SPACE_SHARED),
        [LOCAL] = space_waste_text(kernel, SPACE_LOCAL),
        [PER_LOAD] = marked_estimate(source, kernel_sectors_per_request(kernel, OP_LOAD)),
        [PER_STORE] = marked_estimate(source, kernel_sectors_per_request(kernel, OP_STORE)),
        [L1_LOADS] = brief_number(figure_mean(fast, LOAD_SECTORS)),
        [L1_STORES] = brief_number(figure_mean(fast, STORE_SECTORS)),
        [L1_OTHER] = brief_number(figure_mean(fast, L1_OTHER_SECTORS)),
        [AT_L2] =
            brief_number(figure_mean(fast, L2_READ_SECTORS) + figure_mean(fast, L2_WRITE_SECTORS)),
    }};
}

static int room_for_names(const int widths[COLUMNS]) {
    int room = TEXT_WIDTH;
    for (enum column column = BLOCK; column < COLUMNS; column++)
        room -= widths[column] ? widths[column] + 1 : 0;
    return room;
}

/* 0 for a column that is left out. */
static void fit_widths(const struct table_row *rows, size_t count, int widths[COLUMNS]) {
    for (enum column column = NAME; column < COLUMNS; column++) {
        size_t width = 0;
        for (size_t i = 0; i < count; i++)
            if (column == NAME || strcmp(rows[i].cells[column], "-") != 0)
                width = MAX(width, text_width(rows[i].cells[column]));
        for (size_t i = 0; width && i < COUNT_OF(headings); i++)
            width = MAX(width, strlen(headings[i].cells[column]));
        widths[column] = (int)MIN(width, TEXT_WIDTH);
    }
    if (room_for_names(widths) < MIN(widths[NAME], 2 * LEAST_NAME_WIDTH) && widths[GLOBAL] &&
        widths[MEDIAN])
        for (enum column column = PER_LOAD; column < COLUMNS; column++)
            widths[column] = 0;
    if (room_for_names(widths) < MIN(widths[NAME], LEAST_NAME_WIDTH))
        widths[BLOCK] = 0;
    widths[NAME] = MIN(widths[NAME], room_for_names(widths));
}

static void print_row(FILE *out, const struct table_row *row, const int widths[COLUMNS]) {
    const char *cells[COLUMNS] = {short_name(row->cells[NAME], (size_t)widths[NAME])};
    int kept[COLUMNS] = {widths[NAME]};
    size_t count = 1;
    for (enum column column = BLOCK; column < COLUMNS; column++) {
        cells[count] = row->cells[column];
        kept[count] = column == BLOCK || column == LIMITER ? widths[column] : -widths[column];
        count += widths[column] > 0;
    }
    text_row(out, kept, cells, count);
}

/* With the share of all of the group's kernels, shown or not. */
static void print_group(FILE *out, const struct profile *profile,
                        const struct kernel_shape *first) {
    double share = 0;
    EACH_ITEM (kernel, profile->kernels)
        if ((*kernel)->recorded->group == first->group && (*kernel)->time_share > 0)
            share += (*kernel)->time_share;
    const char *time = share > 0 ? format(" %s of GPU time", percent_text(share)) : "";
    const char *group = group_text(first, TEXT_WIDTH - strlen("[]") - strlen(time));
    if (group)
        text_paragraph(out, "", 0, format("[%s]%s", group, time));
}

void print_kernel_table(FILE *out, const struct profile *profile, size_t shown) {
    struct table_row *rows = allocate(shown, sizeof *rows);
    struct kernel *const *kernels = profile->kernels.items;
    int widths[COLUMNS];
    for (size_t i = 0; i < shown; i++)
        rows[i] = row_of(kernels[i]);
    fit_widths(rows, shown, widths);
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        print_row(out, &headings[i], widths);
    bool *printed = allocate(shown, sizeof *printed);
    for (size_t first = 0; first < shown; first++) {
        if (printed[first])
            continue;
        print_group(out, profile, kernels[first]->recorded);
        for (size_t i = first; i < shown; i++) {
            if (kernels[i]->recorded->group != kernels[first]->recorded->group)
                continue;
            print_row(out, &rows[i], widths);
            printed[i] = true;
        }
    }
    free(printed);
    free(rows);
    if (shown < profile->kernels.count)
        print_omission(out, profile->kernels.count - shown);
}
