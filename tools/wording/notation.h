/* Expressions as C, written and read. */
#ifndef SECTORLENS_WORDING_NOTATION_H
#define SECTORLENS_WORDING_NOTATION_H

#include "tools/analysis/rules/bounds.h"

#define MAX_EXPRESSION_BYTES 1000
#define MAX_EXPRESSION_DEPTH 32

extern const char *const variable_names[VARIABLE_COUNT];

/* "50*(i % 600) + i / 600", with the short names i, j and k. */
const char *index_text(expression index);

/* "alloc1 + 4*threadIdx.x + 1024*blockIdx.x", with no short names. */
const char *bytes_text(const char *base, expression offset, const struct shape *shape);

/* Reads what index_text writes, and any other integer expression of C without comparisons. NULL if
 * it is malformed, or undefined for some thread. Without a shape, it must be a constant. */
expression parse_expression(const char *text, const struct shape *shape, int64_t iterations,
                            struct error *error);

#endif
