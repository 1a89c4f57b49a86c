/* A change to a kernel, and what its launch would then cost. */
#ifndef SECTORLENS_FIX_H
#define SECTORLENS_FIX_H

#include "tools/analysis/explanation.h"

/* Each has a file of its name in this folder, which defines NAME_method. */
#define FIX_KINDS(X)                                                                               \
    X(FIX_SWAP_DIMENSIONS, swap_dimensions)                                                        \
    X(FIX_BLOCK_SHAPE, block_shape)                                                                \
    X(FIX_SEQUENTIAL_ADDRESSING, sequential_addressing)                                            \
    X(FIX_REDUCE_FIRST, reduce_first)                                                              \
    X(FIX_KEEP_IN_REGISTERS, keep_in_registers)                                                    \
    X(FIX_ALIGN_OFFSET, align_offset)                                                              \
    X(FIX_PAD_PITCH, pad_pitch)                                                                    \
    X(FIX_VECTOR_ACCESS, vector_access)                                                            \
    X(FIX_WARP_PER_ROW, warp_per_row)                                                              \
    X(FIX_INTERLEAVE_LANES, interleave_lanes)                                                      \
    X(FIX_STRUCT_OF_ARRAYS, struct_of_arrays)                                                      \
    X(FIX_SHARED_TILE, shared_tile)                                                                \
    X(FIX_PAD_SHARED, pad_shared)                                                                  \
    X(FIX_SWIZZLE_SHARED, swizzle_shared)                                                          \
    X(FIX_TRANSPOSE_LAYOUT, transpose_layout)

#define FIX_CONSTANT(constant, name) constant,
enum fix_kind { FIX_KINDS(FIX_CONSTANT) FIX_KIND_COUNT };
extern const char *const fix_kind_names[FIX_KIND_COUNT];

/* On a byte offset: XOR the `bits` bits from bit `from` on into those from bit `into` on. */
struct swizzle {
    int bits, into, from;
};

/* Where updates are combined before their atomic. */
enum scope { SCOPE_THREAD, SCOPE_WARP, SCOPE_BLOCK, SCOPE_PRIVATE_COPY };

/* The particulars of a fix. Each kind sets those that it needs. */
struct edit {
    enum fix_kind kind;
    bool is_customary; /* the form that experts use here, so it goes first unless it is far worse */

    int axis;           /* exchanged with x; 0 for none */
    uint32_t block[3];  /* the new block, or zeros */
    struct digit digit; /* of the target's rule: the one that the lanes take over */
    int64_t lanes;      /* that share a row */
    int64_t elements;   /* in a row, a vector, a tree or a private copy */
    bool reduces;       /* the threads' results have to be combined in a new way */
    enum scope scope;
    int64_t blocks; /* the most that the grid should have; 0 to keep it */

    int64_t pitch, new_pitch, offset; /* in bytes */
    bool pitch_is_row;
    uint32_t width; /* of a vector, or of the widest access that a layout keeps whole */
    struct swizzle swizzle, old_swizzle;
};

/* One access after a fix. */
struct prediction {
    struct site_totals totals;
    uint32_t width;
    enum instruction instruction;
    struct sample_row example; /* only its lanes are set; none is active if it has only totals */
    bool changed;
    bool exact; /* counted from a rule that gives the traced totals; else scaled to them */
};

struct fix {
    struct edit edit;
    const struct access *target; /* the access that it was found for */
    struct traced_launch after;
    size_t added_sites; /* the last of its sites, which the fix brings with it */

    /* Over every access that it changes in the target's space, whether for better or worse. */
    struct site_totals net_before, net_after;
    const struct access *harmed; /* the one that it makes worse by most; may be NULL */
    size_t unjudged;             /* accesses that it touches, and that have no rule */

    const struct access *accesses;  /* the explanation's */
    struct prediction *predictions; /* one for each of them */
    double gain, merit;             /* in the scorer's units */
};

const struct prediction *fix_prediction_at(const struct fix *fix, const struct access *access);

/* A typical request of it. No lane is active if none is left, or if only totals are known. */
struct sample_row fix_request_at(const struct fix *fix, const struct access *access);

/* One instruction's share of that. The shares add up to the access's totals. */
struct site_totals fix_totals_at(const struct fix *fix, const struct access *access,
                                 const struct traced_site *site);

#endif
