/* A cause is judged on the request that stands for most of the excess, with the rule's help. */
#include <stdlib.h>

#include "tools/analysis/contention.h"
#include "tools/analysis/gaps.h"
#include "tools/analysis/samples.h"

const char *const cause_names[CAUSE_UNKNOWN + 1] = {
    "contended",   "broadcast",  "ideal",   "bank_conflict", "inactive_lanes", "block_shape",
    "interleaved", "misaligned", "strided", "scattered",     "other_side",     NULL};

/* Fills in the runs. Returns the shortest that the warp's ends cannot have cut, or the longest. */
static int64_t measure_runs(struct verdict *verdict, uint32_t width) {
    uint64_t sorted[WARP_SIZE];
    uint64_t ends[WARP_SIZE];
    size_t count = 0;
    int64_t shortest_inner = INT64_MAX;
    EACH_LANE (lane, verdict->sample->active)
        sorted[count++] = verdict->sample->address[lane];
    qsort(sorted, count, sizeof *sorted, by_number);
    uint64_t starts[WARP_SIZE];
    for (size_t start = 0, end = 1; end <= count; end++) {
        if (end < count && sorted[end] - sorted[end - 1] <= width)
            continue;
        int64_t bytes = (int64_t)(sorted[end - 1] - sorted[start] + width);
        verdict->run_bytes = MAX(verdict->run_bytes, bytes);
        if (start && end < count)
            shortest_inner = MIN(shortest_inner, bytes);
        starts[verdict->runs] = sorted[start];
        ends[verdict->runs++] = sorted[end - 1];
        start = end;
    }
    const uint32_t runs = (uint32_t)((UINT64_C(1) << verdict->runs) - 1);
    if (!usual_step(starts, runs, &verdict->stride) && !usual_step(ends, runs, &verdict->stride))
        verdict->stride = 0;
    verdict->offset = (int64_t)(sorted[0] % SECTOR_BYTES);
    return MIN(shortest_inner, verdict->run_bytes);
}

static bool steps_over_gaps(const struct rule *rule, const struct digit *digit) {
    return digit_is_in_lanes(rule, digit) && llabs(digit->bytes) > rule->pattern.site.width;
}

/* The rule knows the stride better than one request does. */
static void take_stride_from_rule(struct verdict *verdict, const struct rule *rule) {
    const struct digit *across = finest_digit(rule, steps_over_gaps);
    if (rule->row && !across && verdict->runs > 1) {
        verdict->rows_from_data = true;
        verdict->stride = rule->row_bytes;
    } else if (across && !rule->twist && (verdict->runs <= 2 || !verdict->stride)) {
        verdict->stride = llabs(across->bytes);
    }
}

static bool idle_lanes_own_the_gaps(const struct access *access, const struct shape *shape) {
    const struct sample_row *sample = access->verdict.sample;
    const uint32_t present = lanes_of_warp(shape->block, sample->warp);
    const uint32_t width = access->sum.site->width;
    const bool is_local = access->sum.site->space == SPACE_LOCAL;
    const uint64_t step = is_local ? 0 : width;
    const uint64_t start = first_address(sample) - step * first_lane(sample);
    const uint32_t from_first = sample->active >> first_lane(sample);
    EACH_LANE (lane, sample->active)
        if (sample->address[lane] != start + step * lane)
            return false;
    bool has_holes = from_first & (from_first + 1);
    return sample->active != present && (has_holes || is_local || start % SECTOR_BYTES == 0);
}

static int contiguous_axis(const struct rule *rule) {
    for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
         digit++) {
        if (digit->divisor != 1 || llabs(digit->bytes) != rule->pattern.site.width)
            continue;
        if (digit->source == THREAD_X || digit->source == GLOBAL_X)
            return 0;
        if (digit->source == THREAD_Y || digit->source == GLOBAL_Y)
            return 1;
        if (digit->source == THREAD_Z)
            return 2;
    }
    return 0;
}

/* A step that only follows the width of the block is not a row's. */
static bool steps_by_odd_rows(const struct rule *rule, const struct digit *digit) {
    const int64_t block_row = (int64_t)rule->pattern.shape.block[0] * rule->pattern.site.width;
    const bool follows_block =
        (digit->source == BLOCK_X || digit->source == ITERATION) && digit->bytes % block_row == 0;
    return llabs(digit->bytes) > SECTOR_BYTES && digit->bytes % SECTOR_BYTES && !follows_block;
}

static enum cause judge_sectors(struct access *access, const struct shape *shape,
                                int64_t shortest_run) {
    struct verdict *verdict = &access->verdict;
    const struct rule *rule = &access->rule;
    const int64_t width = access->sum.site->width;
    if (idle_lanes_own_the_gaps(access, shape))
        return CAUSE_INACTIVE_LANES;
    if (access->sum.site->space == SPACE_LOCAL)
        return rule->pattern.address && !rule->row ? CAUSE_STRIDED : CAUSE_SCATTERED;
    verdict->other_axis = verdict->runs > 1 ? contiguous_axis(rule) : 0;
    const bool narrow = verdict->runs > 1 && volume(shape->block) > shape->block[0] &&
                        verdict->run_bytes == shape->block[0] * width &&
                        verdict->run_bytes < SECTOR_BYTES && !verdict->rows_from_data &&
                        rule->pattern.address;
    if (verdict->other_axis || narrow)
        return CAUSE_BLOCK_SHAPE;
    if (verdict->runs == 1 || (shortest_run >= SECTOR_BYTES && verdict->run_bytes > width)) {
        const struct digit *rows = finest_digit(rule, steps_by_odd_rows);
        verdict->pitch = rows ? llabs(rows->bytes) : 0;
        return CAUSE_MISALIGNED;
    }
    verdict->gaps = find_gaps(access);
    if (verdict->gaps == GAPS_OWN_ITERATIONS || verdict->gaps == GAPS_OWN_INSTRUCTIONS)
        return CAUSE_INTERLEAVED;
    return rule->pattern.address || (verdict->stride && verdict->runs >= 8) ? CAUSE_STRIDED
                                                                            : CAUSE_SCATTERED;
}

static enum cause without_excess(const struct traced_site *site) {
    return site->totals.bytes < site->totals.lanes * site->site->width ? CAUSE_BROADCAST
                                                                       : CAUSE_IDEAL;
}

static const struct sample_row *telling_request(const struct access *access) {
    const struct traced_site *worst = access->copies->site;
    for (size_t i = 1; i < access->copy_count; i++)
        if (excess_of(&access->copies[i].site->totals) > excess_of(&worst->totals))
            worst = access->copies[i].site;
    return telling_sample(worst);
}

static bool judge_contention(struct access *access, const struct shape *shape) {
    if (access->sum.site->op != OP_ATOMIC)
        return false;
    const struct crowding crowding = find_crowding(access, shape);
    access->verdict.crowded_in_block =
        crowding.in_block >= 2 || access->sum.site->space != SPACE_GLOBAL;
    access->verdict.crowding =
        access->verdict.crowded_in_block ? crowding.in_block : crowding.in_launch;
    return is_contended(access, &crowding);
}

/* What a copy costs depends on both of its sides, and these addresses alone would waste nothing. */
static bool suffers_from_other_side(const struct site_row *site, const struct sample_row *sample) {
    if (!sample || !is_async_copy(site->instruction) || sample->cost <= sample->ideal)
        return false;
    const struct site_totals alone = warp_footprint(site, sample->address, sample->active);
    return !excess_of(&alone);
}

void judge_access(struct access *access, const struct shape *shape) {
    struct verdict *verdict = &access->verdict;
    const struct sample_row *sample = verdict->sample = telling_request(access);
    const int64_t shortest_run = sample ? measure_runs(verdict, access->sum.site->width) : 0;
    take_stride_from_rule(verdict, &access->rule);
    if (judge_contention(access, shape))
        verdict->cause = CAUSE_CONTENDED;
    else if (!excess_of(&access->sum.totals))
        verdict->cause = without_excess(&access->sum);
    else if (suffers_from_other_side(access->sum.site, sample))
        verdict->cause = CAUSE_OTHER_SIDE;
    else if (access->sum.site->space == SPACE_SHARED)
        verdict->cause = CAUSE_BANK_CONFLICT;
    else if (!sample || sample->cost <= sample->ideal)
        verdict->cause = CAUSE_UNKNOWN;
    else
        verdict->cause = judge_sectors(access, shape, shortest_run);
}

struct verdict verdict_of_site(const struct access *access, const struct traced_site *site) {
    if (excess_of(&site->totals) || access->verdict.cause == CAUSE_CONTENDED)
        return access->verdict;
    return (struct verdict){.cause = without_excess(site)};
}
