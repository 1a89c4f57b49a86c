#include <string.h>

#include "tools/analysis/fixes/method.h"

#define MAX_BLOCK_THREADS 1024
#define MAX_BLOCK_DEPTH 64
#define FURTHEST_RECURRENCE 3 /* rounds */

bool uses_space(const struct explanation *explanation, enum space space) {
    EACH_ITEM (access, explanation->accesses)
        if (access->sum.site->space == space)
            return true;
    return false;
}

bool has_gaps(const struct access *access) {
    const enum cause cause = access->verdict.cause;
    return access->sum.site->space == SPACE_GLOBAL &&
           (cause == CAUSE_STRIDED || cause == CAUSE_INTERLEAVED || cause == CAUSE_BLOCK_SHAPE);
}

bool is_innermost_loop(const struct rule *rule, const struct digit *digit) {
    return digit_is_in_loop(rule, digit) && digit->divisor == 1;
}

/* The compiler may keep the last result in a register. Then only the first round's read shows, as
 * a load whose range begins a step before the store's. */
bool has_recurrence(const struct explanation *explanation) {
    EACH_ITEM (store, explanation->accesses) {
        const struct site_row *site = store->sum.site;
        const struct digit *walk = finest_digit(&store->rule, is_innermost_loop);
        if (site->op != OP_STORE || site->space != SPACE_GLOBAL || !walk || !walk->bytes)
            continue;
        EACH_ACCESS (load, store->array) {
            const uint64_t distance = walk->bytes > 0 ? store->sum.lowest - load->sum.lowest
                                                      : store->sum.highest - load->sum.highest;
            const int64_t behind = (int64_t)distance / walk->bytes;
            if (load->sum.site->op == OP_LOAD && behind > 0 && behind <= FURTHEST_RECURRENCE)
                return true;
        }
    }
    return false;
}

struct prediction unjudged(struct draft *draft, const struct access *access) {
    draft->unjudged += access->sum.site->space != SPACE_LOCAL;
    return unchanged(access);
}

static void replace_threads(expression replacements[VARIABLE_COUNT], expression number,
                            const uint32_t block[3]) {
    const bool flat = volume(block) == block[0];
    replacements[THREAD_X] = flat ? number : modulo(number, block[0]);
    replacements[THREAD_Y] = modulo(over(number, block[0]), block[1]);
    replacements[THREAD_Z] = flat ? constant(0) : over(number, (int64_t)block[0] * block[1]);
    for (unsigned axis = 0; axis < 2; axis++)
        replacements[GLOBAL_X + axis] =
            plus(times(variable(BLOCK_X + axis), block[axis]), replacements[THREAD_X + axis]);
}

void replace_source(expression replacements[VARIABLE_COUNT], source which, expression value,
                    const struct pattern *pattern) {
    const struct shape *shape = &pattern->shape;
    const int64_t threads = (int64_t)volume(shape->block);
    const int64_t width = source_size(GLOBAL_X, shape, 1);
    switch (which) {
    case GLOBAL_X:
        replacements[GLOBAL_X] = value;
        replacements[THREAD_X] = modulo(value, shape->block[0]);
        replacements[BLOCK_X] = over(value, shape->block[0]);
        break;
    case GRID_STRIDE:
        replace_source(replacements, GLOBAL_X, modulo(value, width), pattern);
        replacements[ITERATION] = over(value, width);
        break;
    case BLOCK_STRIDE:
        replace_threads(replacements, modulo(value, threads), shape->block);
        replacements[ITERATION] = over(value, threads);
        break;
    case BLOCK_CHUNK:
        replace_source(replacements, BLOCK_STRIDE, modulo(value, threads * pattern->iterations),
                       pattern);
        replacements[BLOCK_X] = over(value, threads * pattern->iterations);
        replacements[GLOBAL_X] =
            plus(times(replacements[BLOCK_X], shape->block[0]), replacements[THREAD_X]);
        break;
    default:
        replace_threads(replacements, value, shape->block);
    }
}

/* Whether the block's shape is built into no address. A kernel with shared memory has it there. */
static bool follows_global_index(const struct explanation *explanation) {
    const struct shape *shape = &explanation->launch.shape;
    EACH_ITEM (access, explanation->accesses) {
        const expression address = access->rule.pattern.address;
        if (access->sum.site->space == SPACE_SHARED)
            return false;
        for (unsigned axis = 0; axis < 2; axis++)
            if (shape->block[axis] > 1 && shape->grid[axis] > 1 &&
                (uses_variable(address, THREAD_X + axis) || uses_variable(address, BLOCK_X + axis)))
                return false;
    }
    return true;
}

static unsigned partner_of(unsigned axis, int swapped) {
    if (axis == 0)
        return (unsigned)swapped;
    return axis == (unsigned)swapped ? 0 : axis;
}

static int64_t extent_of(const struct shape *shape, unsigned axis) {
    return (int64_t)shape->grid[axis] * shape->block[axis];
}

/* Other shapes keep the block's size, to the next whole warp, and its depth if that leaves a warp.
 */
void propose_blocks(struct proposals *proposals, const struct explanation *explanation,
                    struct edit edit) {
    static const uint32_t widths[] = {32, 64, 128, 16, 8};
    const struct shape *shape = &explanation->launch.shape;
    uint32_t *block = edit.block;
    for (unsigned axis = 0; axis < 3; axis++)
        block[axis] = shape->block[partner_of(axis, edit.axis)];
    if (edit.axis && block[2] <= MAX_BLOCK_DEPTH)
        *APPEND(*proposals) = edit;
    if (!follows_global_index(explanation))
        return;
    while (edit.axis == 2 && block[0] * block[1] < WARP_SIZE && block[2] % 2 == 0) {
        block[0] *= 2;
        block[2] /= 2;
    }
    const uint32_t area = roundup(block[0] * block[1], WARP_SIZE);
    const int64_t widest = MAX(extent_of(shape, partner_of(0, edit.axis)), block[0]);
    const bool flat = block[1] == 1;
    for (size_t i = 0; i < (flat ? 1 : COUNT_OF(widths)); i++) {
        block[0] = flat ? area : widths[i];
        block[1] = MAX(area / block[0], 1);
        const bool is_new = block[0] != shape->block[edit.axis];
        if (is_new && volume(block) <= MAX_BLOCK_THREADS && block[2] <= MAX_BLOCK_DEPTH &&
            (flat || block[0] <= widest))
            *APPEND(*proposals) = edit;
    }
}

struct prediction rewrite_axes(struct draft *draft, const struct access *access) {
    const struct shape *old = &draft->explanation->launch.shape;
    const uint32_t *block = draft->edit.block;
    struct pattern after = access->rule.pattern;
    expression replacements[VARIABLE_COUNT] = {0};
    expression globals[3];
    for (unsigned axis = 0; axis < 3; axis++) {
        const unsigned was = partner_of(axis, draft->edit.axis);
        const bool same_size = block[axis] == old->block[was];
        draft->shape.block[axis] = block[axis];
        draft->shape.grid[axis] = (uint32_t)howmany(extent_of(old, was), block[axis]);
        globals[was] =
            plus(times(variable(BLOCK_X + axis), block[axis]), variable(THREAD_X + axis));
        replacements[THREAD_X + was] =
            same_size ? variable(THREAD_X + axis) : modulo(globals[was], old->block[was]);
        replacements[BLOCK_X + was] =
            same_size ? variable(BLOCK_X + axis) : over(globals[was], old->block[was]);
    }
    if (!after.address)
        return unjudged(draft, access);
    replacements[GLOBAL_X] = globals[0];
    replacements[GLOBAL_Y] = globals[1];
    pattern_substitute(&after, replacements);
    for (unsigned axis = 0; axis < 3; axis++)
        pattern_require(&after, globals[axis], 0, extent_of(old, axis) - 1);
    after.shape = draft->shape;
    return predict_reordered(access, &after);
}
