/* A kernel's source, merged with the figures of each line's accesses. */
#ifndef SECTORLENS_RENDER_LISTING_H
#define SECTORLENS_RENDER_LISTING_H

#include "tools/analysis/profile.h"

#define TAB "    "

enum {
    LISTED_ACCESS,
    LISTED_REQUESTS,
    LISTED_COST,
    LISTED_IDEAL,
    LISTED_CAUSE,
    LISTED_NUMBER,
    LISTED_COLUMNS
};

/* A line of the file, or one access on it. */
struct listed_line {
    const char *file, *text; /* either may be NULL */
    uint32_t line;
    const struct source_line *traced; /* NULL for the line's text */
    const char *cells[LISTED_COLUMNS];
};

typedef LIST(struct listed_line) listing;

/* By file and line. The caller frees the items. */
listing listing_of(const struct kernel *kernel, const source_text *text);

bool is_same_file(const struct listed_line *a, const struct listed_line *b);

#endif
