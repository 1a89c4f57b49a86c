/* Named values, written once and sent to JSON or to CSV. */
#ifndef SECTORLENS_FIELDS_H
#define SECTORLENS_FIELDS_H

#include "tools/load/table.h"
#include "tools/render/json.h"

struct fields {
    struct json *json; /* if NULL, CSV goes to `out` */
    FILE *out;
    bool heading; /* write the names rather than the values */
    bool started;
};

void field_text(struct fields *fields, const char *name, const char *text);
void field_count(struct fields *fields, const char *name, int64_t count);
void field_real(struct fields *fields, const char *name, double value);
void fields_end_line(struct fields *fields);

void table_as_json(struct json *json, const char *key, const struct table *table);

/* Each reads the stream to its end. */
void rows_as_json(struct json *json, const char *key, struct row_stream *rows);
void rows_as_csv(FILE *out, struct row_stream *rows);
void rows_as_text(FILE *out, struct row_stream *rows);

#endif
