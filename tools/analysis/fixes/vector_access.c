/* One wide access in place of several narrow ones: either those that a thread already makes to
 * neighbouring bytes, or, where lanes are 1 or 2 bytes wide, those of neighbouring threads. */
#include "tools/analysis/fixes/method.h"
#include "tools/analysis/gaps.h"

static bool can_widen(const struct access *access) {
    const struct site_row *site = access->sum.site;
    return site->op != OP_ATOMIC && site->space != SPACE_LOCAL &&
           site->instruction == INSTRUCTION_PLAIN;
}

static bool is_lowest_in_x(const struct rule *rule, const struct digit *digit) {
    (void)rule;
    return digit->divisor == 1 && (digit->source == THREAD_X || digit->source == GLOBAL_X);
}

static bool runs_along_x(const struct access *access) {
    const struct digit *digit = finest_digit(&access->rule, is_lowest_in_x);
    return can_widen(access) && rule_is_plain(&access->rule) && digit &&
           digit->bytes == access->sum.site->width;
}

/* Whether each `count` neighbouring threads have one aligned vector. */
static bool lines_up(const struct access *access, int64_t count) {
    const struct rule *rule = &access->rule;
    const struct digit *along = finest_digit(rule, is_lowest_in_x);
    const int64_t bytes = count * access->sum.site->width;
    for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
         digit++)
        if (digit == along ? !digit->top && digit->size % count : digit->bytes % bytes)
            return false;
    return rule->origin % bytes == 0;
}

/* Gaps would grow, and a thread's own place in shared memory would be gone. */
static bool allows_merging(const struct access *access, int64_t count) {
    const struct site_row *site = access->sum.site;
    if (runs_along_x(access))
        return lines_up(access, count);
    return !has_gaps(access) && !(site->space == SPACE_SHARED && site->op == OP_STORE);
}

static void propose_for_narrow_lanes(struct proposals *proposals,
                                     const struct explanation *explanation) {
    uint32_t widest = 1;
    EACH_ITEM (access, explanation->accesses)
        widest = runs_along_x(access) ? MAX(widest, access->sum.site->width) : widest;
    const int64_t count = WIDEST_ACCESS / widest;
    EACH_ITEM (access, explanation->accesses)
        if (!allows_merging(access, count))
            return;
    if (count > 1)
        *APPEND(*proposals) = (struct edit){.elements = count};
}

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    const uint32_t width = target->sum.site->width;
    if (target->verdict.cause == CAUSE_IDEAL && target->sum.site->space == SPACE_GLOBAL &&
        width <= 2 && runs_along_x(target))
        propose_for_narrow_lanes(proposals, explanation);
    if (!can_widen(target) || !excess_of(&target->sum.totals))
        return;
    for (uint32_t vector = WIDEST_ACCESS; vector > width && !proposals->count; vector /= 2)
        if (thread_covers(target, vector))
            *APPEND(*proposals) = (struct edit){.width = vector};
}

/* Each narrow access becomes its share of the wide one around it. */
static struct prediction merge_own_accesses(struct draft *draft, const struct access *access) {
    const uint32_t vector = draft->edit.width;
    const uint32_t width = access->sum.site->width;
    if (!can_widen(access) || width >= vector ||
        access->sum.site->space != draft->target->sum.site->space || !thread_covers(access, vector))
        return unchanged(access);
    struct pattern after = access->rule.pattern;
    after.site.width = vector;
    after.address = times(over(after.address, vector), vector);
    struct prediction prediction = predict_changed(access, &after);
    prediction.totals = totals_scaled(&prediction.totals, ratio(width, vector));
    return prediction;
}

static struct prediction merge_threads(struct draft *draft, const struct access *access) {
    const int64_t count = draft->edit.elements;
    struct pattern after = access->rule.pattern;
    if (!runs_along_x(access))
        return unchanged(access);
    const int64_t threads = source_size(GLOBAL_X, &after.shape, 1);
    const expression old = times(variable(GLOBAL_X), count);
    expression replacements[VARIABLE_COUNT] = {0};
    replace_source(replacements, GLOBAL_X, old, &after);
    pattern_substitute(&after, replacements);
    pattern_require(&after, old, 0, threads - 1);
    after.site.width *= (uint32_t)count;
    after.shape.grid[0] = (uint32_t)howmany(after.shape.grid[0], count);
    if (access == draft->target && after.iterations < count) /* else the loop gets shorter */
        draft->shape = after.shape;
    return predict_changed(access, &after);
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    return draft->edit.width ? merge_own_accesses(draft, access) : merge_threads(draft, access);
}

const struct method vector_access_method = {.propose = propose, .rewrite = rewrite, .effort = 0.05};
