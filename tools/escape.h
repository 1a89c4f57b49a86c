/* Measures and writes text so that nothing in it can act as a control sequence. */
#ifndef SECTORLENS_ESCAPE_H
#define SECTORLENS_ESCAPE_H

#include <stdio.h>

#include "common/base.h"

/* The length of the UTF-8 character at `text`, and its value. 0 if the bytes are not one. */
size_t utf8_decode(const char *text, uint32_t *character);

/* Controls and direction overrides: characters that act, rather than show. */
bool is_unprintable(uint32_t character);

/* Writes such characters, and bytes that are not UTF-8, as \x1b. */
void text_put(FILE *out, const char *text);
void text_put_part(FILE *out, const char *text, const char *end);

/* The columns that text_put takes. */
size_t text_width(const char *text);

/* Where the text has taken up to `columns`. */
const char *text_advance(const char *text, size_t columns);

/* Cuts out the middle where the text is wider than `width`. */
const char *text_clipped(const char *text, size_t width);

#endif
