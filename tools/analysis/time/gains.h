/* A kernel's time, and what each of its fixes would gain: the time model applied to a profile. */
#ifndef SECTORLENS_TIME_GAINS_H
#define SECTORLENS_TIME_GAINS_H

#include "tools/analysis/fixes/fix.h"
#include "tools/analysis/profile.h"
#include "tools/analysis/time/time.h"

/* One fix of a kernel, in time. Without a duration the figures are NaN and nothing pays. */
struct gain {
    const struct fix *fix;           /* NULL for more_blocks and fewer_blocks, */
    const struct grid_fix *grid;     /* which have this in its place */
    const struct layout_fix *layout; /* or this, which is all that a library's kernel gets */
    const struct site_row *site;     /* the line to show */

    /* Of this fix alone; but if it `needs_others`, of it and its companions. */
    struct time_prediction prediction;
    double saving_ns; /* over the recording; companions' add up to the kernel's */

    bool chosen;       /* the best fix of its trouble, paying or not; the others are alternatives */
    size_t companions; /* the other fixes that `together` takes with it */
    bool needs_others; /* it pays only beside those */
};

struct kernel_time {
    struct timed_launch launch; /* the kernel's average one */
    struct time_account account;

    /* The rest is empty, or NaN, until the kernel is explained. */
    LIST(struct gain) gains;         /* the chosen ones first, and then the best first */
    struct time_prediction together; /* of the fixes worth making; 1x if none gains */
    double saving_ns;                /* of them, over the recording */
    struct grid_fix grid;
};

/* Sets kernel->time, with its account. It is cheap, and needs no samples. */
void time_kernel(struct kernel *kernel);

/* Adds the gains of an explained kernel, and puts the explanation's lists of fixes in their order.
 */
void predict_gains(struct kernel *kernel);

/* `launch` is the kernel's average one, perhaps after other gains. The caller frees the new sites.
 */
struct traced_launch with_gain(const struct kernel *kernel, const struct traced_launch *launch,
                               const struct gain *gain);

/* `fix` is one of the kernel's explanation. NULL for a modelled kernel, which has no time. */
const struct gain *gain_of(const struct kernel *kernel, const struct fix *fix);

#endif
