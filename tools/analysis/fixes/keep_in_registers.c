/* Local memory holds what did not fit in, or could not be given, registers. All of it is avoidable.
 */
#include "tools/analysis/fixes/method.h"

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    uint64_t lowest = UINT64_MAX;
    uint64_t end = 0;
    if (target->sum.site->space != SPACE_LOCAL)
        return;
    EACH_ITEM (access, explanation->accesses) {
        if (access->sum.site->space == SPACE_LOCAL && access->verdict.sample) {
            lowest = MIN(lowest, access->sum.lowest);
            end = MAX(end, access->sum.highest + access->sum.site->width);
        }
    }
    *APPEND(*proposals) = (struct edit){.elements = (int64_t)howmany(end - lowest, 4)};
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    (void)draft;
    if (access->sum.site->space != SPACE_LOCAL)
        return unchanged(access);
    return predict_totals(access, (struct site_totals){0}, true);
}

const struct method keep_in_registers_method = {.propose = propose, .rewrite = rewrite};
