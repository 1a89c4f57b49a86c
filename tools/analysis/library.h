/* Tells the user's own kernels from those that came with a library, and those from each other. */
#ifndef SECTORLENS_ANALYSIS_LIBRARY_H
#define SECTORLENS_ANALYSIS_LIBRARY_H

#include "tools/analysis/profile.h"

/* Its source is not the user's to edit. A kernel that merely lacks -lineinfo still is. */
bool kernel_is_library(const struct kernel *kernel);

/* What a library's kernel makes of its operands' layout. */
enum family {
    FAMILY_TUNED,         /* it picks its own way through memory; also all of the user's kernels */
    FAMILY_CONVERSION,    /* cuDNN's, between NCHW and NHWC */
    FAMILY_COPY,          /* from one view to another */
    FAMILY_ELEMENTWISE,   /* neighbouring threads take neighbouring elements, wherever they lie */
    FAMILY_GATHER,        /* the same, through a tensor of indices */
    FAMILY_JOIN,          /* cat and stack */
    FAMILY_OUTER_SOFTMAX, /* the one for any dimension but the last */
    FAMILY_ADAPTIVE,      /* it follows any order of dimensions, but cannot close gaps */
};

enum family family_of(const struct kernel *kernel);

bool kernel_is_cudnn(const struct kernel *kernel);
bool kernel_is_pytorch(const struct kernel *kernel);

#endif
