/* Figures as people read them. */
#ifndef SECTORLENS_WORDING_NUMBERS_H
#define SECTORLENS_WORDING_NUMBERS_H

#include "tools/util.h"

/* Each gives "-" for an unknown value. */
const char *count_text(int64_t count); /* 1,234,567 */
const char *ratio_text(double value);  /* 4, 4.88, 1,234 */
const char *percent_text(double fraction);
const char *duration_text(double nanoseconds);
const char *memory_size_text(double bytes);    /* 16.8 MB */
const char *brief_number(double value);        /* 16.8M */
const char *size_text(const uint32_t size[3]); /* 8x32 */

/* "1 launch", "3 launches". */
const char *counted(int64_t count, const char *noun);

/* "1 sector", "4.88 sectors". */
const char *amount_text(double value, const char *noun);

/* "a, b and c", with `last` for the " and ". */
const char *joined(const struct sentences *parts, const char *between, const char *last);

#endif
