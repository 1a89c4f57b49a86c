/* Text for a terminal. Nothing that comes from a recording can act as a control sequence. */
#ifndef SECTORLENS_TEXT_H
#define SECTORLENS_TEXT_H

#include <stdio.h>

#include "tools/escape.h"

#define TEXT_WIDTH 100

/* Pads to `width`, on the left if it is negative. */
void text_cell(FILE *out, const char *text, int width);

/* One row of a table, from its columns' widths and a text for each. */
void text_row(FILE *out, const int *widths, const char *const *cells, size_t count);
#define TEXT_ROW(out, widths, ...)                                                                 \
    text_row(out, widths, (const char *const[]){__VA_ARGS__}, COUNT_OF(widths))

/* Where a line of `width` columns ends: at a blank, if there is one. */
const char *text_line_end(const char *text, size_t width);

/* Wraps at TEXT_WIDTH. `label` begins the first line, and the text hangs at `indent`. */
void text_paragraph(FILE *out, const char *label, size_t indent, const char *text);

/* A paragraph in bold, on a terminal that has not asked for NO_COLOR. */
void text_heading(FILE *out, const char *text);

#endif
