/* Asks binutils' addr2line, without the program ever seeing a child process. */
#ifndef SECTORLENS_ORIGINS_ADDR2LINE_H
#define SECTORLENS_ORIGINS_ADDR2LINE_H

#include "common/base.h"

/* The texts last for one call, and may be NULL. */
struct code_line {
    const char *function; /* mangled */
    const char *file;
    uint32_t line;
};

/* Calls `take` for each function at each offset, inlined ones first. False if it cannot be run. */
bool addr2line(const char *object, const uintptr_t *offsets, size_t count,
               void (*take)(void *context, size_t position, const struct code_line *line),
               void *context);

#endif
