/* Decides which launches share a trace, and which traces keep samples.
 *
 * Samples may stand only for launches with the same addresses, counted from their allocations. So a
 * trace with samples is known by those addresses too, and the launches that match none of them
 * share a trace without samples, which is known by its totals alone. */
#ifndef SECTORLENS_TRACES_H
#define SECTORLENS_TRACES_H

#include "common/base.h"

struct trace_signature {
    uint64_t shape;
    uint64_t totals;    /* a hash of all that was counted */
    uint64_t addresses; /* of what every launch tells of its addresses */
    uint64_t samples;   /* of the sampled requests, if it was probing */
    bool probing;
    size_t sample_count;
    uint32_t worst_excess; /* of any one request */
};

struct trace_choice {
    int64_t id;
    bool is_new; /* so this launch must bring its rows */
    bool keeps_samples;
};

/* Thread-safe. */
struct trace_choice trace_choose(const struct trace_signature *signature);

#endif
