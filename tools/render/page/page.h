/* A recording, or a comparison of two, as one HTML file that works offline. */
#ifndef SECTORLENS_RENDER_PAGE_H
#define SECTORLENS_RENDER_PAGE_H

#include <stdio.h>

#include "tools/analysis/advice.h"
#include "tools/analysis/compare.h"

/* The page has room for no more kernels than this, nor for more of anything else in one list. */
#define PAGE_ITEMS 2000

struct report_page {
    const struct advice *advice;    /* of launches apart by origin, or by NVTX range */
    const struct profile *by_range; /* the same launches, apart by NVTX range; may be NULL */
    enum grouping grouping;         /* the one that the table opens with */

    /* Is asked only about the kernels that there is room for. */
    source_text (*source_of)(const struct recording *recording, const struct kernel_shape *kernel);
};

void write_report_page(FILE *out, const struct report_page *page);
void write_diff_page(FILE *out, const struct comparison *comparison);

#endif
