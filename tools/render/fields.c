#include "tools/render/fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/render/text.h"

#define ROWS_FOR_WIDTHS 1000

/* A spreadsheet would run text that begins like a formula, so that gets an apostrophe. */
static void put_csv_text(FILE *out, const char *text) {
    const char *first = text + strspn(text, " ");
    bool formula = *first && strchr("=+-@\t\r", *first);
    bool quoted = formula || text[strcspn(text, ",;\"")];
    fputs(quoted ? "\"" : "", out);
    fputs(formula ? "'" : "", out);
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        char *part = format("%.*s\"\"", (int)(quote - text), text);
        text_put(out, part);
        free(part);
    }
    text_put(out, text);
    fputs(quoted ? "\"" : "", out);
}

/* Returns whether a CSV value is to follow. */
static bool begin_cell(struct fields *fields, const char *name) {
    if (fields->started)
        fputc(',', fields->out);
    fields->started = true;
    if (fields->heading)
        put_csv_text(fields->out, name);
    return !fields->heading;
}

void field_text(struct fields *fields, const char *name, const char *text) {
    if (fields->json)
        json_text(fields->json, name, text);
    else if (begin_cell(fields, name) && text)
        put_csv_text(fields->out, text);
}

static void field_integer(struct fields *fields, const char *name, int64_t value) {
    if (fields->json)
        json_integer(fields->json, name, value);
    else if (begin_cell(fields, name))
        fprintf(fields->out, "%" PRId64, value);
}

void field_count(struct fields *fields, const char *name, int64_t count) {
    if (count == UNKNOWN)
        field_text(fields, name, NULL);
    else
        field_integer(fields, name, count);
}

void field_real(struct fields *fields, const char *name, double value) {
    if (fields->json)
        json_real(fields->json, name, value);
    else if (begin_cell(fields, name) && isfinite(value))
        fprintf(fields->out, "%.15g", value);
}

void fields_end_line(struct fields *fields) {
    fputc('\n', fields->out);
    fields->started = fields->heading = false;
}

static void put_row(struct fields *fields, const struct sentences *columns,
                    const struct value *row) {
    for (size_t i = 0; i < columns->count; i++) {
        if (row[i].type == VALUE_INTEGER)
            field_integer(fields, columns->items[i], row[i].integer);
        else if (row[i].type == VALUE_REAL)
            field_real(fields, columns->items[i], row[i].real);
        else
            field_text(fields, columns->items[i], row[i].text);
    }
}

static void put_object(struct json *json, const struct sentences *columns,
                       const struct value *row) {
    json_open(json, NULL, '{');
    put_row(&(struct fields){.json = json}, columns, row);
    json_close(json, '}');
}

void table_as_json(struct json *json, const char *key, const struct table *table) {
    json_open(json, key, '[');
    for (size_t i = 0; i < table->cells.count; i += table->columns.count)
        put_object(json, &table->columns, &table->cells.items[i]);
    json_close(json, ']');
}

void rows_as_json(struct json *json, const char *key, struct row_stream *rows) {
    json_open(json, key, '[');
    for (const struct value *row; (row = rows->next(rows));)
        put_object(json, &rows->columns, row);
    json_close(json, ']');
}

void rows_as_csv(FILE *out, struct row_stream *rows) {
    struct fields fields = {.out = out, .heading = true};
    EACH_ITEM (name, rows->columns)
        begin_cell(&fields, *name);
    fields_end_line(&fields);
    for (const struct value *row; (row = rows->next(rows));) {
        put_row(&fields, &rows->columns, row);
        fields_end_line(&fields);
    }
}

/* The caller frees it. */
static char *cell_text(const struct value *cell) {
    if (cell->type == VALUE_INTEGER)
        return format("%" PRId64, cell->integer);
    return format("%s", cell->text ? cell->text : "NULL");
}

static void put_cell(FILE *out, const char *text, const int *widths, size_t column,
                     size_t columns) {
    bool last = column + 1 == columns;
    text_cell(out, text, last && widths[column] > 0 ? 0 : widths[column]);
    fputs(last ? "\n" : "  ", out);
}

/* The first rows set the columns' widths. Numbers stand to the right. */
void rows_as_text(FILE *out, struct row_stream *rows) {
    size_t columns = rows->columns.count;
    int *widths = allocate(columns, sizeof *widths);
    struct sentences held = {0};
    for (size_t i = 0; i < columns; i++) {
        *APPEND(held) = rows->columns.items[i];
        widths[i] = (int)text_width(rows->columns.items[i]);
    }
    const struct value *row = rows->next(rows);
    for (int seen = 1; row && seen < ROWS_FOR_WIDTHS; seen++, row = rows->next(rows)) {
        for (size_t i = 0; i < columns; i++) {
            bool numeric =
                widths[i] < 0 || row[i].type == VALUE_INTEGER || row[i].type == VALUE_REAL;
            const char *text = cell_text(&row[i]);
            int width = MAX(abs(widths[i]), (int)text_width(text));
            widths[i] = numeric ? -width : width;
            *APPEND(held) = text;
        }
    }
    for (size_t i = 0; columns && i < held.count; i++)
        put_cell(out, held.items[i], widths, i % columns, columns);
    for (; row; row = rows->next(rows)) {
        for (size_t i = 0; i < columns; i++) {
            char *text = cell_text(&row[i]);
            put_cell(out, text, widths, i, columns);
            free(text);
        }
    }
    free(widths);
}
