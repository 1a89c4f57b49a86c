/* Launches the same threads in blocks of another shape, so that a warp lies along one row. */
#include "tools/analysis/fixes/method.h"

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    const struct site_totals *totals = &target->sum.totals;
    const bool wasteful = excess_of(totals) || excess_lines_of(totals) >= totals->requests;
    if (target->sum.site->space == SPACE_GLOBAL && wasteful && target->rule.pattern.address &&
        target->verdict.cause != CAUSE_CONTENDED)
        propose_blocks(proposals, explanation, (struct edit){0});
}

const struct method block_shape_method = {.propose = propose, .rewrite = rewrite_axes};
