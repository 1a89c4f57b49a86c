/* A tree reduction whose stride doubles spreads fewer and fewer lanes over the whole array. Halving
 * the stride instead keeps them side by side. A scan's tree looks alike, but needs its partial sums
 * where they are. It is told apart by its first thread, whose address moves. */
#include <string.h>

#include "tools/analysis/fixes/method.h"

#define LEAST_ROUNDS 3

static bool on_one_line(const struct site_row *a, const struct site_row *b) {
    return a->line == b->line && a->file && b->file && strcmp(a->file, b->file) == 0;
}

/* The distance between the first two lanes of the launch's first warp; 0 for other requests. */
static uint64_t first_step(const struct sample_row *sample) {
    const uint32_t others = sample->active & ~1U;
    if (sample->warp || sample->block[0] || sample->block[1] || sample->block[2] ||
        !(sample->active & 1) || !others)
        return 0;
    return sample->address[__builtin_ctz(others)] - sample->address[0];
}

/* A bit for each power of two that is some round's step, in elements. With `start`, only the rounds
 * count whose first lane is there. */
static uint64_t doubling_steps(const struct access *access, const uint64_t *start) {
    uint64_t steps = 0;
    for (const struct copy *copy = access->copies; copy < access->copies + access->copy_count;
         copy++) {
        for (size_t i = 0; i < copy->site->sample_count; i++) {
            const struct sample_row *sample = &copy->site->samples[i];
            const uint64_t step = first_step(sample) / access->sum.site->width;
            if (!(step & (step - 1)) && (!start || sample->address[0] == *start))
                steps |= step;
        }
    }
    return steps;
}

static bool has_rounds(uint64_t steps) {
    const uint64_t wanted = ((UINT64_C(1) << LEAST_ROUNDS) - 1) << 1;
    return (steps & wanted) == wanted;
}

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    const struct shape *shape = &explanation->launch.shape;
    const uint64_t start = first_address(earliest_sample(target->copies->site));
    uint64_t steps = 0;
    int64_t lanes = 0;
    if (target->sum.site->op != OP_STORE || target->sum.site->space == SPACE_LOCAL ||
        !doubling_steps(target, &start))
        return;
    EACH_ACCESS (other, target->array) {
        if (other == target ||
            (other->sum.site->op == OP_STORE && on_one_line(other->sum.site, target->sum.site))) {
            steps |= doubling_steps(other, &start);
            lanes += other->sum.totals.lanes;
        }
    }
    if (has_rounds(steps))
        *APPEND(*proposals) = (struct edit){.elements = lanes / (int64_t)volume(shape->grid)};
}

/* `elements` pairs are added in each block: half of them in the first round, and so on. */
static struct prediction rewrite(struct draft *draft, const struct access *access) {
    const int64_t pairs = draft->edit.elements;
    if (access->sum.site->space != draft->target->sum.site->space ||
        (access != draft->target && !on_one_line(access->sum.site, draft->target->sum.site) &&
         !has_rounds(doubling_steps(access, NULL))))
        return unchanged(access);
    int64_t first_round = 1;
    while (2 * first_round <= pairs)
        first_round *= 2;
    struct pattern after = {.site = *access->sum.site,
                            .shape = draft->shape,
                            .address =
                                times(thread_number(&draft->shape), access->sum.site->width)};
    for (int64_t added = 0; added < pairs; after.iterations++)
        added += MAX(first_round >> after.iterations, 1);
    pattern_require(
        &after,
        operate(SHIFT_LEFT, offset_by(thread_number(&draft->shape), 1), variable(ITERATION)), 0,
        first_round);
    const struct simulation result = simulate(&after, USUAL_EFFORT);
    const int64_t lanes = access->sum.totals.lanes;
    struct prediction prediction = predict_totals(
        access, totals_scaled(&result.totals, ratio(lanes, MAX(result.totals.lanes, 1))),
        result.exact && access->sum.site->space == SPACE_SHARED && result.totals.lanes &&
            lanes % result.totals.lanes == 0);
    prediction.example = typical_request(&after, &result.totals);
    return prediction;
}

const struct method sequential_addressing_method = {.propose = propose, .rewrite = rewrite};
