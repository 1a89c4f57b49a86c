#include "tools/analysis/rules/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/map.h"
#include "tools/analysis/rules/fit.h"

#define MAX_ROWS 4096 /* that are kept, to stand in for all */

struct starts {
    int64_t *items;
    size_t count, capacity;
};

static bool is_flat(const struct shape *shape) {
    return volume(shape->block) == shape->block[0] && volume(shape->grid) == shape->grid[0];
}

/* Counts the launch's groups of `lanes` threads. */
static expression group_number(const struct shape *shape, int64_t lanes) {
    const int64_t threads = (int64_t)volume(shape->block);
    if (lanes == threads)
        return block_number(shape);
    if (is_flat(shape) && (lanes != WARP_SIZE || threads % WARP_SIZE == 0))
        return over(variable(GLOBAL_X), lanes);
    return plus(over(thread_number(shape), lanes),
                times(block_number(shape), howmany(threads, lanes)));
}

static expression each_iteration(expression key, const struct loop *loop) {
    if (loop->iterations == 1)
        return key;
    struct region region = whole_launch(&loop->shape, 1);
    return plus(key, times(variable(ITERATION), range_of(key, &region).high + 1));
}

/* Takes over `starts`. They become origin + row_bytes * row, with the largest rows that will do. */
static void set_rows(struct rule *rule, const struct loop *loop, expression key,
                     struct starts *starts) {
    int64_t bytes = 0;
    rule->origin = starts->items[0];
    EACH_ITEM (start, *starts) {
        bytes = common_divisor(bytes, *start - starts->items[0]);
        rule->origin = MIN(rule->origin, *start);
    }
    rule->row_bytes = bytes ? bytes : loop->sum.site->width;
    EACH_ITEM (start, *starts)
        *start = (*start - rule->origin) / rule->row_bytes;
    rule->row = loaded(key, starts->items, starts->count);
    rule_assemble(rule, loop);
}

/* In compressed rows, each ends where the next starts. That is believed if it gives the mean length
 * that was traced; else all rows are taken to have that mean. */
static void set_lengths(struct rule *rule, const struct loop *loop, int64_t step) {
    const struct loaded_values *rows = rule->row->loaded;
    const struct shape *shape = &loop->shape;
    const double mean =
        (double)loop->sum.totals.lanes / (double)volume(shape->grid) / (double)volume(shape->block);
    int64_t *lengths = allocate((size_t)rows->count, sizeof *lengths);
    double sum = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        int64_t length = i + 1 < rows->count
                             ? (rows->values[i + 1] - rows->values[i]) * rule->row_bytes / step
                             : -1;
        lengths[i] = length >= 0 && length <= loop->iterations ? length : (int64_t)ceil(mean);
        sum += (double)lengths[i];
    }
    bool compressed = fabs(sum / (double)rows->count - mean) < mean / 2;
    for (int64_t i = 0; !compressed && i < rows->count; i++)
        lengths[i] = (int64_t)ceil(mean);
    const expression length = loaded(rule->row->left, lengths, (size_t)rows->count);
    rule->ragged = true;
    rule->rough = !loop->spread; /* no sum can check it, and it claims nothing but the step */
    rule->pattern.iterations = MAX(length->loaded->most, 1);
    pattern_require(&rule->pattern, minus(length, variable(ITERATION)), 1, BOUNDLESS);
    rule->simulated = simulate(&rule->pattern, USUAL_EFFORT);
}

struct known_start {
    uint64_t key;
    int64_t start;
};

/* What the rule's regular part leaves of each address, once for each key. False if that is not the
 * same wherever the key is. */
static bool find_starts(struct starts *starts, const struct rule *rule, const struct loop *loop,
                        expression key) {
    struct map known = {0};
    bool consistent = true;
    EACH_ITEM (request, loop->requests) {
        struct lanes lanes;
        int64_t keys[WARP_SIZE];
        int64_t regular[WARP_SIZE];
        lanes_at(&lanes, &loop->shape, &request->moment);
        evaluate(key, &lanes, keys);
        evaluate(rule->pattern.address, &lanes, regular);
        struct known_start *entry = NULL;
        EACH_LANE (lane, consistent ? request->active : 0) {
            const int64_t start = (int64_t)request->address[lane] - regular[lane];
            const size_t before = known.count;
            if (!entry || entry->key != (uint64_t)keys[lane])
                entry = map_entry(&known, (uint64_t)keys[lane], sizeof *entry);
            if (known.count > before)
                entry->start = start;
            if (known.count > before && starts->count < MAX_ROWS)
                *APPEND(*starts) = start;
            consistent &= entry->start == start;
        }
    }
    map_clear(&known, free);
    return consistent;
}

static bool take_rows(struct rule *rule, const struct loop *loop, expression key) {
    struct starts starts = {0};
    rule->origin = 0;
    rule_assemble(rule, loop);
    if (!find_starts(&starts, rule, loop, key) || !starts.count) {
        free(starts.items);
        return false;
    }
    set_rows(rule, loop, key, &starts);
    const enum evidence evidence = weigh_rows_by_sum(rule, loop);
    rule->rough = evidence != FOR;
    return evidence != AGAINST;
}

/* The distance in x between the places where the lanes' steady step breaks off; 0 if it never does,
 * and 1 if there is no such step. */
static int64_t run_length(const struct loop *loop) {
    int64_t length = 0;
    EACH_ITEM (request, loop->requests) {
        const int64_t first = (int64_t)request->moment.block[0] * loop->shape.block[0] +
                              (int64_t)request->moment.warp * WARP_SIZE;
        const uint32_t pairs = request->active & request->active << 1;
        const unsigned second = pairs ? (unsigned)__builtin_ctz(pairs) : 1;
        int64_t step;
        if (!usual_step(request->address, request->active, &step))
            step = (int64_t)(request->address[second] - request->address[second - 1]);
        EACH_LANE (lane, pairs)
            if ((int64_t)(request->address[lane] - request->address[lane - 1]) != step)
                length = common_divisor(length, first + lane);
        if (length == 1)
            break;
    }
    return length;
}

/* Groups of `lanes` threads share a row. */
static bool fit_groups(struct rule *rule, const struct loop *loop, int64_t lanes, bool same_row) {
    const struct shape *shape = &loop->shape;
    const bool in_one_row = is_flat(shape) || shape->block[0] % lanes == 0;
    struct coordinates coordinates = {.key = group_number(shape, lanes)};
    struct fit fit;
    if (same_row)
        coordinates.of[coordinates.count++] = (struct coordinate){ITERATION};
    else
        coordinates.key = each_iteration(coordinates.key, loop);
    if (lanes > 1 && in_one_row && lanes != (int64_t)volume(shape->block)) {
        coordinates.of[coordinates.count++] = (struct coordinate){
            .source = shape->block[0] % lanes && lanes != WARP_SIZE ? GLOBAL_X : THREAD_X,
            .modulus = lanes};
    } else {
        for (source axis = THREAD_X; lanes > 1 && axis <= THREAD_Z; axis++)
            coordinates.of[coordinates.count++] = (struct coordinate){THREAD_Z - axis};
    }
    if (!fit_coordinates(&fit, loop, &coordinates, NULL, true) || fit.guessed || fit.rule.twist ||
        (lanes == 1 && !fit.rule.digit_count) || !take_rows(&fit.rule, loop, coordinates.key))
        return false;
    *rule = fit.rule;
    rule->rough |= fit.ambiguous;
    return true;
}

/* From the largest group to the smallest, since that leaves least to the data. */
static bool fit_any_groups(struct rule *rule, const struct loop *loop, bool same_row) {
    const struct shape *shape = &loop->shape;
    const int64_t threads = (int64_t)volume(shape->block);
    const int64_t run = run_length(loop);
    const int64_t sizes[] = {threads, shape->block[0], WARP_SIZE, run, same_row};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        bool repeats = false;
        for (size_t earlier = 0; earlier < i; earlier++)
            repeats |= sizes[earlier] == sizes[i];
        if (sizes[i] && !repeats && (sizes[i] > 1 || same_row) &&
            fit_groups(rule, loop, sizes[i], same_row))
            return true;
    }
    return false;
}

/* Whether the lanes that are active in both have all moved equally far. */
static bool moved_together(const struct sample_row *a, const struct sample_row *b) {
    const uint32_t both = a->active & b->active;
    const unsigned first = (unsigned)__builtin_ctz(both);
    EACH_LANE (lane, both)
        if (b->address[lane] - a->address[lane] != b->address[first] - a->address[first])
            return false;
    return true;
}

struct walks {
    struct starts starts;
    int64_t step, longest; /* in bytes */
    int64_t together, apart;
};

static void add_walk(struct walks *walks, const struct copy *copies, size_t count,
                     const struct sample_row *warp) {
    uint64_t start[WARP_SIZE];
    uint64_t seen[WARP_SIZE];
    uint32_t active = 0;
    const struct sample_row *previous = NULL;
    for (const struct copy *copy = copies; copy < copies + count; copy++) {
        if (copy > copies && !same_body(copy->site, copy[-1].site))
            previous = NULL;
        for (size_t i = 0; i < copy->site->sample_count; i++) {
            const struct sample_row *sample = &copy->site->samples[i];
            if (!same_warp(sample, warp))
                continue;
            if (previous && __builtin_popcount(previous->active & sample->active) > 1)
                ++*(moved_together(previous, sample) ? &walks->together : &walks->apart);
            previous = sample;
            EACH_LANE (lane, sample->active & ~active)
                start[lane] = seen[lane] = sample->address[lane];
            active |= sample->active;
            EACH_LANE (lane, sample->active) {
                walks->step =
                    common_divisor(walks->step, (int64_t)(sample->address[lane] - start[lane]));
                start[lane] = MIN(start[lane], sample->address[lane]);
                seen[lane] = MAX(seen[lane], sample->address[lane]);
            }
        }
    }
    EACH_LANE (lane, active) {
        *APPEND(walks->starts) = (int64_t)start[lane];
        walks->longest = MAX(walks->longest, (int64_t)(seen[lane] - start[lane]));
    }
}

/* Where rows differ in length, an unrolled loop's lanes run each body a different number of times,
 * so a request's lanes are at different iterations. But they still move together, and each lane's
 * lowest address is its row's start. */
static bool fit_walks(struct rule *rule, const struct loop *loop, const struct copy *copies,
                      size_t count) {
    const struct traced_site *busiest = copies->site;
    struct walks walks = {0};
    for (size_t i = 1; i < count; i++)
        if (copies[i].site->sample_count > busiest->sample_count)
            busiest = copies[i].site;
    for (size_t i = 0; i < busiest->sample_count && walks.starts.count < MAX_ROWS; i++)
        if (busiest->samples[i].iteration == 0)
            add_walk(&walks, copies, count, &busiest->samples[i]);
    if (!walks.step || walks.together <= 4 * walks.apart ||
        walks.longest / walks.step >= loop->iterations) {
        free(walks.starts.items);
        return false;
    }
    *rule = (struct rule){.digits[0] = {.source = ITERATION,
                                        .divisor = 1,
                                        .size = loop->iterations,
                                        .bytes = walks.step,
                                        .top = true},
                          .digit_count = 1};
    set_rows(rule, loop, group_number(&loop->shape, 1), &walks.starts);
    return true;
}

bool rule_fit_rows(struct rule *rule, const struct loop *loop, const struct copy *copies,
                   size_t count) {
    const struct site_totals *totals = &loop->sum.totals;
    const double all_lanes = (double)volume(loop->shape.grid) * (double)volume(loop->shape.block) *
                             (double)loop->iterations;
    const bool ragged = (double)totals->lanes < 0.9 * all_lanes;
    if (!fit_any_groups(rule, loop, true) && !(ragged && fit_walks(rule, loop, copies, count)))
        return false;
    if (ragged && rule->digit_count == 1 && rule->digits->source == ITERATION)
        set_lengths(rule, loop, rule->digits->bytes);
    else
        rule_fit_conditions(rule, loop);
    return true;
}

bool rule_fit_lanes(struct rule *rule, const struct loop *loop) {
    if (loop->iterations == 1 || !fit_any_groups(rule, loop, false))
        return false;
    rule_fit_conditions(rule, loop);
    return true;
}

/* What most requests' lanes are multiples of apart. Some hold two columns, and show less. */
static int64_t usual_row_bytes(const struct loop *loop) {
    int64_t *divisors = allocate(loop->requests.count, sizeof *divisors);
    for (size_t i = 0; i < loop->requests.count; i++) {
        const struct request *request = &loop->requests.items[i];
        const uint64_t first = request->address[__builtin_ctz(request->active)];
        EACH_LANE (lane, request->active)
            divisors[i] = common_divisor(divisors[i], (int64_t)(request->address[lane] - first));
    }
    const int64_t median = median_of(divisors, loop->requests.count);
    free(divisors);
    return median;
}

/* The launch's totals are not those of its columns. */
static enum evidence no_totals(struct fit *fit, const struct loop *loop) {
    (void)fit;
    (void)loop;
    return NO_EVIDENCE;
}

static bool overlap(const struct digit *a, const struct digit *b) {
    return a->source == b->source && a->divisor < b->divisor * b->size &&
           b->divisor < a->divisor * a->size;
}

/* The index of a load that runs whenever this access does, and ignores the column. */
static expression find_row_index(const struct rule *columns, const struct loop *loop,
                                 const struct rule *const *index, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct rule *load = index[i];
        bool apart =
            load->pattern.iterations == loop->iterations && finest_digit(load, digit_is_in_lanes);
        for (size_t own = 0; own < columns->digit_count; own++)
            for (size_t other = 0; other < load->digit_count; other++)
                apart &= !overlap(&columns->digits[own], &load->digits[other]);
        if (apart)
            return divided_exactly(offset_by(load->pattern.address, -load->origin),
                                   load->pattern.site.width);
    }
    return NULL;
}

bool rule_fit_columns(struct rule *rule, const struct loop *loop, const struct rule *const *index,
                      size_t index_count) {
    const int64_t row_bytes = loop->requests.count ? usual_row_bytes(loop) : 0;
    if (row_bytes <= loop->sum.site->width)
        return false;
    const struct request *first = loop->requests.items;
    EACH_ITEM (request, loop->requests)
        if (!request->moment.iteration && !request->moment.warp && !request->moment.block[0])
            first = request;
    const int64_t start = (int64_t)first->address[__builtin_ctz(first->active)] % row_bytes;
    uint64_t(*columns)[WARP_SIZE] = allocate(loop->requests.count, sizeof *columns);
    struct loop within_rows = *loop;
    within_rows.sum.has_address_sum = false;
    within_rows.requests.items = allocate(loop->requests.count, sizeof *loop->requests.items);
    for (size_t i = 0; i < loop->requests.count; i++) {
        within_rows.requests.items[i] = loop->requests.items[i];
        within_rows.requests.items[i].address = columns[i];
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            columns[i][lane] =
                (loop->requests.items[i].address[lane] + (uint64_t)(row_bytes - start)) %
                (uint64_t)row_bytes;
    }
    struct rule found = {0};
    fit_any_coordinates(&found, &within_rows, NULL, no_totals);
    free(within_rows.requests.items);
    free(columns);
    if (!found.digit_count)
        return false;
    const expression key = find_row_index(&found, loop, index, index_count);
    if (!(key && take_rows(&found, loop, key)) &&
        !take_rows(&found, loop, each_iteration(group_number(&loop->shape, 1), loop)))
        return false;
    rule_fit_conditions(&found, loop);
    *rule = found;
    return true;
}
