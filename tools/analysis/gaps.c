#include "tools/analysis/gaps.h"

#include <stdlib.h>

#define MAX_SEARCH_STEPS 4096
#define MAX_COMPARED_COPIES 16

static bool has_address(const struct sample_row *sample, uint64_t address) {
    EACH_LANE (lane, sample->active)
        if (sample->address[lane] == address)
            return true;
    return false;
}

/* Whether some lane of `later` is elsewhere in the sector that it had in `first`. */
static bool stays_in_sector(const struct sample_row *first, const struct sample_row *later) {
    int staying = 0;
    EACH_LANE (lane, first->active & later->active)
        staying += first->address[lane] / SECTOR_BYTES == later->address[lane] / SECTOR_BYTES &&
                   !has_address(first, later->address[lane]);
    return staying && 4 * staying >= __builtin_popcount(first->active & later->active);
}

static bool seen_in_sector(const struct sample_row *first, const struct access *other) {
    for (size_t copy = 0; copy < MIN(other->copy_count, MAX_COMPARED_COPIES); copy++) {
        const struct traced_site *site = other->copies[copy].site;
        for (size_t i = 0; i < site->sample_count; i++)
            if (same_warp(&site->samples[i], first) && stays_in_sector(first, &site->samples[i]))
                return true;
    }
    return false;
}

static enum gaps find_own_use(const struct access *access) {
    const struct digit *walk = finest_digit(&access->rule, digit_is_in_loop);
    const struct traced_site *busiest = access->copies->site;
    for (size_t i = 1; i < access->copy_count; i++)
        if (access->copies[i].site->totals.lanes > busiest->totals.lanes)
            busiest = access->copies[i].site;
    const struct sample_row *first = earliest_sample(busiest);
    if ((walk && llabs(walk->bytes) < SECTOR_BYTES) || seen_in_sector(first, access))
        return access->is_fields ? GAPS_OWN_INSTRUCTIONS : GAPS_OWN_ITERATIONS;
    EACH_ACCESS (other, access->array)
        if (other != access && seen_in_sector(first, other))
            return GAPS_OWN_INSTRUCTIONS;
    return GAPS_UNKNOWN;
}

static int by_falling_step(const void *left, const void *right) {
    return ORDER(llabs(((const struct digit *)right)->bytes),
                 llabs(((const struct digit *)left)->bytes));
}

/* Whether the digits, coarsest first, can add up to between `distance - slack` and `distance`. Each
 * is tried at just the values that leave the finer ones within their span. A search that runs out
 * of steps leaves `*steps_left` below 0. */
static bool digits_reach(const struct digit *digits, size_t count, int64_t distance, int64_t slack,
                         int *steps_left) {
    int64_t span = slack;
    if (!count || distance < 0)
        return distance >= 0 && distance <= slack;
    for (size_t i = 1; i < count; i++)
        span += llabs(digits[i].bytes) * (digits[i].size - 1);
    const int64_t step = llabs(digits->bytes);
    for (int64_t value = MIN(distance / step, digits->size - 1);
         value >= 0 && distance - value * step <= span && --*steps_left >= 0; value--)
        if (digits_reach(digits + 1, count - 1, distance - value * step, slack, steps_left))
            return true;
    return false;
}

enum answer { NO, YES, CANNOT_TELL };

static enum answer touches(const struct access *access, uint64_t byte) {
    const struct rule *rule = &access->rule;
    const uint32_t width = access->sum.site->width;
    struct digit digits[MAX_DIGITS];
    int64_t lowest = rule->origin;
    int steps_left = MAX_SEARCH_STEPS;
    if (access->sum.has_range && (byte < access->sum.lowest || byte >= access->sum.highest + width))
        return NO;
    if (!rule_is_plain(rule))
        return CANNOT_TELL;
    for (size_t i = 0; i < rule->digit_count; i++) {
        digits[i] = rule->digits[i];
        lowest += MIN(digits[i].bytes, 0) * (digits[i].size - 1);
    }
    qsort(digits, rule->digit_count, sizeof *digits, by_falling_step);
    if (digits_reach(digits, rule->digit_count, (int64_t)byte - lowest, width - 1, &steps_left))
        return YES;
    /* Format 1 sampled a loop's first rounds only, so its rules cannot rule anything out. */
    return steps_left < 0 || (!access->spread && !access->straight) ? CANNOT_TELL : NO;
}

/* Asks every rule of the array for each other place in the request's sectors. */
static enum gaps find_use_by_rules(const struct access *access) {
    const struct sample_row *sample = access->verdict.sample;
    const uint32_t width = access->sum.site->width;
    enum gaps gaps = access->array->access_count > MAX_ARRAY_ACCESSES ? GAPS_UNKNOWN : GAPS_UNUSED;
    EACH_LANE (lane, sample->active & (0x10011U << first_lane(sample))) {
        const uint64_t sector = sample->address[lane] / SECTOR_BYTES * SECTOR_BYTES;
        for (uint64_t byte = sector; byte < sector + SECTOR_BYTES; byte += width) {
            if (has_address(sample, byte))
                continue;
            EACH_ACCESS (other, access->array) {
                enum answer answer = touches(other, byte);
                if (answer == YES)
                    return GAPS_OTHER_THREADS;
                if (answer == CANNOT_TELL)
                    gaps = GAPS_UNKNOWN;
            }
        }
    }
    return gaps;
}

/* Without a full rule: the launch moves as many bytes as the access's range holds, and its samples
 * lie at many places in their rows. */
static bool totals_fill_range(const struct access *access) {
    const struct traced_site *site = access->copies->site;
    const int64_t stride = access->verdict.stride;
    const int64_t width = site->site->width;
    uint64_t columns = 0;
    int64_t bytes = 0;
    EACH_ACCESS (other, access->array)
        bytes += other->sum.site->op == site->site->op ? other->sum.totals.bytes : 0;
    for (size_t i = 0; stride && i < site->sample_count; i++)
        columns |= UINT64_C(1) << first_address(&site->samples[i]) % (uint64_t)stride /
                                      (uint64_t)width % 61;
    return __builtin_popcountll(columns) >= 3 &&
           (double)bytes >= 0.9 * (double)(access->sum.highest - access->sum.lowest);
}

enum gaps find_gaps(const struct access *access) {
    enum gaps gaps = find_own_use(access);
    if (gaps != GAPS_UNKNOWN)
        return gaps;
    const struct digit *column = finest_digit(&access->rule, digit_is_beyond_lanes);
    if (access->rule.row)
        return (column && llabs(column->bytes) < SECTOR_BYTES) || totals_fill_range(access)
                   ? GAPS_OTHER_THREADS
                   : GAPS_UNKNOWN;
    return find_use_by_rules(access);
}

/* A mask for each lane of the first warp: the bytes from `starts` on that its thread accesses. */
static void add_coverage(uint64_t covered[WARP_SIZE], const uint64_t starts[WARP_SIZE],
                         const struct access *access, int64_t bytes) {
    const struct pattern *pattern = &access->rule.pattern;
    const uint32_t width = access->sum.site->width;
    for (int64_t iteration = 0; iteration < MIN(pattern->iterations, bytes); iteration++) {
        uint64_t address[WARP_SIZE];
        pattern_request(pattern, &(struct moment){.iteration = iteration}, address);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            if (address[lane] - starts[lane] < (uint64_t)bytes)
                covered[lane] |= ((UINT64_C(1) << width) - 1) << (address[lane] - starts[lane]);
    }
}

/* Whether other threads, and later rounds, lie in their pieces of `bytes` as the first ones do. */
static bool repeats_aligned(const struct rule *rule, int64_t bytes) {
    for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
         digit++) {
        const bool walks = digit_is_in_loop(rule, digit) && digit->divisor == 1;
        if (digit->bytes % bytes && !walks)
            return false;
    }
    return !rule->twist && rule->row_bytes % bytes == 0;
}

bool thread_covers(const struct access *access, int64_t bytes) {
    const uint64_t all = (UINT64_C(1) << bytes) - 1;
    uint64_t starts[WARP_SIZE];
    uint64_t covered[WARP_SIZE] = {0};
    if (!access->rule.pattern.address || access->rule.ragged ||
        !repeats_aligned(&access->rule, bytes))
        return false;
    pattern_request(&access->rule.pattern, &(struct moment){0}, starts);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        starts[lane] -= starts[lane] % (uint64_t)bytes;
    EACH_ACCESS (other, access->array)
        if (other->rule.pattern.address && other->sum.site->op == access->sum.site->op)
            add_coverage(covered, starts, other, bytes);
    EACH_LANE (lane, lanes_of_warp(access->rule.pattern.shape.block, 0))
        if ((covered[lane] & all) != all)
            return false;
    return true;
}
