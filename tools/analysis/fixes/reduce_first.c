/* Combines the updates of one address before the atomic, as widely as that still removes some. */
#include <math.h>

#include "tools/analysis/contention.h"
#include "tools/analysis/fixes/method.h"

#define MAX_PRIVATE_BYTES 49152
/* For each element of a copy. With fewer, clearing and adding up the copies costs more. */
#define UPDATES_PER_COPY 16

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    const struct shape *shape = &explanation->launch.shape;
    const struct traced_site *sum = &target->sum;
    if (target->verdict.cause != CAUSE_CONTENDED)
        return;
    const struct crowding crowding = find_crowding(target, shape);
    const int64_t blocks = (int64_t)volume(shape->grid);
    const int64_t range = (int64_t)(sum->highest - sum->lowest) / sum->site->width + 1;
    const bool from_data = !target->rule.pattern.address || target->rule.row;
    struct edit edit = {.scope = SCOPE_WARP};
    if (sum->site->space == SPACE_GLOBAL && !from_data && crowding.in_block > crowding.in_request) {
        edit.scope = crowding.in_block > crowding.in_thread ? SCOPE_BLOCK : SCOPE_THREAD;
        edit.elements = MAX(llround(ratio(sum->totals.lanes, blocks) / crowding.in_block), 1);
    }
    *APPEND(*proposals) = edit;
    if (sum->site->space != SPACE_GLOBAL || !from_data ||
        range * sum->site->width > MAX_PRIVATE_BYTES)
        return;
    const int64_t enough = MAX(sum->totals.lanes / (UPDATES_PER_COPY * range), 1);
    *APPEND(*proposals) = (struct edit){.scope = SCOPE_PRIVATE_COPY,
                                        .elements = range,
                                        .blocks = crowding.in_block < 4 ? MIN(enough, blocks) : 0};
}

static void keep_one_lane_an_address(struct sample_row *sample, const void *context) {
    (void)context;
    EACH_LANE (lane, sample->active)
        for (unsigned earlier = 0; earlier < lane; earlier++)
            if (sample->active >> earlier & 1 && sample->address[earlier] == sample->address[lane])
                sample->active &= ~(1U << lane);
}

/* Shared memory adds floats by loading, and swapping until that succeeds. This is the load. */
static bool is_retried_with(const struct access *load, const struct access *atomic) {
    return load->sum.site->op == OP_LOAD && load->array == atomic->array &&
           load->sum.site->line == atomic->sum.site->line &&
           load->sum.totals.requests == atomic->sum.totals.requests;
}

static bool is_retried(const struct access *atomic) {
    EACH_ACCESS (load, atomic->array)
        if (is_retried_with(load, atomic))
            return true;
    return false;
}

/* One lane succeeds on each address at a time, so there are as many times fewer tries as a first
 * try has lanes on an address. */
static struct prediction with_fewer_tries(const struct access *access,
                                          const struct access *atomic) {
    const struct sample_row *first = earliest_sample(atomic->copies->site);
    const struct site_totals one = warp_footprint(atomic->sum.site, first->address, first->active);
    const struct prediction combined = predict_from_samples(access, keep_one_lane_an_address, NULL);
    const double share = ratio(one.bytes, one.lanes * atomic->sum.site->width);
    return predict_totals(access, totals_scaled(&combined.totals, share), false);
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    const struct edit *edit = &draft->edit;
    const struct site_totals *traced = &access->sum.totals;
    const uint32_t width = access->sum.site->width;
    if (edit->scope == SCOPE_WARP && is_retried(draft->target) &&
        (access == draft->target || is_retried_with(access, draft->target)))
        return with_fewer_tries(access, draft->target);
    if (access != draft->target)
        return unchanged(access);
    if (edit->scope == SCOPE_WARP)
        return predict_from_samples(access, keep_one_lane_an_address, NULL);
    if (edit->scope == SCOPE_THREAD)
        return predict_totals(access,
                              totals_scaled(traced, ratio(1, access->rule.pattern.iterations)),
                              access->rule.confirmed);
    if (edit->blocks)
        draft->shape = (struct shape){.grid = {(uint32_t)edit->blocks, 1, 1},
                                      .block = {(uint32_t)volume(draft->shape.block), 1, 1}};
    const int64_t blocks = (int64_t)volume(draft->shape.grid);
    const struct site_totals flush = dense_totals(SPACE_GLOBAL, width, edit->elements);
    const struct site_totals copy = dense_totals(SPACE_SHARED, width, edit->elements);
    struct site_totals updates = dense_totals(SPACE_SHARED, width, traced->lanes);
    if (edit->scope == SCOPE_BLOCK) /* each warp stores its sums once */
        updates = totals_scaled(&copy, (double)warps_in(&draft->shape));
    add_shared_traffic(draft, edit->scope == SCOPE_BLOCK ? OP_STORE : OP_ATOMIC, width, updates);
    add_shared_traffic(draft, OP_LOAD, width, totals_scaled(&copy, (double)blocks));
    return predict_totals(access, totals_scaled(&flush, (double)blocks), false);
}

const struct method reduce_first_method = {.propose = propose, .rewrite = rewrite};
