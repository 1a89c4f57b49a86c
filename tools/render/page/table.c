/* The table of kernels, and the groups that its rows fall into. */
#include <math.h>

#include "common/map.h"
#include "tools/analysis/figures.h"
#include "tools/analysis/layout.h"
#include "tools/render/page/parts.h"
#include "tools/render/terminal.h"
#include "tools/wording/kernel.h"
#include "tools/wording/origins.h"
#include "tools/wording/time.h"

#define GROUPS_BYTES 200000
#define GROUP_WIDTH 200
#define PER_LAUNCH "sectors a\u00a0launch" /* two lines in a narrow column, and not three */

enum {
    LAUNCHES,
    MEDIAN,
    SHARE,
    SAVING,
    LIMITER,
    GLOBAL,
    SHARED,
    LOCAL,
    LOAD,
    STORE,
    L1_LOADS,
    L1_STORES,
    L1_OTHER,
    AT_L2,
    AT_DRAM,
    COLUMNS
};

static const struct column kernel_columns[COLUMNS] = {
    [LAUNCHES] = {"Launches", "in all"},    [MEDIAN] = {"Time", "median launch"},
    [SHARE] = {"Share", "of GPU time"},     [SAVING] = {"Would save", "in all"},
    [LIMITER] = {"Limited by", NULL},       [GLOBAL] = {"Waste", "global"},
    [SHARED] = {"Waste", "shared"},         [LOCAL] = {"Waste", "local"},
    [LOAD] = {"Sectors", "a load request"}, [STORE] = {"Sectors", "a store request"},
    [L1_LOADS] = {"L1 loads", PER_LAUNCH},  [L1_STORES] = {"L1 stores", PER_LAUNCH},
    [L1_OTHER] = {"Other L1", PER_LAUNCH},  [AT_L2] = {"L2", PER_LAUNCH},
    [AT_DRAM] = {"DRAM", PER_LAUNCH}};

void put_columns(struct json *json, const struct column *columns, size_t count) {
    json_open(json, "columns", '[');
    for (size_t i = 0; i < count; i++) {
        json_open(json, NULL, '{');
        json_text(json, "title", columns[i].title);
        json_text(json, "note", columns[i].note);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "marks", '{');
    json_text(json, "~", estimate_meaning);
    json_text(json, "*", inflated_meaning);
    json_close(json, '}');
}

void put_cells(struct json *json, const struct cell *cells, size_t count) {
    json_open(json, "cells", '[');
    for (size_t i = 0; i < count; i++) {
        json_open(json, NULL, '[');
        if (cells[i].text) {
            json_text(json, NULL, cells[i].text);
            json_real(json, NULL, cells[i].value);
        }
        json_close(json, ']');
    }
    json_close(json, ']');
}

void put_names(struct json *json, const struct kernel *kernel) {
    json_text(json, "name", readable_name(kernel));
    put_clipped(json, "whole_name", kernel->recorded->name);
}

struct cell figure_cell(const char *text, double value) {
    return (struct cell){.text = isnan(value) ? NULL : text, .value = value};
}

static struct cell saving_cell(double nanoseconds) {
    return figure_cell(saving_text(nanoseconds), nanoseconds > 0 ? round(nanoseconds) : NAN);
}

static struct cell waste_cell(const struct kernel *kernel, enum space space) {
    return figure_cell(space_waste_text(kernel, space), 1 - space_efficiency(kernel, space));
}

/* With a trace, the waste says more. */
static struct cell sectors_cell(const struct kernel *kernel, enum op op) {
    const double each = kernel->traced ? NAN : kernel_sectors_per_request(kernel, op);
    return figure_cell(marked_estimate(kernel->shown->requests_source, each), each);
}

static struct cell count_cell(double sectors) {
    return figure_cell(brief_number(sectors), round(sectors));
}

static void put_figures(struct json *json, const struct kernel *kernel) {
    const double median = kernel->durations.median;
    const int64_t launches = kernel->shown->launches;
    const struct launch_sums *fast = fast_counts(kernel);
    const struct cell cells[COLUMNS] = {
        [LAUNCHES] = figure_cell(count_text(launches), (double)launches),
        [MEDIAN] = figure_cell(marked_duration(median, is_inflated(kernel)), median),
        [SHARE] = figure_cell(percent_text(kernel->time_share), round(kernel->time_ns)),
        [SAVING] = saving_cell(kernel->saving_ns),
        [LIMITER] = {.text = limiter_text(kernel->time->account.limiter), .value = NAN},
        [GLOBAL] = waste_cell(kernel, SPACE_GLOBAL),
        [SHARED] = waste_cell(kernel, SPACE_SHARED),
        [LOCAL] = waste_cell(kernel, SPACE_LOCAL),
        [LOAD] = sectors_cell(kernel, OP_LOAD),
        [STORE] = sectors_cell(kernel, OP_STORE),
        [L1_LOADS] = count_cell(figure_mean(fast, LOAD_SECTORS)),
        [L1_STORES] = count_cell(figure_mean(fast, STORE_SECTORS)),
        [L1_OTHER] = count_cell(figure_mean(fast, L1_OTHER_SECTORS)),
        [AT_L2] =
            count_cell(figure_mean(fast, L2_READ_SECTORS) + figure_mean(fast, L2_WRITE_SECTORS)),
        [AT_DRAM] = count_cell(figure_mean(fast, DRAM_READ_SECTORS) +
                               figure_mean(fast, DRAM_WRITE_SECTORS))};
    put_cells(json, cells, COLUMNS);
}

static const char *group_title(const struct kernel *kernel, enum grouping grouping) {
    struct kernel_shape regrouped = *kernel->recorded;
    regrouped.grouping = grouping;
    return group_text(&regrouped, GROUP_WIDTH);
}

/* The rows of one profile. */
struct rows {
    const struct report_page *page;
    const struct profile *profile;
};

static uint64_t shape_key(const struct kernel *kernel) {
    return kernel->recorded->key ^ kernel->recorded->group;
}

/* Only the advice's profile has details. A range's row leads to the same kernel and shape there,
 * and to the same origin if the range has but one. */
static const struct kernel *with_detail(const struct rows *rows, const struct kernel *kernel) {
    const struct profile *profile = rows->page->advice->profile;
    const struct kernel *found = kernel;
    if (rows->profile == profile)
        return kernel;
    EACH_ITEM (other, profile->kernels) {
        if (shape_key(*other) != shape_key(kernel))
            continue;
        if (same_origin(*other, kernel))
            return *other;
        if (found == kernel)
            found = *other;
    }
    return found;
}

static const char *about_text(const struct kernel *kernel) {
    const struct kernel_shape *recorded = kernel->recorded;
    const char *text = shape_text(kernel);
    if (origin_text(&recorded->origin))
        text = format("%s, %s", text, group_title(kernel, GROUP_BY_ORIGIN));
    return recorded->nvtx ? format("%s, %s", text, group_title(kernel, GROUP_BY_NVTX)) : text;
}

static void put_row(struct json *json, const void *context, size_t index) {
    const struct rows *rows = context;
    const struct kernel *kernel = rows->profile->kernels.items[index];
    put_id(json, "id", kernel->recorded->key);
    put_id(json, "detail", with_detail(rows, kernel)->recorded->key);
    put_names(json, kernel);
    json_text(json, "about", about_text(kernel));
    put_figures(json, kernel);
}

static void put_rows(struct json *json, const char *key, const struct rows *rows) {
    put_list(json, &(struct item_list){.key = key,
                                       .noun = "kernel",
                                       .count = rows->profile->kernels.count,
                                       .most_bytes = ROWS_BYTES,
                                       .put = put_row,
                                       .context = rows});
}

/* Its sums are of all of its kernels, whether the page has room for them or not. */
struct group {
    uint64_t key;
    const char *title;
    int64_t launches;
    double time_ns, share, saving_ns;
    LIST(size_t) rows;
};

typedef LIST(struct group *) group_list;

/* In the order of their first kernels. */
static group_list groups_of(const struct profile *profile, enum grouping grouping) {
    struct map known = {0};
    group_list groups = {0};
    for (size_t i = 0; i < profile->kernels.count; i++) {
        const struct kernel *kernel = profile->kernels.items[i];
        const char *title = group_title(kernel, grouping);
        struct group *group = map_entry(&known, hash_text(0, title), sizeof *group);
        if (!group->title)
            *APPEND(groups) = group;
        group->title = title;
        group->launches += kernel->shown->launches;
        group->time_ns += fmax(kernel->time_ns, 0);
        group->share += fmax(kernel->time_share, 0);
        group->saving_ns += kernel->saving_ns;
        if (i < PAGE_ITEMS)
            *APPEND(group->rows) = i;
    }
    return groups;
}

static void put_group(struct json *json, const void *context, size_t index) {
    const struct group *group = ((const group_list *)context)->items[index];
    const struct cell cells[COLUMNS] = {
        [LAUNCHES] = figure_cell(count_text(group->launches), (double)group->launches),
        [SHARE] = figure_cell(percent_text(group->share), group->share > 0 ? group->time_ns : NAN),
        [SAVING] = saving_cell(group->saving_ns)};
    json_text(json, "title", group->title);
    put_cells(json, cells, COLUMNS);
    json_open(json, "rows", '[');
    EACH_ITEM (row, group->rows)
        json_count(json, NULL, (int64_t)*row);
    json_close(json, ']');
}

static bool is_known(const struct profile *profile, enum grouping grouping) {
    EACH_ITEM (kernel, profile->kernels) {
        const struct kernel_shape *recorded = (*kernel)->recorded;
        const bool known[] = {[GROUP_BY_KERNEL] = false,
                              [GROUP_BY_NVTX] = recorded->nvtx != NULL,
                              [GROUP_BY_ORIGIN] = recorded->origin.file != NULL,
                              [GROUP_BY_OPERATOR] = recorded->origin.operator_name != NULL};
        if (known[grouping])
            return true;
    }
    return false;
}

/* It brings rows of its own if it splits the launches in another way than the advice does. */
static void put_grouping(struct json *json, const struct rows *rows, enum grouping grouping) {
    static const char *const keys[] = {
        [GROUP_BY_NVTX] = "nvtx", [GROUP_BY_ORIGIN] = "origin", [GROUP_BY_OPERATOR] = "operator"};
    if (!rows->profile || !is_known(rows->profile, grouping))
        return;
    const group_list groups = groups_of(rows->profile, grouping);
    json_open(json, NULL, '{');
    json_text(json, "key", keys[grouping]);
    json_text(json, "title", grouping == GROUP_BY_NVTX ? "NVTX range" : keys[grouping]);
    json_flag(json, "is_first", grouping == rows->page->grouping);
    if (rows->profile != rows->page->advice->profile)
        put_rows(json, "rows", rows);
    put_list(json, &(struct item_list){.key = "groups",
                                       .noun = "group",
                                       .count = groups.count,
                                       .most_bytes = GROUPS_BYTES,
                                       .put = put_group,
                                       .context = &groups});
    json_close(json, '}');
}

void put_kernel_table(struct json *json, const struct report_page *page) {
    const struct rows rows = {.page = page, .profile = page->advice->profile};
    put_columns(json, kernel_columns, COLUMNS);
    put_rows(json, "rows", &rows);
    json_open(json, "groupings", '[');
    if (rows.profile != page->by_range) {
        put_grouping(json, &rows, GROUP_BY_ORIGIN);
        put_grouping(json, &rows, GROUP_BY_OPERATOR);
    }
    put_grouping(json, &(struct rows){.page = page, .profile = page->by_range}, GROUP_BY_NVTX);
    json_close(json, ']');
}
