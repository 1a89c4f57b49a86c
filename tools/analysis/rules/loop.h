/* The sampled requests of some instructions, put back in the order of the loop that they came from.
 * A compiler unrolls a loop into one or more bodies that run one after another, each with several
 * copies of the instruction: 16 at a time, say, then 4, then 1. */
#ifndef SECTORLENS_LOOP_H
#define SECTORLENS_LOOP_H

#include "tools/analysis/rules/evaluate.h"
#include "tools/util.h"

/* One instruction. Its n-th request is the loop's iteration `first + step * n`. */
struct copy {
    const struct traced_site *site;
    int64_t first, step; /* `first` is UNKNOWN where that differs from warp to warp */
};

struct request {
    struct moment moment;
    uint32_t active;
    const uint64_t *address;
    int64_t iterations; /* that this warp ran in all */
    bool in_first_warp; /* of those that made any */
    bool held_out;      /* kept from the fit, to check it on */
};

struct loop {
    struct shape shape;
    struct traced_site sum; /* of the copies: the first one's site, and no samples or classes */
    LIST(struct request) requests;
    int64_t iterations; /* the most that a warp is known to run */
    bool spread;        /* the samples reach across the whole launch, which format 1's do not */
    bool hurried;       /* only the plainest rules are worth seeking */
    bool straight;      /* no copy runs twice */
};

/* AS_ONE_BODY is by address too. It is for copies that each have a bounds check of their own, so
 * that the later ones may run once less. So is IN_OUTER_LOOP, where all bodies run again and again.
 */
enum copy_order { BY_CODE, BY_ADDRESS, AS_ONE_BODY, IN_OUTER_LOOP, AS_GIVEN };

/* Sorts `copies` and fills in their places. The caller frees the loop's requests. */
struct loop loop_fold(struct copy *copies, size_t count, enum copy_order order,
                      const struct shape *shape);

/* Where an inner loop is one round shorter in some warps, their iterations fall behind the others'.
 * This numbers them as if that round had run with no lane active. False if the warps' counts do
 * not have that form. */
bool loop_pad_inner_rounds(struct loop *loop);

/* Where warps join a loop late, as in a scan's way down, this numbers their rounds from its end.
 * False if all run equally long. */
bool loop_align_ends(struct loop *loop);

/* How many of the copies, from the first on, form one body. */
size_t body_size(const struct copy *copies, size_t count);

/* Whether two instructions run equally often, as those of one body do. */
bool same_body(const struct traced_site *a, const struct traced_site *b);

bool same_warp(const struct sample_row *a, const struct sample_row *b);

/* The sample of the first warp at its first iteration, or the nearest to that. May be NULL. */
const struct sample_row *earliest_sample(const struct traced_site *site);

/* The step from most lanes to the next. False if there is no such step. */
bool usual_step(const uint64_t address[WARP_SIZE], uint32_t active, int64_t *step);

#endif
