/* Why a site moves what it does. */
#ifndef SECTORLENS_CAUSE_H
#define SECTORLENS_CAUSE_H

#include "tools/parked/scene.h"

enum cause {
    CAUSE_BROADCAST,
    CAUSE_IDEAL,
    CAUSE_BANK_CONFLICT,
    CAUSE_INACTIVE_LANES,
    CAUSE_BLOCK_SHAPE,
    CAUSE_INTERLEAVED,
    CAUSE_MISALIGNED,
    CAUSE_STRIDED,
    CAUSE_SCATTERED,
    CAUSE_UNKNOWN /* there is excess, and no sample of it */
};

/* NULL for CAUSE_UNKNOWN. */
extern const char *const cause_names[CAUSE_UNKNOWN + 1];

struct verdict {
    enum cause cause;
    const char *text;
    int64_t stride;    /* between neighbouring lanes, in bytes; 0 without a rule */
    enum term lead;    /* the term that has this stride */
    int other_axis;    /* a thread dimension, 1 or 2, that would be contiguous; else 0 */
    bool by_iteration; /* for CAUSE_INTERLEAVED: later iterations fill the gaps, not just other
                          sites */
    bool by_warps;     /* for CAUSE_STRIDED: other warps of the launch use the gaps */
};

/* `totals` are the site's over all launches. `view` may be NULL if none of them was sampled. */
struct verdict judge(const struct site_row *site, const struct site_totals *totals,
                     const struct scene *scene, const struct view *view);

#endif
