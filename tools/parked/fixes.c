#include "tools/parked/fixes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/parked/reshape.h"

#define LONG_ROW_BYTES 512 /* from here on, padding to a whole line costs little */
#define MAX_STRUCT_BYTES 256

struct task {
    struct scene *scene;
    struct view *view;
    const struct site_row *site;
    const struct verdict *verdict;
    const struct site_totals *totals;
    struct advice advice;
};

static int64_t scaled(int64_t value, int64_t by, int64_t over) {
    return (int64_t)llroundl((long double)value * by / over);
}

/* Carries a simulated result over to the traced totals, which guards and other launches may have
 * made differ from the rule's. Returns NULL, adding nothing, unless the site gains. */
static struct fix *offer(struct task *task, const char *kind, const struct site_totals *after,
                         const char *text, const char *assumes) {
    const struct site_totals *before = view_as_ruled(task->scene, task->view);
    const struct site_totals *traced = task->totals;
    if (!before->cost || after->cost >= before->cost)
        return NULL;
    int64_t launches = traced->requests / before->requests;
    bool exact =
        task->view->rule.reach == FITS_ALL && traced->requests == launches * before->requests &&
        traced->cost == launches * before->cost && traced->lines == launches * before->lines;
    int64_t cost = exact ? after->cost * launches
                   : after->ideal == before->ideal
                       ? scaled(traced->ideal, after->cost, after->ideal)
                       : scaled(traced->cost, after->cost, before->cost);
    if (cost >= traced->cost)
        return NULL;
    struct fix *fix = APPEND(task->advice.fixes);
    *fix = (struct fix){kind,
                        text,
                        assumes,
                        cost,
                        MIN(scaled(traced->requests, after->lines, before->requests), cost),
                        .exact = exact};
    fix->request_cost =
        ratio(fix->cost, scaled(traced->requests, after->requests, before->requests));
    fix->request_lines =
        ratio(fix->lines, scaled(traced->requests, after->requests, before->requests));
    return fix;
}

static struct site_totals simulated(const struct scene *scene, const struct view *view,
                                    const struct rule *rule) {
    struct geometry geometry = geometry_of(&scene->shape);
    return simulate(&view->traced, rule, &geometry, view->trips);
}

static struct fix *offer_rule(struct task *task, const char *kind, struct rule rule,
                              const char *text, const char *assumes) {
    struct site_totals after = simulated(task->scene, task->view, &rule);
    return offer(task, kind, &after, text, assumes);
}

/* This site's totals in the new shape; zeros if it could not be judged. */
static const struct site_totals *reshaped(const struct task *task, const struct reshape *reshape) {
    return &reshape->totals[task->view - task->scene->views.items];
}

static void offer_reshape(struct task *task, const struct reshape *reshape) {
    const char other = "xyz"[reshape->swapped_axis];
    const char *block = size_text(reshape->geometry.block);
    const struct site_totals *after = reshaped(task, reshape);
    const char *assumes =
        reshape->resized
            ? "The kernel takes its place from blockIdx * blockDim + threadIdx, checks its bounds, "
              "and does not otherwise depend on the block's shape; the grid covers the same range."
            : "The kernel does not depend on which threads share a warp.";
    if (!after->requests || !reshape_pays(reshape))
        return;
    if (reshape->unjudged)
        assumes = format("%s It was not judged at %s with no rule.", assumes,
                         counted((int64_t)reshape->unjudged, "site"));
    struct fix *fix =
        reshape->swapped_axis
            ? offer(task, "swap_dimensions", after,
                    format("Exchange x and %c throughout, so that %s, and launch blocks of %s.",
                           other,
                           task->verdict->other_axis ? "threadIdx.x walks along the row"
                                                     : "neighbouring lanes share an address here",
                           block),
                    assumes)
            : offer(task, "block_shape", after,
                    format("Launch blocks of %s in place of %s.", block,
                           size_text(task->scene->shape.block)),
                    assumes);
    if (fix)
        memcpy(fix->block, reshape->geometry.block, sizeof fix->block);
}

/* The tile turns the access around: threadIdx.x gets the contiguous dimension, in the same block.
 */
static void offer_tile(struct task *task, const struct reshape *swap) {
    const struct site_row *harmed = swap->most_harmed->traced.site;
    struct rule rule = task->view->rule;
    const int64_t row = (int64_t)task->scene->shape.block[0] * task->site->width;
    rule.bytes[thread_term(swap->swapped_axis)] = rule.bytes[X];
    rule.bytes[X] = task->site->width;
    rule.origin = 0;
    for (int term = BLOCK_X; term < TERM_COUNT; term++)
        if (rule.bytes[term] && llabs(rule.bytes[term]) < row)
            rule.bytes[term] = row;
    offer_rule(task, "shared_tile", rule,
               format("Exchanging x and %c would fix this %s and break the %s at %s. Go through a "
                      "tile in shared memory instead, so that both run along rows.",
                      "xyz"[swap->swapped_axis], op_names[task->site->op], op_names[harmed->op],
                      site_place(harmed)),
               "The tile is as wide as the block, and its rows are padded by one element.");
}

/* Where sites run opposite ways, a shape may pay and still waste half of this one's sectors. */
static bool needs_tile(const struct task *task, const struct reshape *swap) {
    const struct site_totals *after = reshaped(task, swap);
    return swap->most_harmed &&
           (!reshape_pays(swap) || (after->requests && excess_of(after) >= after->ideal));
}

static void offer_launch_changes(struct task *task) {
    const struct reshape *swap =
        task->verdict->other_axis ? best_reshape(task->scene, task->verdict->other_axis) : NULL;
    if (swap && needs_tile(task, swap)) {
        offer_tile(task, swap);
        return;
    }
    if (swap)
        offer_reshape(task, swap);
    offer_reshape(task, best_reshape(task->scene, 0));
}

/* As in a matrix product: another thread dimension does not move this site's address at all. */
static void offer_sharing_swap(struct task *task) {
    const struct rule *rule = &task->view->rule;
    for (int axis = 1; axis < 3 && task->verdict->lead == X; axis++)
        if (rule->known[thread_term(axis)] && !rule->bytes[thread_term(axis)])
            offer_reshape(task, best_reshape(task->scene, axis));
}

/* Every thread of the launch has the next element. */
static struct rule dense_rule(const struct task *task) {
    const struct shape *shape = &task->scene->shape;
    const uint32_t sizes[] = {shape->block[0],
                              shape->block[1],
                              shape->block[2],
                              shape->grid[0],
                              shape->grid[1],
                              shape->grid[2],
                              1};
    struct rule rule = {FITS_ALL};
    uint64_t bytes = task->site->width;
    for (int i = 0; i < (int)COUNT_OF(sizes); i++) {
        rule.bytes[i ? Y + i - 1 : X] = (int64_t)bytes;
        bytes *= sizes[i];
    }
    return rule;
}

/* The same indexing, in an array that holds only this site's values. */
static struct rule compacted_rule(const struct task *task) {
    struct rule rule = task->view->rule;
    for (int term = 0; term < TERM_COUNT; term++) {
        if (rule.bytes[term] % task->verdict->stride)
            return dense_rule(task);
        rule.bytes[term] = rule.bytes[term] / task->verdict->stride * task->site->width;
    }
    rule.origin = 0;
    return rule;
}

/* Whether sites of the same kind cover a whole struct that one instruction could move. */
static bool covers_a_vector(const struct task *task) {
    const int64_t stride = task->verdict->stride;
    uint64_t covered = 0;
    int64_t distance;
    if ((stride != 8 && stride != 16) || task->site->op == OP_ATOMIC)
        return false;
    EACH_ITEM (other, task->scene->views)
        if (other->traced.site->op == task->site->op &&
            views_run_together(task->scene, task->view, other, &distance) &&
            llabs(distance) < stride)
            covered |= ((UINT64_C(1) << other->traced.site->width) - 1)
                       << (distance + stride) % stride;
    return (~covered & ((UINT64_C(1) << stride) - 1)) == 0;
}

/* In a copy that rearranges, the coalesced side: a site that goes the other way, where such sites
 * move as much as this one and its neighbours do. NULL if the kernel is no such copy. */
static const struct site_row *coalesced_side(const struct task *task) {
    const struct site_row *found = NULL;
    int64_t balance = 0;
    EACH_ITEM (other, task->scene->views) {
        const struct traced_site *traced = &other->traced;
        int64_t distance;
        if (traced->site->op == task->site->op) {
            if (other == task->view ||
                views_run_together(task->scene, task->view, other, &distance))
                balance -= traced->totals.bytes;
        } else if (traced->site->space == SPACE_GLOBAL && !excess_of(&traced->totals) &&
                   other->rule.bytes[X] == traced->site->width &&
                   (other->trips <= 1 || other->rule.bytes[STEP])) {
            balance += traced->totals.bytes;
            found = found ? found : traced->site;
        }
    }
    return balance >= 0 ? found : NULL;
}

static void offer_interleaving(struct task *task) {
    const struct site_row *harmed = coalesced_side(task);
    if (harmed)
        offer_rule(task, "shared_tile", dense_rule(task),
                   format("Giving neighbouring threads neighbouring elements would fix this %s and "
                          "break the %s at %s. Go through a tile in shared memory instead.",
                          op_names[task->site->op], op_names[harmed->op], site_place(harmed)),
                   "The tile holds at least a warp's width of each row, and rows start on 128-byte "
                   "boundaries.");
    else
        offer_rule(
            task, "interleave_lanes", dense_rule(task),
            "Let neighbouring threads take neighbouring elements, and step by the number of "
            "threads.",
            "Any thread may handle any element, and the array starts on a 128-byte boundary.");
}

static void offer_layout_changes(struct task *task) {
    const struct verdict *verdict = task->verdict;
    if (verdict->lead != X)
        return;
    if (verdict->cause == CAUSE_STRIDED) {
        if (verdict->by_warps)
            offer_interleaving(task);
        offer_rule(
            task, "struct_of_arrays", compacted_rule(task),
            "Keep the values that this access uses next to each other, in an array of their own.",
            "The layout is yours to change, and the new array starts on a 128-byte boundary.");
        return;
    }
    bool is_chunk = verdict->by_iteration || verdict->stride > MAX_STRUCT_BYTES;
    if (!is_chunk)
        offer_rule(task, "struct_of_arrays", compacted_rule(task),
                   "Give each field an array of its own.",
                   "Each array starts on a 128-byte boundary.");
    struct fix *vector =
        is_chunk || !covers_a_vector(task)
            ? NULL
            : offer_rule(task, "vector_access", compacted_rule(task),
                         format("Move the whole struct in one %" PRId64
                                "-byte access: declare it alignas(%" PRId64
                                "), or use a vector type.",
                                verdict->stride, verdict->stride),
                         "The array is aligned to the struct's size. The predicted totals are this "
                         "field's share of the one access.");
    if (vector) {
        vector->request_cost *= ratio(verdict->stride, task->site->width);
        vector->request_lines *= ratio(verdict->stride, task->site->width);
    }
    offer_interleaving(task);
}

static struct rule with_pitch(struct rule rule, int64_t pitch, int64_t padded) {
    for (int term = 0; term < TERM_COUNT; term++)
        if (rule.bytes[term] % pitch == 0)
            rule.bytes[term] = rule.bytes[term] / pitch * padded;
    return rule;
}

/* The shortest step between rows that is not whole sectors. 0 if there is none. */
static int64_t odd_pitch(const struct task *task) {
    const struct rule *rule = &task->view->rule;
    const int64_t block_row = rule->bytes[X] * task->scene->shape.block[0];
    int64_t pitch = 0;
    for (int term = X_HIGH; term < TERM_COUNT; term++) {
        int64_t bytes = llabs(rule->bytes[term]);
        bool follows_block = (term == BLOCK_X && rule->bytes[term] == block_row) ||
                             (term == STEP && block_row && bytes % block_row == 0);
        if (bytes > SECTOR_BYTES && bytes % SECTOR_BYTES && !follows_block &&
            (!pitch || bytes < pitch))
            pitch = bytes;
    }
    return pitch;
}

/* A site beside this one, as in a stencil, that is aligned where this one is not. */
static const struct view *aligned_neighbour(const struct task *task, int64_t *distance) {
    EACH_ITEM (other, task->scene->views)
        if (views_run_together(task->scene, task->view, other, distance) &&
            *distance % SECTOR_BYTES && llabs(*distance) < LINE_BYTES &&
            other->rule.origin % SECTOR_BYTES == 0)
            return other;
    return NULL;
}

static void offer_alignment(struct task *task) {
    struct rule rule = task->view->rule;
    int64_t distance = 0;
    const struct view *neighbour = aligned_neighbour(task, &distance);
    int64_t pitch = odd_pitch(task);
    int64_t offset = (int64_t)(rule.origin % SECTOR_BYTES);
    if (neighbour)
        SAY(&task->advice.notes,
            "It lies %lld bytes from the aligned %s at %s, so no shift can align both. L1 usually "
            "serves such neighbours, and a fix is unlikely to pay.",
            llabs(distance), op_names[neighbour->traced.site->op],
            site_place(neighbour->traced.site));
    else if (offset)
        rule.origin = 0;
    if (pitch) {
        int64_t unit = pitch < LONG_ROW_BYTES ? SECTOR_BYTES : LINE_BYTES;
        int64_t padded = howmany(pitch, unit) * unit;
        offer_rule(
            task, "pad_pitch", with_pitch(rule, pitch, padded),
            format("Pad each row from %s to %s bytes%s.", count_text(pitch), count_text(padded),
                   offset && !neighbour ? ", and start the first on a 128-byte boundary" : ""),
            "Every use of the array takes the new pitch.");
    } else if (offset && !neighbour) {
        offer_rule(task, "align_offset", rule,
                   format("Start on a 128-byte boundary, not %" PRId64
                          " bytes into a sector: shift the array or the index, or handle the first "
                          "elements apart.",
                          offset),
                   rule.reach == FITS_ALL ? "No other access needs the present offset."
                                          : "Every warp's start can be moved so.");
    }
}

static bool uses_pitch(const struct view *view, int64_t pitch) {
    for (int term = 0; view->traced.site->space == SPACE_SHARED && term < TERM_COUNT; term++)
        if (llabs(view->rule.bytes[term]) == pitch)
            return true;
    return false;
}

/* The least padding that is best for all the sites that step by this pitch. */
static void offer_padding(struct task *task) {
    int64_t pitch = task->verdict->stride;
    int64_t unit = BANK_BYTES;
    int64_t best = 0;
    double least = INFINITY;
    for (int term = X; term <= Z && pitch <= task->site->width; term++)
        pitch = llabs(task->view->rule.bytes[term]);
    EACH_ITEM (view, task->scene->views)
        unit = uses_pitch(view, pitch) ? MAX(unit, view->traced.site->width) : unit;
    for (int64_t padding = 0; pitch > task->site->width && padding <= MIN(pitch, LINE_BYTES / 2);
         padding += unit) {
        double excess = 0;
        EACH_ITEM (view, task->scene->views) {
            struct rule rule = with_pitch(view->rule, pitch, pitch + padding);
            struct site_totals after = uses_pitch(view, pitch) ? simulated(task->scene, view, &rule)
                                                               : (struct site_totals){1};
            excess +=
                (double)excess_of(&after) * ratio(view->traced.totals.requests, after.requests);
        }
        best = excess < least ? padding : best;
        least = MIN(least, excess);
        if (least == 0)
            break;
    }
    if (best)
        offer_rule(task, "pad_shared", with_pitch(task->view->rule, pitch, pitch + best),
                   format("Pad each row of the shared array from %s to %s bytes.",
                          count_text(pitch), count_text(pitch + best)),
                   "Every use of the array takes the new pitch.");
}

/* Sectors are perfect, but a request is spread over more lines than it needs. */
static void note_lines(struct task *task) {
    const struct site_totals *totals = task->totals;
    const struct reshape *better = best_reshape(task->scene, 0);
    const struct site_totals *after = reshaped(task, better);
    const char *text = format("A request spans %s lines, and L1 handles one line at a time.",
                              ratio_text(ratio(totals->lines, totals->requests)));
    if (reshape_pays(better) && after->requests &&
        after->lines < view_as_ruled(task->scene, task->view)->lines)
        text = format("%s Blocks of %s would make that %s (predicted).", text,
                      size_text(better->geometry.block),
                      ratio_text(ratio(after->lines, after->requests)));
    *APPEND(task->advice.notes) = text;
}

struct advice advise(struct scene *scene, struct view *view, const struct verdict *verdict,
                     const struct site_totals *totals) {
    struct task task = {scene, view, view->traced.site, verdict, totals};
    if (!view->rule.reach || task.site->space == SPACE_LOCAL)
        return task.advice;
    switch (verdict->cause) {
    case CAUSE_IDEAL:
        if (task.site->space == SPACE_GLOBAL && excess_lines_of(totals) >= totals->requests)
            note_lines(&task);
        break;
    case CAUSE_BANK_CONFLICT:
        offer_padding(&task);
        break;
    case CAUSE_MISALIGNED:
        offer_alignment(&task);
        offer_launch_changes(&task);
        break;
    case CAUSE_INTERLEAVED:
    case CAUSE_STRIDED:
        offer_sharing_swap(&task);
        offer_layout_changes(&task);
        offer_launch_changes(&task);
        break;
    case CAUSE_BLOCK_SHAPE:
        offer_launch_changes(&task);
        break;
    default:
        break;
    }
    return task.advice;
}
