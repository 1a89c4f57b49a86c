/* What kernels, lines and addresses are called. */
#ifndef SECTORLENS_WORDING_NAMES_H
#define SECTORLENS_WORDING_NAMES_H

#include "tools/util.h"

/* "elementwise<direct_copy>". No two kernels get the same. Neither function is thread-safe. */
const char *short_name(const char *name, size_t width);

/* Short names then keep what tells them from this one. */
void expect_name(const char *name);

const char *file_name(const char *path);

/* "merge_sort.cu:19", or "offset 0x1a0" without line information. */
const char *site_place(const struct site_row *site);

/* "4-byte shared load". */
const char *site_kind(const struct site_row *site);

/* "sector", or for shared memory "wavefront". */
const char *cost_unit(enum space space);

/* Where the name of a global array points. */
uint64_t array_start(const struct allocation_row *allocation);

/* By the parameter that points into it: "values", "arg2", or "arg2_16" for the pointer 16 bytes
 * into a struct. Else "alloc1", "shared". */
const char *array_name(enum space space, const struct allocation_row *allocation);

/* "alloc1 + 4096", "shared + 128". */
const char *address_text(enum space space, const struct allocation_row *allocation,
                         uint64_t address);

/* "threadIdx.x 0-7 by threadIdx.y 0-3", for the block's first warp. */
const char *warp_text(const uint32_t block[3]);

#endif
