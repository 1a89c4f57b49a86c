/* Moves a whole array, so that contiguous requests start on a line. */
#include "tools/analysis/fixes/method.h"

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    (void)explanation;
    const struct sample_row *sample = target->verdict.sample;
    uint64_t lowest = UINT64_MAX;
    if (target->verdict.cause != CAUSE_MISALIGNED || target->verdict.pitch ||
        !target->verdict.offset)
        return;
    EACH_LANE (lane, sample->active)
        lowest = MIN(lowest, sample->address[lane]);
    *APPEND(*proposals) = (struct edit){.offset = (int64_t)(lowest % LINE_BYTES)};
}

static expression moved(expression offset, const struct edit *edit, const struct access *access) {
    (void)access;
    return offset_by(offset, LINE_BYTES - edit->offset);
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    return predict_layout(draft, access, moved);
}

const struct method align_offset_method = {.propose = propose, .rewrite = rewrite};
