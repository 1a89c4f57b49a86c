/* What kernels, lines and addresses are called. */
#ifndef SECTORLENS_WORDING_NAMES_H
#define SECTORLENS_WORDING_NAMES_H

#include "tools/util.h"

/* Gives up a kernel name's namespaces first, and then its template arguments from the inside. */
const char *short_name(const char *name, size_t width);

const char *file_name(const char *path);

/* "merge_sort.cu:19", or "offset 0x1a0" without line information. */
const char *site_place(const struct site_row *site);

/* "4-byte shared load". */
const char *site_kind(const struct site_row *site);

/* "sector", or for shared memory "wavefront". */
const char *cost_unit(enum space space);

/* "alloc1", "shared". */
const char *array_name(enum space space, const struct allocation_row *allocation);

/* "alloc1 + 4096", "shared + 128". */
const char *address_text(enum space space, const struct allocation_row *allocation,
                         uint64_t address);

/* "threadIdx.x 0-7 by threadIdx.y 0-3", for the block's first warp. */
const char *warp_text(const uint32_t block[3]);

#endif
