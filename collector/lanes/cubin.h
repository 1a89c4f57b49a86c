/* The functions and source lines of a cubin. Pure, and safe on any bytes. */
#ifndef SECTORLENS_CUBIN_H
#define SECTORLENS_CUBIN_H

#include "collector/lanes/line_table.h"

/* The function that begins a code section. Callees that ptxas placed after it count as part of it,
 * as they do in nvdisasm's offsets. */
struct cubin_function {
    char *name;
    uint64_t size;
    uint32_t section;
    bool is_kernel;
    bool uses_tensor_maps;      /* means nothing before Hopper */
    uint64_t *bypassing_copies; /* the offsets of its asynchronous copies that bypass L1 */
    size_t bypassing_copy_count;
};

struct cubin {
    uint64_t hash;                    /* of all of its bytes */
    struct cubin_function *functions; /* sorted by name */
    size_t function_count;
    char **variables; /* the names of its __device__ and __constant__ variables */
    size_t variable_count;
    struct line_table lines;
};

/* Copies what it keeps. What cannot be read is left out. */
void cubin_read(struct cubin *cubin, const void *bytes, size_t size);
void cubin_free(struct cubin *cubin);

const struct cubin_function *cubin_find(const struct cubin *cubin, const char *name);

/* Whether the instruction at `offset` is a cp.async.cg. */
bool cubin_copy_bypasses_l1(const struct cubin_function *function, uint64_t offset);

#endif
