/* tensor_layout: what the caller of a library's kernel can change about its operands. */
#ifndef SECTORLENS_ANALYSIS_LAYOUT_H
#define SECTORLENS_ANALYSIS_LAYOUT_H

#include "tools/analysis/explanation.h"
#include "tools/analysis/library.h"

enum layout_trouble {
    LAYOUT_SOUND,
    LAYOUT_TRANSPOSED,    /* it lies in another order than the kernel walks it in */
    LAYOUT_STEPPED,       /* only every `step`-th element belongs to it */
    LAYOUT_NARROW,        /* only the first `step` elements of each row do */
    LAYOUT_MISALIGNED,    /* a view that starts within a sector */
    LAYOUT_INNER_GATHER,  /* indices pick single elements, and the same ones in every row */
    LAYOUT_INNER_JOIN,    /* the joined tensors alternate in short pieces */
    LAYOUT_OUTER_SOFTMAX, /* along a dimension that is not the last */
    LAYOUT_CONVERSION,    /* the kernel does nothing else than change a layout */
};

struct operand {
    enum layout_trouble trouble;
    const struct access *access;
    int64_t step;  /* in elements */
    size_t number; /* among several inputs, from 1; 0 for the only one, or where it is not known */
    bool is_several; /* inputs, all columns of one tensor */
};

struct layout_fix {
    LIST(struct operand) operands; /* those in trouble, the most wasteful first */
    const struct access *indices;  /* of an inner gather */
    bool broadcasts;               /* some other operand is smaller than the result */
    double converted_ns;           /* of the kernels that a conversion serves; may be 0 */
};

/* Whether a library's kernel is worth explaining for this. It is cheap. */
bool may_have_layout_trouble(const struct kernel *kernel);

/* In place of predict_gains, for a library's kernel that is explained. Of the profile's other
 * kernels it reads only the times and origins. */
void predict_layout_gain(const struct profile *profile, struct kernel *kernel);

/* Of an explained kernel, or NULL if its operands are sound. */
struct layout_fix *find_layout_fix(const struct kernel *kernel);

/* Whether one call in the source launched both. Without stacks, all origins are the same. */
bool same_origin(const struct kernel *a, const struct kernel *b);

#endif
