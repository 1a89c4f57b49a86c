/* The changes that a person would make to a program, and what can be said of the rest of its time.
 */
#ifndef SECTORLENS_ANALYSIS_ADVICE_H
#define SECTORLENS_ANALYSIS_ADVICE_H

#include "tools/analysis/time/gains.h"

typedef LIST(const struct kernel *) kernel_set;

/* What a change does for one kernel and shape. */
struct served_kernel {
    struct kernel *kernel;
    const struct gain *gain;
    const struct source_line *line;
    double saved_cost; /* sectors and wavefronts, over the recording */
};

enum worth {
    WORTH_PAYS,
    WORTH_UNTIMED, /* it saves enough traffic that it may pay */
    WORTH_LITTLE,
};

/* One edit. A line that serves several kernels or shapes has one for all of them. */
struct advised_change {
    LIST(struct served_kernel) served; /* the one that gains most first; it gives the words */
    enum worth worth;
    kernel_set kernels; /* the same, each once */
    int64_t launches;
    double saved_cost, cost; /* sectors and wavefronts: those it saves, of all its kernels' */

    /* NaN without durations. */
    double time_ns, saving_ns; /* of its kernels, over the recording */
    double speedup;            /* of those kernels together */
};

/* What advice has to say of a kernel. */
enum standing {
    STANDING_ADVISED,
    STANDING_NO_FIX,  /* its waste costs time, and no fix removes it */
    STANDING_HELD_UP, /* by atomics or by a grid that leaves SMs idle, and no fix helps */
    STANDING_COPIES,  /* a library's, which only rearrange a tensor */
    STANDING_BRIEF,   /* launch overhead limits it */
    STANDING_LIBRARY,
    STANDING_SOUND,

    /* Not judged. */
    STANDING_UNTRACED,
    STANDING_GRAPH, /* timed as a whole, and traced node by node */
    STANDING_TENSOR_MAPS,
    STANDING_BLIND,  /* other traffic that the trace cannot see */
    STANDING_UNSURE, /* the model cannot account for its time, and its waste may be why */
    STANDING_UNEXAMINED,
    STANDING_COUNT
};

#define FIRST_UNJUDGED STANDING_UNTRACED

/* The measured kernels of one standing. */
struct time_part {
    kernel_set kernels; /* in the profile's order */
    int64_t launches;
    double time_ns, waste_ns; /* of those that were timed */
};

struct advice {
    const struct profile *profile;
    LIST(struct advised_change) changes; /* by worth, and then the largest saving first */
    size_t worthwhile;                   /* the first changes: those that are not WORTH_LITTLE */
    size_t paying;
    double saving_ns; /* of the paying ones; NaN without durations */
    struct time_part parts[STANDING_COUNT];

    int64_t timed_launches; /* that the GPU time stands for */
    bool sampled;           /* some of them were not timed themselves */
    double inflated_share;  /* of the GPU time, in kernels whose durations all read too long */
    enum basis basis;       /* the poorest, of the kernels that are both timed and traced */
    const struct device_row *uncalibrated; /* NULL if the time model knows every GPU */
};

/* Whether advice could come of explaining this kernel. */
bool needs_explaining(const struct kernel *kernel);

/* From the kernels that are explained by now. It also ranks the profile by what they would save. */
struct advice *advice_of(struct profile *profile);

/* After the fixes worth making: 1 where nothing would gain, and NaN where that is not known. */
double kernel_speedup(const struct kernel *kernel);

#endif
