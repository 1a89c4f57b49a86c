/* What was traced at a source line, in sentences. */
#ifndef SECTORLENS_WORDING_LINE_H
#define SECTORLENS_WORDING_LINE_H

#include "tools/analysis/profile.h"

/* "8 sectors in 8 lines", "2 wavefronts". */
const char *request_cost_text(enum space space, double cost, double lines);

/* "4-byte store, block 8x32, 524,288 requests: 8 sectors each where 4 would do..." */
const char *part_summary(const struct line_part *part);

/* Its commonest kinds of request. NULL if they are all alike. */
const char *part_mixture(const struct line_part *part);

/* How the trace of a line's direction compares with the counters. NULL without counters. */
const char *line_check(const struct source_line *line);

#endif
