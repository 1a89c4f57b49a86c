/* Fits one coordinate at a time. Two addresses that agree in all coordinates still to be fitted,
 * but for one, differ by a rise of that one's staircase. Once found, it is taken off every address,
 * and more of them agree. */
#include <stdlib.h>
#include <string.h>

#include "common/sampling.h"
#include "tools/analysis/rules/fit.h"

#define KEY MAX_COORDINATES
#define LATER_REQUESTS 96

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

/* Of the `wanted` lanes, those in the middle of a steady run say nothing new, and are left out. */
static void add_points(struct points *points, const struct loop *loop,
                       const struct request *request, const expression values[MAX_COORDINATES + 1],
                       expression twist, uint32_t wanted) {
    struct lanes lanes;
    int64_t at[MAX_COORDINATES + 1][WARP_SIZE];
    int64_t address[WARP_SIZE] = {0};
    lanes_at(&lanes, &loop->shape, &request->moment);
    if (twist)
        evaluate(twist, &lanes, address);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        address[lane] = (int64_t)(request->address[lane] - (uint64_t)address[lane]);
    uint32_t steady = wanted << 2 & wanted << 1 & wanted >> 1;
    steady &= steady ? steady_lanes(address) : 0;
    for (size_t i = 0; i <= KEY; i++) {
        if (!values[i])
            continue;
        evaluate(values[i], &lanes, at[i]);
        steady &= steady ? steady_lanes(at[i]) : 0;
    }
    EACH_LANE (lane, wanted & ~steady) {
        struct point *point = APPEND(*points);
        point->address = address[lane];
        for (size_t i = 0; i <= KEY; i++)
            point->at[i] = values[i] ? at[i][lane] : 0;
    }
}

/* A point, seen along one coordinate. */
struct placed {
    uint64_t others; /* a hash of the other coordinates */
    int64_t value, address;
    size_t point;
};

static int by_others(const void *left, const void *right) {
    const struct placed *a = left;
    const struct placed *b = right;
    if (a->others != b->others)
        return ORDER(a->others, b->others);
    return a->value != b->value ? ORDER(a->value, b->value) : ORDER(a->address, b->address);
}

static void sort_unless_in_order(struct placed *placed, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (by_others(&placed[i - 1], &placed[i]) > 0) {
            qsort(placed, count, sizeof *placed, by_others);
            return;
        }
    }
}

/* Rises with the hash, so buckets in order hold points in order. */
static size_t bucket_of(const struct placed *placed, size_t buckets) {
    return (placed->others >> 32) * buckets >> 32;
}

/* Sorting is most of a fit's cost. But the hash deals the points evenly into buckets, where those
 * of one line arrive nearly always in order. */
static struct placed *sorted_by_others(const struct placed *placed, size_t count) {
    struct placed *sorted = allocate(count, sizeof *sorted);
    size_t *next = allocate(count + 1, sizeof *next); /* free place of each bucket */
    for (size_t i = 0; i < count; i++)
        next[bucket_of(&placed[i], count) + 1]++;
    for (size_t bucket = 1; bucket < count; bucket++)
        next[bucket] += next[bucket - 1];
    for (size_t i = 0; i < count; i++)
        sorted[next[bucket_of(&placed[i], count)]++] = placed[i];
    for (size_t bucket = 0, start = 0; bucket < count; start = next[bucket++])
        sort_unless_in_order(sorted + start, next[bucket] - start);
    free(next);
    return sorted;
}

/* The caller frees them. */
static struct placed *place_along(const struct points *points, size_t coordinate) {
    struct placed *placed = allocate(points->count, sizeof *placed);
    for (size_t i = 0; i < points->count; i++) {
        const struct point *point = &points->items[i];
        placed[i] =
            (struct placed){.value = point->at[coordinate], .address = point->address, .point = i};
        for (size_t other = 0; other <= KEY; other++)
            if (other != coordinate)
                placed[i].others =
                    (placed[i].others + (uint64_t)point->at[other]) * 0x9e3779b97f4a7c15U;
    }
    struct placed *sorted = sorted_by_others(placed, points->count);
    free(placed);
    return sorted;
}

#define CONTRADICTION SIZE_MAX

/* `rises` has room for one for each point. Returns their number. Points in one place must agree;
 * a tolerant fit takes their median instead. */
static size_t find_rises(const struct placed *placed, size_t points, bool tolerant,
                         struct rise *rises) {
    const struct placed *previous = NULL;
    size_t count = 0;
    for (size_t start = 0, end = 0; start < points; start = end) {
        while (end < points && placed[end].others == placed[start].others &&
               placed[end].value == placed[start].value)
            end++;
        const struct placed *middle = &placed[(start + end) / 2];
        if (!tolerant && placed[start].address != placed[end - 1].address)
            return CONTRADICTION;
        if (previous && previous->others == middle->others)
            rises[count++] = (struct rise){.from = previous->value,
                                           .to = middle->value,
                                           .bytes = middle->address - previous->address};
        previous = middle;
    }
    return count;
}

/* Once a coordinate is fitted, the points along it say the same. */
static void keep_first_of_each_line(struct points *points, const struct placed *placed) {
    struct point *kept = allocate(points->count, sizeof *kept);
    size_t count = 0;
    for (size_t i = 0; i < points->count; i++)
        if (!i || placed[i].others != placed[i - 1].others)
            kept[count++] = points->items[placed[i].point];
    free(points->items);
    *points = (struct points){.items = kept, .count = count, .capacity = count};
}

/* Leaves only one, which has the slope that most have. */
static size_t keep_median_slope(struct rise *rises, size_t count) {
    int64_t *slopes = allocate(count, sizeof *slopes);
    for (size_t i = 0; i < count; i++)
        slopes[i] = rises[i].bytes / (rises[i].to - rises[i].from);
    rises[0] = (struct rise){.to = 1, .bytes = median_of(slopes, count)};
    free(slopes);
    return 1;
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

static bool digits_overlap(const struct staircase *staircase) {
    if (staircase->count != 2 || !staircase_is_nested(staircase))
        return false;
    const int64_t low = llabs(staircase_digit_bytes(staircase, 0));
    const int64_t high = llabs(staircase_digit_bytes(staircase, 1));
    return low < 2 * high && high < 2 * low;
}

/* Enough stairs give any short sequence, such as the offsets of a stencil, and explain nothing. */
static bool is_believable(const struct staircase *staircase, const struct loop *loop,
                          const struct coordinate *coordinate) {
    const int64_t top = staircase->count ? staircase->stairs[staircase->count - 1].divisor : 1;
    if (coordinate->source == ITERATION && loop->straight &&
        (loop->iterations % top || digits_overlap(staircase)))
        return false;
    const int64_t round = source_size(coordinate->source, &loop->shape, 1);
    for (size_t i = 0; coordinate->source >= GRID_STRIDE && i < staircase->count; i++)
        if (staircase->stairs[i].divisor == round && coordinate->source != BLOCK_CHUNK)
            return false; /* it only takes the flat index apart again */
    return staircase_is_nested(staircase) ||
           (staircase->count <= 3 && !coordinate->modulus &&
            source_size(coordinate->source, &loop->shape, loop->iterations) > 4 * top);
}

static int64_t start_above_lowest(const struct loop *loop) {
    EACH_ITEM (request, loop->requests) {

        if (request->in_first_warp && !request->moment.iteration && request->active & 1)
            return (int64_t)(request->address[0] - loop->sum.lowest);
    }
    return 0;
}

static bool fit_coordinate(struct fit *fit, const struct loop *loop, struct points *points,
                           const struct coordinate *coordinate, size_t number, struct rise *rises,
                           size_t rise_count) {
    const bool within_block = coordinate->source <= THREAD_Z || coordinate->source == THREAD_NUMBER;
    const bool copies_only = coordinate->source == ITERATION && loop->straight;
    const struct stair_hints hints = {
        .total = loop->sum.totals.lanes,
        .width = loop->sum.site->width,
        .start = start_above_lowest(loop),
        .only_linear = coordinate->linear || (!loop->spread && !within_block && !copies_only)};
    struct staircase *staircase = &fit->staircases[number];
    if (rise_count == CONTRADICTION || !staircase_fit(staircase, rises, rise_count, &hints) ||
        !is_believable(staircase, loop, coordinate))
        return false;
    fit->guessed |= staircase->guessed;
    for (size_t i = 0; i < staircase->count; i++)
        fit->ambiguous |= range_size(staircase->stairs[i].bracket) > 1;
    EACH_ITEM (point, *points) {
        point->address -= staircase_at(staircase, point->at[number]);
        point->at[number] = 0;
    }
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
        const struct coordinate *coordinate = &coordinates->of[number];
        struct placed *placed = place_along(points, number);
        size_t count = find_rises(placed, points->count, coordinates->tolerant, rises);
        if (count && coordinates->tolerant && coordinate->linear)
            count = keep_median_slope(rises, count);
        if (count || step >= coordinates->count) {
            fits = fit_coordinate(fit, loop, points, coordinate, number, rises, count);
            values[number] = NULL;
            fit->loop_misfits = !fits && coordinate->source == ITERATION;
            if (!coordinates->tolerant)
                keep_first_of_each_line(points, placed);
        }
        free(placed);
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

static bool make_rule(struct fit *fit, const struct loop *loop,
                      const struct coordinates *coordinates) {
    struct rule *rule = &fit->rule;
    for (size_t i = 0; i < coordinates->count; i++) {
        const struct staircase *staircase = &fit->staircases[i];
        if (!staircase_is_nested(staircase))
            add_twist(rule, source_value(coordinates->of[i].source, &loop->shape, loop->iterations),
                      staircase);
        else if (!add_digits(rule, loop, &coordinates->of[i], staircase))
            return false;
    }
    join_global_index(rule, &loop->shape, 0);
    join_global_index(rule, &loop->shape, 1);
    qsort(rule->digits, rule->digit_count, sizeof *rule->digits, by_source);
    return true;
}

#define SPREAD_LANES 0x80104081U /* five that are not steady, and most of them not at an edge */

static bool is_in_first_block(const struct moment *moment) {
    return !(moment->block[0] | moment->block[1] | moment->block[2]);
}

/* An even choice, so that a fit does not get thousands of requests. */
static bool is_among_few(const struct loop *loop, const struct request *request) {
    const size_t number = (size_t)(request - loop->requests.items);
    return (request->in_first_warp && request->moment.iteration < FIRST_ITERATIONS) ||
           number % howmany(loop->requests.count, LATER_REQUESTS) == 0;
}

/* The lanes of a request that a fit needs. Later iterations matter only for the loop's own part,
 * which one lane shows, unless it is part of a flat index. At an image's
 * edge that warp is the least typical, so a tolerant fit goes by the others. */
static uint32_t telling_lanes(const struct loop *loop, const struct coordinates *coordinates,
                              const struct request *request, bool use_held_out) {
    const struct moment *moment = &request->moment;
    const uint32_t active = request->active;
    if (coordinates->tolerant) {
        const bool in_corner = is_in_first_block(moment) && volume(loop->shape.grid) > 1;
        return moment->iteration && in_corner ? 0 : active & SPREAD_LANES;
    }
    if (request->held_out && !use_held_out)
        return 0;
    if (!moment->iteration)
        return active;
    if (coordinates->of[0].source != ITERATION)
        return is_among_few(loop, request) ? active : 0;
    return request->in_first_warp || is_among_few(loop, request) ? active & -active : 0;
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
    EACH_ITEM (request, loop->requests) {
        const uint32_t lanes = telling_lanes(loop, coordinates, request, use_held_out);
        if (lanes)
            add_points(&points, loop, request, values, twist, lanes);
    }
    bool fits = points.count && fit_points(fit, loop, &points, coordinates, values);
    if (fits) {
        struct placed *placed = place_along(&points, 0);
        fit->rule.origin = placed[points.count / 2].address;
        fit->by_sum = NO_EVIDENCE;
        if (!coordinates->key && !coordinates->tolerant)
            fit->by_sum = settle_by_sum(fit, loop, coordinates);
        free(placed);
    }
    free(points.items);
    return fits && make_rule(fit, loop, coordinates);
}
