#include <math.h>
#include <string.h>

#include "tools/analysis/fixes/method.h"

#define NEW_ARRAY_ALIGNMENT 256

static bool has_same_trouble(const struct access *access, const struct access *target) {
    const struct verdict *own = &access->verdict;
    const struct verdict *its = &target->verdict;
    if (access->sum.site->space != target->sum.site->space || own->cause != its->cause)
        return false;
    if (own->cause == CAUSE_MISALIGNED)
        return own->pitch == its->pitch && (own->pitch || own->offset == its->offset);
    return own->stride && own->stride == its->stride && !own->rows_from_data &&
           access->array->widest == target->array->widest;
}

static bool is_changed(const struct array *array, const struct access *target) {
    EACH_ACCESS (access, array)
        if (has_same_trouble(access, target))
            return true;
    return array == target->array;
}

/* Nothing says where an array starts. It is at its allocation if that is within the first rows. */
static uint64_t start_of(const struct access *access, const struct edit *edit) {
    const uint64_t lowest = access->array->lowest;
    if (access->sum.site->space != SPACE_GLOBAL)
        return lowest - lowest % access->array->widest;
    const uint64_t into = lowest - access->allocation.address;
    if (access->allocation.number && into <= 2 * (uint64_t)edit->pitch)
        return access->allocation.address;
    return edit->pitch ? lowest : lowest - lowest % NEW_ARRAY_ALIGNMENT;
}

/* THREAD_X stands for the old address in `context`. */
static void move_sample(struct sample_row *sample, const void *context) {
    struct lanes lanes;
    int64_t moved[WARP_SIZE];
    lanes.of[THREAD_X].listed = true;
    memcpy(lanes.of[THREAD_X].each, sample->address, sizeof sample->address);
    evaluate(context, &lanes, moved);
    memcpy(sample->address, moved, sizeof moved);
}

/* The rule is the better guide, as long as it has the lanes and the cost that were traced. */
static bool rule_is_close(const struct access *access) {
    const struct site_totals *ruled = &access->rule.simulated.totals;
    const struct site_totals *traced = &access->sum.totals;
    return access->rule.pattern.address && !access->rule.row && !access->rule.rough &&
           fabs(ratio(ruled->lanes, traced->lanes) - 1) < 0.05 &&
           fabs(ratio(ruled->cost, traced->cost) - 1) < 0.05;
}

bool can_split_to(const struct array *array, uint32_t width) {
    EACH_ACCESS (access, array) {
        const struct site_row *site = access->sum.site;
        const bool splits = site->instruction == INSTRUCTION_PLAIN && site->op != OP_ATOMIC &&
                            rule_is_close(access);
        if (site->width < width || (site->width > width && !splits))
            return false;
    }
    return true;
}

static expression new_address(const struct edit *edit, const struct access *access, layout *place,
                              expression old) {
    const int64_t start = (int64_t)start_of(access, edit);
    const int64_t new_start =
        access->sum.site->space == SPACE_GLOBAL ? start - start % NEW_ARRAY_ALIGNMENT : start;
    return offset_by(place(simplified(offset_by(old, -start)), edit, access), new_start);
}

/* The compiler joins a thread's neighbouring elements into one access. A layout that parts them, or
 * takes their alignment away, leaves an access for each. */
static struct prediction predict_split(const struct edit *edit, const struct access *access,
                                       layout *place) {
    struct site_row site = *access->sum.site;
    struct access element = *access;
    struct site_totals totals = {0};
    struct prediction prediction = unchanged(access);
    site.width = edit->width;
    element.sum.site = &site;
    for (uint32_t offset = 0; offset < access->sum.site->width; offset += edit->width) {
        struct pattern after = access->rule.pattern;
        after.site.width = edit->width;
        after.address = new_address(edit, &element, place, offset_by(after.address, offset));
        prediction = predict_reordered(&element, &after);
        totals_add(&totals, &prediction.totals, 1);
    }
    prediction.totals = totals;
    return prediction;
}

struct prediction predict_layout(const struct draft *draft, const struct access *access,
                                 layout *place) {
    const struct edit *edit = &draft->edit;
    if (!access->verdict.sample || !is_changed(access->array, draft->target))
        return unchanged(access);
    if (!rule_is_close(access)) {
        const expression moved = new_address(edit, access, place, variable(THREAD_X));
        struct prediction prediction = predict_from_samples(access, move_sample, moved);
        prediction.totals.lanes = access->sum.totals.lanes;
        return prediction;
    }
    if (edit->width && edit->width < access->sum.site->width)
        return predict_split(edit, access, place);
    struct pattern after = access->rule.pattern;
    after.address = new_address(edit, access, place, after.address);
    return predict_reordered(access, &after);
}

expression with_new_pitch(expression offset, const struct edit *edit, const struct access *access) {
    (void)access;
    const expression padding = times(over(offset, edit->pitch), edit->new_pitch - edit->pitch);
    return offset_by(plus(offset, padding), -edit->offset);
}

/* The field at byte f of each row gets the array that starts at f * elements. Each further batch of
 * that many rows stays where it is. */
expression with_columns_as_rows(expression offset, const struct edit *edit,
                                const struct access *access) {
    const expression row = over(offset, edit->pitch);
    const expression within = plus(times(modulo(offset, edit->pitch), edit->elements),
                                   times(modulo(row, edit->elements), access->sum.site->width));
    const int64_t batch_bytes = edit->pitch * edit->elements;
    return plus(within, times(over(offset, batch_bytes), batch_bytes));
}
