/* XORs bits of the row into the column, which spreads a column over the banks and costs no memory.
 * No bit below the widest access's is changed, so each stays whole and aligned. */
#include <string.h>

#include "tools/analysis/fixes/method.h"

#define BANK_BITS 7 /* the banks repeat every 2^7 bytes */
#define HIGHEST_ROW_BIT 13
#define MATRIX_ROWS 0xffU

static uint64_t swizzled(uint64_t offset, struct swizzle swizzle) {
    return offset ^ (offset >> swizzle.from & ((1U << swizzle.bits) - 1)) << swizzle.into;
}

/* The lanes' step after the swizzle is undone, which is to apply it again; 0 if they have none. */
static int64_t step_without(const struct access *access, const struct sample_row *sample,
                            struct swizzle swizzle) {
    const uint64_t start = access->array->lowest - access->array->lowest % access->array->widest;
    const uint32_t lanes = sample->active & MATRIX_ROWS << first_lane(sample);
    uint64_t previous = 0;
    int64_t step = 0;
    EACH_LANE (lane, lanes) {
        const uint64_t offset = swizzled(sample->address[lane] - start, swizzle);
        if (step && (int64_t)(offset - previous) != step)
            return 0;
        step = lane == first_lane(sample) ? 0 : (int64_t)(offset - previous);
        previous = offset;
    }
    return step;
}

/* A narrower swizzle than the real one can straighten a single request by chance. */
static bool straightens(const struct access *access, struct swizzle swizzle) {
    const int64_t step = step_without(access, access->verdict.sample, swizzle);
    for (size_t i = 0; step && i < access->copy_count; i++) {
        const struct traced_site *site = access->copies[i].site;
        for (size_t at = 0; swizzle.bits && at < site->sample_count; at++)
            if (site->samples[at].active == access->verdict.sample->active &&
                step_without(access, &site->samples[at], swizzle) != step)
                return false;
    }
    return step != 0;
}

/* The swizzle that the array has now, as the narrowest one whose undoing leaves a steady step. */
static struct swizzle present_swizzle(const struct access *access) {
    const int lowest = __builtin_ctz(access->array->widest);
    for (int bits = 0; bits <= BANK_BITS - lowest; bits++)
        for (int into = lowest; into + bits <= BANK_BITS; into++)
            for (int from = into + bits; from <= HIGHEST_ROW_BIT; from++)
                if (straightens(access, (struct swizzle){bits, into, from}))
                    return (struct swizzle){bits, into, from};
    return (struct swizzle){0};
}

bool is_swizzled(const struct access *access) {
    return present_swizzle(access).bits > 0;
}

/* wmma works out its lanes' addresses itself, from a pointer and a row length. */
static bool is_used_by_wmma(const struct array *array) {
    EACH_ACCESS (access, array)
        if (access->sum.site->source && strstr(access->sum.site->source, "_matrix_sync"))
            return true;
    return false;
}

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    (void)explanation;
    if (target->verdict.cause != CAUSE_BANK_CONFLICT || is_used_by_wmma(target->array))
        return;
    const struct swizzle old = present_swizzle(target);
    if (!old.bits && (!target->rule.pattern.address || target->verdict.rows_from_data))
        return;
    const int64_t step = llabs(step_without(target, target->verdict.sample, old));
    const int into = __builtin_ctz(MAX(target->array->widest, BANK_BYTES));
    const int row_bit =
        step && !(step & (step - 1)) ? MAX(__builtin_ctzll((uint64_t)step), BANK_BITS) : BANK_BITS;
    for (int bits = 1; into + bits <= BANK_BITS; bits++)
        *APPEND(*proposals) = (struct edit){
            .swizzle = {.bits = bits, .into = into, .from = row_bit},
            .old_swizzle = old,
            .is_customary = old.bits || target->sum.site->instruction == INSTRUCTION_MATRIX,
            .pitch = step,
            .width = target->array->widest};
}

static expression apply_swizzle(expression offset, struct swizzle swizzle) {
    const expression row =
        modulo(over(offset, INT64_C(1) << swizzle.from), INT64_C(1) << swizzle.bits);
    return operate(BIT_XOR, offset, times(row, INT64_C(1) << swizzle.into));
}

static expression reswizzled(expression offset, const struct edit *edit,
                             const struct access *access) {
    (void)access;
    return apply_swizzle(apply_swizzle(offset, edit->old_swizzle), edit->swizzle);
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    return predict_layout(draft, access, reswizzled);
}

const struct method swizzle_shared_method = {.propose = propose, .rewrite = rewrite, .effort = 0.2};
