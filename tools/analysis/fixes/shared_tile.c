/* Where one side of a copy runs along rows and the other down columns, no order of the work suits
 * both. A tile in shared memory lets the second visit the same addresses, in their own order. */
#include <string.h>

#include "tools/analysis/fixes/method.h"

#define TILE_SIDE 32

static int by_step(const void *left, const void *right) {
    return ORDER(llabs(((const struct digit *)left)->bytes),
                 llabs(((const struct digit *)right)->bytes));
}

/* The rule's addresses as rows without gaps, each taken by whole warps. False if they form no such
 * rows, or if threads share them, since a tile would then also change how often they are fetched.
 */
static bool in_address_order(struct pattern *after, const struct access *access) {
    const struct rule *rule = &access->rule;
    const int64_t width = access->sum.site->width;
    struct digit digits[MAX_DIGITS];
    int64_t row = 1;
    int64_t rows = 1;
    size_t at = 0;
    memcpy(digits, rule->digits, sizeof digits);
    qsort(digits, rule->digit_count, sizeof *digits, by_step);
    for (size_t i = 0; i + 1 < rule->digit_count; i++) /* the grid may be larger than the array */
        digits[i].size = MIN(digits[i].size, llabs(digits[i + 1].bytes) / llabs(digits[i].bytes));
    while (at < rule->digit_count && llabs(digits[at].bytes) == row * width &&
           (row < TILE_SIDE || row * width < access->verdict.stride))
        row *= digits[at++].size;
    expression address = offset_by(times(variable(GLOBAL_X), width), (int64_t)access->sum.lowest);
    for (; at < rule->digit_count; rows *= digits[at++].size) {
        expression digit = over(variable(ITERATION), rows);
        digit = at + 1 < rule->digit_count ? modulo(digit, digits[at].size) : digit;
        address = plus(address, times(digit, llabs(digits[at].bytes)));
    }
    *after = (struct pattern){
        .site = *access->sum.site,
        .shape = {.grid = {(uint32_t)howmany(row, TILE_SIDE), 1, 1}, .block = {TILE_SIDE, 1, 1}},
        .iterations = rows,
        .address = address};
    pattern_require(after, variable(GLOBAL_X), 0, row - 1);
    return row * width >= SECTOR_BYTES && row < INT32_MAX &&
           2 * row * rows > access->sum.totals.lanes;
}

/* Where no full rule fits, the totals may still show that the launch uses all of the array. */
static bool is_dense_by_totals(const struct access *access) {
    return access->rule.row && !access->verdict.rows_from_data &&
           access->verdict.gaps == GAPS_OTHER_THREADS;
}

static bool suits_a_tile(const struct access *access) {
    struct pattern after;
    return has_gaps(access) && access->sum.site->op != OP_ATOMIC &&
           (access->verdict.cause != CAUSE_BLOCK_SHAPE || access->verdict.other_axis) &&
           (rule_is_plain(&access->rule) ? in_address_order(&after, access)
                                         : is_dense_by_totals(access));
}

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    (void)explanation;
    if (suits_a_tile(target))
        *APPEND(*proposals) = (struct edit){.elements = TILE_SIDE};
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    const uint32_t width = access->sum.site->width;
    const int64_t lanes = access->sum.totals.lanes;
    struct pattern after;
    if (!suits_a_tile(access))
        return unchanged(access);
    add_shared_traffic(draft, OP_STORE, width, dense_totals(SPACE_SHARED, width, lanes));
    add_shared_traffic(draft, OP_LOAD, width, dense_totals(SPACE_SHARED, width, lanes));
    if (access == draft->target && access->verdict.stride >= TILE_SIDE * (int64_t)width) {
        const int64_t tiles = howmany(lanes, TILE_SIDE * TILE_SIDE);
        memcpy(draft->shape.grid, (uint32_t[]){(uint32_t)MIN(tiles, INT32_MAX), 1, 1},
               sizeof draft->shape.grid);
    }
    if (!rule_is_plain(&access->rule) || !in_address_order(&after, access))
        return predict_totals(access, dense_totals(SPACE_GLOBAL, width, lanes), false);
    return predict_reordered(access, &after);
}

const struct method shared_tile_method = {
    .propose = propose, .rewrite = rewrite, .effort = 0.3, .is_last_resort = true};
