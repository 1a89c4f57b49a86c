/* Pads a global array's rows, so that each starts on a sector or a line. */
#include "tools/analysis/fixes/method.h"

#define LONG_ROW_BYTES 512 /* from here on, padding to a whole line costs little */

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    (void)explanation;
    const int64_t pitch = target->verdict.pitch;
    if (target->verdict.cause != CAUSE_MISALIGNED || !pitch)
        return;
    const int64_t unit = pitch < LONG_ROW_BYTES ? SECTOR_BYTES : LINE_BYTES;
    struct edit edit = {.pitch = pitch, .new_pitch = roundup(pitch, unit), .pitch_is_row = true};
    *APPEND(*proposals) = edit;
    /* The access may also start some way into its rows. */
    edit.offset = (int64_t)(target->sum.lowest - target->allocation.address) % pitch % LINE_BYTES;
    if (edit.offset % SECTOR_BYTES)
        *APPEND(*proposals) = edit;
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    return predict_layout(draft, access, with_new_pitch);
}

const struct method pad_pitch_method = {.propose = propose, .rewrite = rewrite};
