/* Fits one coordinate at a time. Two addresses that agree in all coordinates still to be fitted,
 * but for one, differ by a rise of that one's staircase. Once found, it is taken off every address,
 * and more of them agree. */
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/rules/fit.h"
#include "tools/analysis/rules/staircase.h"

#define KEY MAX_COORDINATES

/* One lane of one request. */
struct point {
    int64_t address;
    int64_t at[MAX_COORDINATES + 1];
};

struct points {
    struct point *items;
    size_t count, capacity;
};

/* The lanes that take the same step from the lane before as that one did, and as the next does. */
static uint32_t steady_lanes(const int64_t values[WARP_SIZE]) {
    uint32_t steady = 0;
    for (unsigned lane = 2; lane + 1 < WARP_SIZE; lane++) {
        uint64_t step = (uint64_t)values[lane] - (uint64_t)values[lane - 1];
        steady |= (uint32_t)(step == (uint64_t)values[lane - 1] - (uint64_t)values[lane - 2] &&
                             step == (uint64_t)values[lane + 1] - (uint64_t)values[lane])
                  << lane;
    }
    return steady;
}

/* Lanes in the middle of a steady run say nothing new, and are left out. */
static void add_points(struct points *points, const struct loop *loop,
                       const struct request *request, const expression values[MAX_COORDINATES + 1],
                       expression twist) {
    const uint32_t active = request->active;
    struct lanes lanes;
    int64_t at[MAX_COORDINATES + 1][WARP_SIZE];
    int64_t address[WARP_SIZE] = {0};
    lanes_at(&lanes, &loop->shape, &request->moment);
    if (twist)
        evaluate(twist, &lanes, address);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        address[lane] = (int64_t)(request->address[lane] - (uint64_t)address[lane]);
    uint32_t steady = active << 2 & active << 1 & active >> 1 & steady_lanes(address);
    for (size_t i = 0; i <= KEY; i++) {
        if (!values[i])
            continue;
        evaluate(values[i], &lanes, at[i]);
        steady &= steady_lanes(at[i]);
    }
    EACH_LANE (lane, active & ~steady) {
        struct point *point = APPEND(*points);
        point->address = address[lane];
        for (size_t i = 0; i <= KEY; i++)
            point->at[i] = values[i] ? at[i][lane] : 0;
    }
}

struct placed {
    uint64_t others; /* a hash of the other coordinates */
    int64_t value, address;
};

static int by_others(const void *left, const void *right) {
    const struct placed *a = left;
    const struct placed *b = right;
    return a->others != b->others ? ORDER(a->others, b->others) : ORDER(a->value, b->value);
}

#define CONTRADICTION SIZE_MAX

/* `rises` has room for one for each point. Returns their number. */
static size_t find_rises(const struct points *points, size_t coordinate, struct rise *rises) {
    struct placed *placed = allocate(points->count, sizeof *placed);
    size_t count = 0;
    for (size_t i = 0; i < points->count; i++) {
        const struct point *point = &points->items[i];
        placed[i] = (struct placed){.value = point->at[coordinate], .address = point->address};
        for (size_t other = 0; other <= KEY; other++)
            if (other != coordinate)
                placed[i].others =
                    (placed[i].others + (uint64_t)point->at[other]) * 0x9e3779b97f4a7c15U;
    }
    qsort(placed, points->count, sizeof *placed, by_others);
    for (size_t i = 1; i < points->count && count != CONTRADICTION; i++) {
        struct rise rise = {.from = placed[i - 1].value,
                            .to = placed[i].value,
                            .bytes = placed[i].address - placed[i - 1].address};
        if (placed[i].others != placed[i - 1].others)
            continue;
        if (rise.from < rise.to)
            rises[count++] = rise;
        else if (rise.bytes)
            count = CONTRADICTION;
    }
    free(placed);
    return count;
}

static bool add_digits(struct rule *rule, const struct loop *loop,
                       const struct coordinate *coordinate, const struct staircase *staircase) {
    const int64_t size = coordinate->modulus
                             ? coordinate->modulus
                             : source_size(coordinate->source, &loop->shape, loop->iterations);
    for (size_t i = 0; i < staircase->count; i++) {
        const int64_t divisor = staircase->stairs[i].divisor;
        bool last = i + 1 == staircase->count;
        struct digit digit = {
            .source = coordinate->source,
            .shift = staircase->shift,
            .divisor = divisor,
            .size =
                howmany(last ? size + staircase->shift : staircase->stairs[i + 1].divisor, divisor),
            .bytes = staircase_digit_bytes(staircase, i),
            .top = last && !coordinate->modulus};
        if (rule->digit_count == MAX_DIGITS ||
            (coordinate->modulus && (size % divisor || staircase->shift)))
            return false;
        if (digit.bytes)
            rule->digits[rule->digit_count++] = digit;
    }
    return true;
}

static void add_twist(struct rule *rule, expression value, const struct staircase *staircase) {
    for (size_t i = 0; i < staircase->count; i++) {
        const struct stair *stair = &staircase->stairs[i];
        expression part =
            times(over(offset_by(value, staircase->shift), stair->divisor), stair->bytes);
        rule->twist = rule->twist ? plus(rule->twist, part) : part;
    }
}

/* Enough stairs give any short sequence, such as the offsets of a stencil, and explain nothing. */
static bool is_believable(const struct staircase *staircase, const struct loop *loop,
                          const struct coordinate *coordinate) {
    const int64_t top = staircase->count ? staircase->stairs[staircase->count - 1].divisor : 1;
    if (coordinate->source == ITERATION && loop->straight && loop->iterations % top)
        return false;
    return staircase_is_nested(staircase) ||
           (staircase->count <= 3 && !coordinate->modulus &&
            source_size(coordinate->source, &loop->shape, loop->iterations) > 4 * top);
}

static bool fit_coordinate(struct fit *fit, const struct loop *loop, struct points *points,
                           const struct coordinate *coordinate, size_t number, struct rise *rises,
                           size_t rise_count) {
    const bool within_block = coordinate->source <= THREAD_Z || coordinate->source == THREAD_NUMBER;
    const bool copies_only = coordinate->source == ITERATION && loop->straight;
    const struct stair_hints hints = {.total = loop->sum.totals.lanes,
                                      .width = loop->sum.site->width,
                                      .only_linear =
                                          !loop->spread && !within_block && !copies_only};
    struct staircase staircase;
    if (rise_count == CONTRADICTION || !staircase_fit(&staircase, rises, rise_count, &hints) ||
        !is_believable(&staircase, loop, coordinate))
        return false;
    fit->guessed |= staircase.guessed;
    EACH_ITEM (point, *points) {
        point->address -= staircase_at(&staircase, point->at[number]);
        point->at[number] = 0;
    }
    if (staircase_is_nested(&staircase))
        return add_digits(&fit->rule, loop, coordinate, &staircase);
    add_twist(&fit->rule, source_value(coordinate->source, &loop->shape, loop->iterations),
              &staircase);
    return true;
}

/* A coordinate with no rise yet waits for the second round, when the others are out of its way. */
static bool fit_points(struct fit *fit, const struct loop *loop, struct points *points,
                       const struct coordinates *coordinates, expression values[MAX_COORDINATES]) {
    struct rise *rises = allocate(points->count, sizeof *rises);
    bool fits = true;
    for (size_t step = 0; fits && step < 2 * coordinates->count; step++) {
        size_t number = step % coordinates->count;
        if (!values[number])
            continue;
        size_t count = find_rises(points, number, rises);
        if (!count && step < coordinates->count)
            continue;
        fits = fit_coordinate(fit, loop, points, &coordinates->of[number], number, rises, count);
        values[number] = NULL;
    }
    free(rises);
    return fits;
}

/* Where a block's digits carry on from its threads', both are digits of the global index. */
static void join_global_index(struct rule *rule, const struct shape *shape, unsigned axis) {
    const int64_t threads = shape->block[axis];
    struct digit *top = NULL;
    struct digit *next = NULL;
    for (struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count; digit++) {
        if (digit->source == THREAD_X + axis && digit->top)
            top = digit;
        if (digit->source == BLOCK_X + axis && digit->divisor == 1)
            next = digit;
    }
    if (!top || !next || top->shift || next->shift || threads % top->divisor ||
        next->bytes != top->bytes * top->size)
        return;
    top->size *= next->size;
    top->top = next->top;
    struct digit *end = rule->digits + --rule->digit_count;
    memmove(next, next + 1, (size_t)(end - next) * sizeof *next);
    for (struct digit *digit = rule->digits; digit < end; digit++) {
        if (digit->source == BLOCK_X + axis)
            digit->divisor *= threads;
        if (digit->source == BLOCK_X + axis || digit->source == THREAD_X + axis)
            digit->source = GLOBAL_X + axis;
    }
}

static int by_source(const void *left, const void *right) {
    const struct digit *a = left;
    const struct digit *b = right;
    return a->source != b->source ? ORDER(a->source, b->source) : ORDER(a->divisor, b->divisor);
}

bool fit_coordinates(struct fit *fit, const struct loop *loop,
                     const struct coordinates *coordinates, expression twist, bool use_held_out) {
    expression values[MAX_COORDINATES + 1] = {[KEY] = coordinates->key};
    struct points points = {0};
    *fit = (struct fit){.rule.twist = twist};
    for (size_t i = 0; i < coordinates->count; i++) {
        const struct coordinate *coordinate = &coordinates->of[i];
        if (source_size(coordinate->source, &loop->shape, loop->iterations) == 1)
            continue;
        values[i] = source_value(coordinate->source, &loop->shape, loop->iterations);
        if (coordinate->modulus)
            values[i] = modulo(values[i], coordinate->modulus);
    }
    EACH_ITEM (request, loop->requests)
        if (use_held_out || !request->held_out)
            add_points(&points, loop, request, values, twist);
    bool fits = points.count && fit_points(fit, loop, &points, coordinates, values);
    if (fits) {
        fit->rule.origin = points.items->address;
        join_global_index(&fit->rule, &loop->shape, 0);
        join_global_index(&fit->rule, &loop->shape, 1);
        qsort(fit->rule.digits, fit->rule.digit_count, sizeof *fit->rule.digits, by_source);
    }
    free(points.items);
    return fits;
}
