/* Threads that each take a chunk of an array take its elements in turn instead. That is only open
 * to a kernel that treats all elements alike, so no other access may belong to a single thread. */
#include "tools/analysis/fixes/method.h"

static bool takes_a_chunk(const struct access *access) {
    const struct verdict *verdict = &access->verdict;
    int64_t bytes = 0;
    if (verdict->cause != CAUSE_INTERLEAVED || !rule_is_plain(&access->rule) ||
        access->sum.site->space != SPACE_GLOBAL || verdict->run_bytes > access->sum.site->width)
        return false;
    EACH_ACCESS (other, access->array)
        bytes += other->sum.site->op == access->sum.site->op ? other->sum.totals.bytes : 0;
    const double share = (double)bytes / (double)(access->array->highest - access->array->lowest +
                                                  access->sum.site->width);
    return share > 0.98 && share < 1.02;
}

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    if (!takes_a_chunk(target))
        return;
    const int64_t elements = target->verdict.stride / target->sum.site->width;

    EACH_ITEM (access, explanation->accesses) {
        const struct site_row *site = access->sum.site;
        const bool one_address =
            access->sum.totals.bytes <= access->sum.totals.requests * site->width;
        const bool once = access->sum.totals.lanes < target->sum.totals.lanes ||
                          access->rule.pattern.iterations == 1;
        const bool same_chunks =
            access->verdict.stride == elements * site->width && takes_a_chunk(access);
        if (site->space == SPACE_GLOBAL && !same_chunks && !(one_address && once) &&
            access->verdict.cause != CAUSE_CONTENDED)
            return;
    }
    *APPEND(*proposals) = (struct edit){.elements = elements};
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    (void)draft;
    const struct site_totals *traced = &access->sum.totals;
    if (!takes_a_chunk(access))
        return unchanged(access);
    return predict_totals(access,
                          dense_totals(SPACE_GLOBAL, access->sum.site->width, traced->lanes),
                          access->rule.confirmed && traced->lanes == traced->requests * WARP_SIZE &&
                              access->array->lowest % LINE_BYTES == 0);
}

const struct method interleave_lanes_method = {
    .propose = propose, .rewrite = rewrite, .effort = 0.3};
