#include "tools/parked/reshape.h"

#include <stdlib.h>
#include <string.h>

#define MAX_BLOCK_THREADS 1024

struct reshaping {
    bool done[3];
    struct reshape best[3];
};

#define EXCHANGE(type, a, b)                                                                       \
    do {                                                                                           \
        type held = (a);                                                                           \
        (a) = (b);                                                                                 \
        (b) = held;                                                                                \
    } while (0)

static bool can_be_judged(const struct view *view) {
    return view->rule.reach >= FITS_BLOCK && !view->rule.split &&
           view->traced.site->space != SPACE_LOCAL;
}

/* A kernel that uses shared memory has its block's size built into it. */
static bool follows_global_index(const struct scene *scene) {
    EACH_ITEM (view, scene->views) {
        const struct rule *rule = &view->rule;
        if (view->traced.site->space == SPACE_SHARED)
            return false;
        if (view->traced.site->space == SPACE_LOCAL || !rule->reach)
            continue;
        if (rule->reach != FITS_ALL || rule->split)
            return false;
        for (int axis = 0; axis < 3; axis++)
            if (scene->shape.block[axis] > 1 && scene->shape.grid[axis] > 1 &&
                (!rule->known[BLOCK_X + axis] ||
                 rule->bytes[BLOCK_X + axis] !=
                     rule->bytes[thread_term(axis)] * scene->shape.block[axis]))
                return false;
    }
    return true;
}

struct rule rule_resized(const struct rule *rule, const uint32_t from[3], const uint32_t to[3]) {
    struct rule resized = *rule;
    for (int axis = 0; axis < 3; axis++) {
        if (from[axis] == to[axis])
            continue;
        resized.bytes[thread_term(axis)] =
            rule->bytes[from[axis] > 1 ? thread_term(axis) : BLOCK_X + (unsigned)axis];
        resized.bytes[BLOCK_X + axis] = resized.bytes[thread_term(axis)] * to[axis];
    }
    return resized;
}

static double waste_of(const struct site_totals *totals) {
    return (double)(excess_of(totals) + excess_lines_of(totals));
}

/* `swapped` is the geometry after the exchange, and `block` the shape to try on it. */
static struct reshape try_block(struct scene *scene, int axis, const struct geometry *swapped,
                                const uint32_t block[3]) {
    struct reshape result = {true, axis, memcmp(block, swapped->block, sizeof swapped->block) != 0,
                             *swapped, allocate(scene->views.count, sizeof *result.totals)};
    double worst_harm = 0;
    memcpy(result.geometry.block, block, sizeof result.geometry.block);
    EACH_ITEM (view, scene->views) {
        struct site_totals *after = &result.totals[view - scene->views.items];
        if (!can_be_judged(view)) {
            result.unjudged += view->traced.site->space != SPACE_LOCAL;
            continue;
        }
        struct rule rule = view->rule;
        EXCHANGE(int64_t, rule.bytes[X], rule.bytes[thread_term(axis)]);
        EXCHANGE(int64_t, rule.bytes[BLOCK_X], rule.bytes[BLOCK_X + axis]);
        rule = rule_resized(&rule, swapped->block, block);
        *after = simulate(&view->traced, &rule, &result.geometry, view->trips);
        /* A site that few warps reach weighs as little as it really does. */
        const struct site_totals *before = view_as_ruled(scene, view);
        double weight = ratio(view->traced.totals.requests, before->requests);
        double change = weight * (waste_of(after) - waste_of(before));
        result.cost += weight * (double)after->cost;
        result.lines += weight * (double)after->lines;
        result.waste += weight * waste_of(after);
        *(change > 0 ? &result.harm : &result.gain) += change > 0 ? change : -change;
        if (change > worst_harm) {
            worst_harm = change;
            result.most_harmed = view;
        }
    }
    return result;
}

bool reshape_pays(const struct reshape *reshape) {
    return reshape->possible && reshape->gain > 8 * reshape->harm;
}

static void keep_better(struct reshape *best, struct reshape other) {
    if (other.cost < best->cost || (other.cost == best->cost && other.lines < best->lines))
        EXCHANGE(struct reshape, *best, other);
    free(other.totals);
}

/* Other shapes keep the block's depth and, to the next whole warp, its size. */
static struct reshape search(struct scene *scene, int axis) {
    static const uint32_t widths[] = {32, 64, 128, 16, 8};
    struct geometry swapped = geometry_of(&scene->shape);
    EXCHANGE(uint32_t, swapped.block[0], swapped.block[axis]);
    EXCHANGE(uint64_t, swapped.extent[0], swapped.extent[axis]);
    struct reshape best = try_block(scene, axis, &swapped, swapped.block);
    const uint32_t depth = swapped.block[2];
    const uint32_t area = howmany(swapped.block[0] * swapped.block[1], WARP_SIZE) * WARP_SIZE;
    bool flat = swapped.block[1] == 1;
    bool may_gain = best.waste > 0 && follows_global_index(scene);
    for (size_t i = 0; may_gain && i < (flat ? 1 : COUNT_OF(widths)); i++) {
        uint32_t block[3] = {flat ? area : widths[i], flat ? 1 : MAX(area / widths[i], 1), depth};
        if (volume(block) <= MAX_BLOCK_THREADS &&
            (flat || block[0] <= MAX(swapped.extent[0], swapped.block[0])))
            keep_better(&best, try_block(scene, axis, &swapped, block));
    }
    best.possible = axis || best.resized;
    return best;
}

const struct reshape *best_reshape(struct scene *scene, int swapped_axis) {
    if (!scene->reshaping)
        scene->reshaping = allocate(1, sizeof *scene->reshaping);
    if (!scene->reshaping->done[swapped_axis])
        scene->reshaping->best[swapped_axis] = search(scene, swapped_axis);
    scene->reshaping->done[swapped_axis] = true;
    return &scene->reshaping->best[swapped_axis];
}
