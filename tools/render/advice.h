/* What `advise` prints. With `all`, the changes that do not pay are shown too. */
#ifndef SECTORLENS_RENDER_ADVICE_H
#define SECTORLENS_RENDER_ADVICE_H

#include "tools/analysis/advice.h"
#include "tools/render/json.h"

void print_advice(FILE *out, const struct advice *advice, bool all);
void write_advice_markdown(FILE *out, const struct advice *advice, bool all);
void write_advice_json(FILE *out, const struct advice *advice, bool all);

/* A line for each of the changes from `first` up to `end`. */
void print_change_table(FILE *out, const struct advice *advice, size_t first, size_t end);

/* Writes members into an object that is open. */
void put_advice(struct json *json, const struct advice *advice, bool all);

#endif
