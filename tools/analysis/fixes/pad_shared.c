/* Leaves a few bytes unused at regular distances in a shared array, which moves lanes that met in
 * one bank apart. The distance is the lanes' stride, or the 128 bytes after which the banks repeat.
 */
#include "tools/analysis/fixes/method.h"

#define MOST_PADDING 64
#define LEAST_ROW_BYTES 64

/* A stride is the array's row if, at some access, lanes run along just so many bytes and another
 * dimension steps by them. */
static bool is_row(const struct array *array, int64_t pitch) {
    EACH_ACCESS (access, array) {
        const struct rule *rule = &access->rule;
        bool along = false;
        bool across = false;
        for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
             digit++) {
            along |= digit_is_in_lanes(rule, digit) && digit->bytes == access->sum.site->width &&
                     digit->bytes * digit->size == pitch;
            across |= digit->bytes == pitch;
        }
        if (along && across)
            return true;
    }
    return false;
}

static void propose_keeping(struct proposals *proposals, const struct array *array, int64_t pitch,
                            uint32_t width) {
    const int64_t unit = MAX(width, BANK_BYTES);
    const int64_t most = width < array->widest ? unit : MIN(pitch / 2, MOST_PADDING);
    for (int64_t padding = unit; pitch % unit == 0 && padding <= most; padding *= 2)
        *APPEND(*proposals) = (struct edit){.pitch = pitch,
                                            .new_pitch = pitch + padding,
                                            .pitch_is_row = is_row(array, pitch),
                                            .width = width};
}

/* Paddings that keep every access whole go first. */
static void propose_pitch(struct proposals *proposals, const struct access *target, int64_t pitch) {
    const struct array *array = target->array;
    const uint32_t width = target->sum.site->width;
    propose_keeping(proposals, array, pitch, array->widest);
    if (width < array->widest && width >= BANK_BYTES && can_split_to(array, width))
        propose_keeping(proposals, array, pitch, width);
}

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    (void)explanation;
    const int64_t stride = target->verdict.rows_from_data ? 0 : target->verdict.stride;
    if (target->verdict.cause != CAUSE_BANK_CONFLICT || is_swizzled(target) ||
        (!stride && !target->rule.pattern.address))
        return;
    const bool by_rows = is_row(target->array, stride);
    const bool is_long = stride >= LEAST_ROW_BYTES || by_rows;
    if (is_long)
        propose_pitch(proposals, target, stride);
    if (stride != LINE_BYTES && stride && !by_rows)
        propose_pitch(proposals, target, LINE_BYTES);
    if (!is_long && stride >= SECTOR_BYTES) /* it takes the most room, so it comes last */
        propose_pitch(proposals, target, stride);
}

/* Padding does nothing for a copy that bypasses L1, so such a target goes through L1 instead. That
 * changes both sides of the copy. */
static struct prediction rewrite(struct draft *draft, const struct access *access) {
    const struct site_row *site = access->sum.site;
    const struct site_row *target = draft->target->sum.site;
    if (target->instruction != INSTRUCTION_BYPASS || site->instruction != INSTRUCTION_BYPASS ||
        site->line != target->line || !access->rule.pattern.address)
        return predict_layout(draft, access, with_new_pitch);
    struct access through_l1 = *access;
    through_l1.rule.pattern.site.instruction = INSTRUCTION_ASYNC;
    if (site->space == SPACE_GLOBAL)
        return predict_reordered(access, &through_l1.rule.pattern);
    return predict_layout(draft, &through_l1, with_new_pitch);
}

const struct method pad_shared_method = {.propose = propose, .rewrite = rewrite, .effort = 0.1};
