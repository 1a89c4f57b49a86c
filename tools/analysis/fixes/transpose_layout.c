/* Stores an array with the dimension that the lanes walk as its last. */
#include "tools/analysis/fixes/method.h"

/* Whether the kernel only copies one array to another that runs the other way. Then transposing is
 * its very purpose. */
static bool transposes(const struct explanation *explanation) {
    const struct access *accesses = explanation->accesses.items;
    return explanation->accesses.count == 2 &&
           accesses[0].sum.site->op != accesses[1].sum.site->op &&
           accesses[0].sum.totals.lanes == accesses[1].sum.totals.lanes &&
           has_gaps(&accesses[0]) != has_gaps(&accesses[1]);
}

/* The rows go on beyond the lanes' digit where a loop strides over them by the grid. */
static int64_t rows_of(const struct access *access, const struct digit *across) {
    const struct rule *rule = &access->rule;
    for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
         digit++)
        if (digit->source == ITERATION && digit->bytes == across->bytes * across->size)
            return (int64_t)(access->sum.highest - access->sum.lowest) / across->bytes + 1;
    return across->size;
}

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    const struct verdict *verdict = &target->verdict;
    const struct rule *rule = &target->rule;
    const bool is_matrix = verdict->cause == CAUSE_BANK_CONFLICT || verdict->other_axis ||
                           verdict->gaps == GAPS_OWN_ITERATIONS ||
                           verdict->gaps == GAPS_OTHER_THREADS;
    if (!is_matrix || transposes(explanation) || !rule_is_plain(rule) ||
        verdict->stride <= target->sum.site->width ||
        !can_split_to(target->array, target->sum.site->width) ||
        target->sum.site->instruction == INSTRUCTION_MATRIX)
        return;
    for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
         digit++)
        if (digit->bytes == verdict->stride && digit_is_in_lanes(rule, digit))
            *APPEND(*proposals) = (struct edit){.pitch = verdict->stride,
                                                .elements = rows_of(target, digit),
                                                .width = target->sum.site->width};
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    return predict_layout(draft, access, with_columns_as_rows);
}

const struct method transpose_layout_method = {
    .propose = propose, .rewrite = rewrite, .effort = 2.5};
