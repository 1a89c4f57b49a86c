/* Reads the names of a kernel's parameters from its source, in CUDA C++ or Triton. */
#ifndef SECTORLENS_DECLARATION_H
#define SECTORLENS_DECLARATION_H

#include "tools/util.h"

struct declaration {
    struct sentences names; /* none where a macro or a pack leaves their places in doubt */
    bool is_python;         /* its tl.constexpr parameters are left out */
};

/* `text` holds some lines, and the one with index `line` is where the compiler put the kernel's
 * start. A parameter whose name is in doubt gets NULL. */
struct declaration parse_declaration(const char *text, size_t line, const char *kernel);

#endif
