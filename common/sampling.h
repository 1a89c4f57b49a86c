/* Which requests of a launch are kept whole, so that address rules can be fitted and checked.
 *
 * A rule may take an index apart at any constant, as in `i % 600`, so no fixed set of neighbouring
 * warps can show it. Blocks and iterations are therefore taken at doubling distances, which
 * brackets every such constant, and at random, which pins it down and leaves samples to check it
 * on. The choice depends on nothing but the shape, so all sites of a launch sample the same warps.
 */
#ifndef SECTORLENS_SAMPLING_H
#define SECTORLENS_SAMPLING_H

#include "common/warp.h"

#define RANDOM_BLOCKS 14U   /* on average */
#define FIRST_ITERATIONS 9U /* that a deep warp keeps without a gap */

enum sampling_depth {
    NOT_SAMPLED,
    SAMPLED_SHALLOW, /* its first iteration, and now and then another */
    SAMPLED_DEEP,    /* iterations from first to last */
};

WARP_FUNCTION uint32_t scramble(uint32_t value) {
    value *= 0x9e3779b1U;
    value = (value ^ value >> 15) * 0x85ebca6bU;
    return value ^ value >> 13;
}

/* A number below `limit`, from 32 random bits. */
WARP_FUNCTION uint32_t random_below(uint32_t bits, uint32_t limit) {
    return (uint32_t)((uint64_t)bits * limit >> 32);
}

/* `block` and `blocks` count through the whole grid, modulo 2^32. `on_axis` says that at most one
 * of the block's coordinates is not 0, and that this one is a power of two. */
WARP_FUNCTION enum sampling_depth sampling_depth(uint32_t block, uint32_t blocks, bool on_axis,
                                                 uint32_t warp, uint32_t warps) {
    if (block == 0)
        return warp == 0 || (blocks == 1 && warp == warps - 1) ? SAMPLED_DEEP : SAMPLED_SHALLOW;
    uint32_t bits = scramble(block);
    bool chosen_warp = warp == random_below(bits << 16, warps);
    if (block == blocks / 2 && chosen_warp)
        return SAMPLED_DEEP;
    if (block == blocks - 1 && (warp == 0 || warp == warps - 1))
        return SAMPLED_SHALLOW;
    bool chosen_block = on_axis || random_below(bits, blocks) < RANDOM_BLOCKS;
    return chosen_block && chosen_warp ? SAMPLED_SHALLOW : NOT_SAMPLED;
}

/* `iteration` counts the warp's earlier requests at the site. `warp_number` counts through the
 * whole grid. Iteration n is drawn with a chance near 1/n, so a loop's samples grow with the
 * logarithm of its length. */
WARP_FUNCTION bool iteration_is_sampled(enum sampling_depth depth, uint32_t warp_number,
                                        uint32_t iteration) {
    uint32_t draw = random_below(scramble(scramble(warp_number) + iteration), 4 * iteration);
    if (depth == SAMPLED_SHALLOW)
        return draw == 0;
    return iteration < FIRST_ITERATIONS || !(iteration & (iteration - 1)) || draw < 8;
}

#endif
