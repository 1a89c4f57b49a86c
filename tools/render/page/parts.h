/* What the page's C files share. They write its data as JSON, already in words and in order, and
 * the script lays that out. The data is no interface, and changes with the script. */
#ifndef SECTORLENS_RENDER_PAGE_PARTS_H
#define SECTORLENS_RENDER_PAGE_PARTS_H

#include "tools/render/json.h"
#include "tools/render/page/page.h"
#include "tools/wording/advice.h"
#include "tools/wording/page.h"

/* Each list has a most, and the kernels' details get what the others leave. With the script, that
 * keeps the file under 5 MB. */
#define DATA_BYTES 4500000
#define ROWS_BYTES 1000000
#define FINDINGS_BYTES 100000

/* In page.c. */

/* `put_data` writes the members of the page's one object. */
void write_page(FILE *out, void (*put_data)(struct json *json, const void *context),
                const void *context);

/* Writes the members of one object of a list. */
typedef void item_writer(struct json *json, const void *context, size_t index);

struct item_list {
    const char *key, *noun;
    size_t count;
    long most_bytes;
    item_writer *put;
    const void *context;
};

/* Writes as many of the first items as fit, and under KEY_left_out a sentence on the rest. */
void put_list(struct json *json, const struct item_list *list);

/* What is left of DATA_BYTES. */
long bytes_left(const struct json *json);

/* Commands, names and source may be of any length. `text` may be NULL. */
void put_clipped(struct json *json, const char *key, const char *text);

/* For the page's URLs, so the same in each page of a recording. */
void put_id(struct json *json, const char *key, uint64_t id);

void put_labelled(struct json *json, const char *key, const labelled_list *rows);
void put_next_step(struct json *json, const struct next_step *step);

/* In table.c. */

struct column {
    const char *title, *note;
};

/* A table sorts by `value`, or by `text` in a column where all values are NaN. */
struct cell {
    const char *text; /* may be NULL */
    double value;
};

/* Empty where the value is not known. */
struct cell figure_cell(const char *text, double value);

void put_columns(struct json *json, const struct column *columns, size_t count);
void put_cells(struct json *json, const struct cell *cells, size_t count);
void put_names(struct json *json, const struct kernel *kernel);
void put_kernel_table(struct json *json, const struct report_page *page);

/* In report.c: its command, GPU and modes. */
void put_recording_line(struct json *json, const char *key, const struct recording *recording);

/* In kernel.c. Without `source`, the kernel gets no listing. */
void put_kernel_detail(struct json *json, const struct profile *profile,
                       const struct kernel *kernel, const source_text *source);

/* In line.c. */
void put_lines(struct json *json, const struct kernel *kernel);

/* In chart.c. */
void put_charts(struct json *json, const struct kernel *kernel);

#endif
