/* A stack as the launching thread hands it over, with all that may be gone by the time it is named.
 */
#ifndef SECTORLENS_ORIGINS_STACK_H
#define SECTORLENS_ORIGINS_STACK_H

#include "common/base.h"

/* A Python file, an executable or a library. These are kept until the process ends. */
struct code_file {
    uint64_t key;
    uint64_t version; /* of its path, size and date, so that an edit gives other stacks */
    char *path;
};

struct raw_frame {
    const struct code_file *file;
    uintptr_t address, offset; /* native: within the call instruction; the same in its file */
    char *function;            /* Python only, as is the line */
    uint32_t line;
};

struct raw_stack {
    struct raw_stack *next;
    int64_t id;
    size_t count;
    struct raw_frame frames[]; /* innermost first */
};

/* Thread-safe. NULL without memory. */
const struct code_file *code_file_at(const char *path);

void raw_stack_free(struct raw_stack *stack);

#endif
