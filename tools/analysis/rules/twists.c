/* The parts of an address in which two variables act together: XOR, and strides that double. */
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/rules/fit.h"

#define MAX_BITS 96
#define MAX_ROUNDS 32

/* The value of THREAD_X to ITERATION. */
struct place {
    int64_t of[ITERATION + 1];
};

static bool address_at(const struct loop *loop, const struct place *place, int64_t *address) {
    const int64_t *at = place->of;
    const uint32_t *size = loop->shape.block;
    const int64_t thread = at[THREAD_X] + size[0] * (at[THREAD_Y] + size[1] * at[THREAD_Z]);
    if (at[THREAD_X] >= size[0] || at[THREAD_Y] >= size[1])
        return false;
    EACH_ITEM (request, loop->requests) {
        const struct moment *moment = &request->moment;
        if (moment->iteration == at[ITERATION] && moment->warp == thread / WARP_SIZE &&
            moment->block[0] == at[BLOCK_X] && moment->block[1] == at[BLOCK_Y] &&
            moment->block[2] == at[BLOCK_Z]) {
            *address = (int64_t)request->address[thread % WARP_SIZE];
            return request->active >> thread % WARP_SIZE & 1;
        }
    }
    return false;
}

struct bit {
    enum variable variable;
    unsigned number;
};

static struct place with_bit(struct place place, struct bit bit) {
    place.of[bit.variable] += INT64_C(1) << bit.number;
    return place;
}

/* A thread in a warp that is sampled where `bit` is set. */
static struct place start_for(const struct loop *loop, struct bit bit) {
    struct place start = {0};
    const struct place set = with_bit(start, bit);
    if (bit.variable < BLOCK_X || bit.variable > BLOCK_Z)
        return start;
    EACH_ITEM (request, loop->requests) {
        const uint32_t *block = request->moment.block;
        uint32_t thread[3];
        if (block[0] != set.of[BLOCK_X] || block[1] != set.of[BLOCK_Y] ||
            block[2] != set.of[BLOCK_Z])
            continue;
        thread_of_lane(loop->shape.block, request->moment.warp, 0, thread);
        return (struct place){{thread[0], thread[1], thread[2]}};
    }
    return start;
}

/* What setting both bits adds beyond what each does alone. 0 where samples are missing. */
static int64_t interaction(const struct loop *loop, struct bit a, struct bit b) {
    const struct place neither = start_for(loop, b);
    const struct place places[] = {with_bit(with_bit(neither, a), b), with_bit(neither, a),
                                   with_bit(neither, b), neither};
    int64_t address[COUNT_OF(places)];
    if (neither.of[a.variable] >> a.number & 1)
        return 0;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (!address_at(loop, &places[i], &address[i]))
            return 0;
    return (address[0] - address[1]) - (address[2] - address[3]);
}

/* With blocks of a power of two, blockIdx.x carries on from threadIdx.x, so it follows it here. */
static size_t list_bits(const struct loop *loop, struct bit bits[MAX_BITS]) {
    static const enum variable order[] = {THREAD_X, BLOCK_X, THREAD_Y, BLOCK_Y, ITERATION};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        int64_t size = source_size(order[i], &loop->shape, loop->iterations);
        for (unsigned number = 0; number < 16 && INT64_C(1) << number < size; number++)
            bits[count++] = (struct bit){order[i], number};
    }
    return count;
}

static bool follows(const struct loop *loop, struct bit first, struct bit next) {
    return next.variable == first.variable ||
           (next.variable == BLOCK_X && loop->shape.block[0] == 2U << first.number);
}

static expression field_of(const struct loop *loop, const struct bit *bits, size_t length) {
    const enum variable which =
        bits->variable == bits[length - 1].variable ? bits->variable : GLOBAL_X;
    const expression shifted = over(variable(which), INT64_C(1) << bits->number);
    if (source_size(which, &loop->shape, loop->iterations) <= INT64_C(1) << (bits->number + length))
        return shifted;
    return modulo(shifted, INT64_C(1) << length);
}

/* x ^ y is x + y - 2 * (x & y). So in bytes * (x ^ y), bit n of x and bit n of y interact by
 * -2 * bytes * 2^n, and a run of such pairs shows both fields. Returns the run's length. */
static size_t xor_length(const struct loop *loop, const struct bit *bits, size_t count, size_t a,
                         size_t b, int64_t first) {
    size_t length = 1;
    while (a + length < b && b + length < count &&
           follows(loop, bits[a + length - 1], bits[a + length]) &&
           follows(loop, bits[b + length - 1], bits[b + length]) &&
           interaction(loop, bits[a + length], bits[b + length]) == first * (INT64_C(1) << length))
        length++;
    return length;
}

/* Keeps the longest runs, longest first. Divisors that are no powers of two make short ones too. */
static size_t find_xors(const struct loop *loop, expression *twists, size_t room) {
    struct bit bits[MAX_BITS];
    size_t lengths[MAX_TWISTS];
    size_t found = 0;
    const size_t count = list_bits(loop, bits);
    for (size_t a = 0; a < count; a++) {
        for (size_t b = 0; b < count && bits[a].variable <= THREAD_Y; b++) {
            int64_t first =
                b > a || bits[b].variable == BLOCK_X ? interaction(loop, bits[a], bits[b]) : 0;
            if (!first || first % (2 * (int64_t)loop->sum.site->width))
                continue;
            size_t length = xor_length(loop, bits, count, MIN(a, b), MAX(a, b), first);
            size_t at = found;
            while (at && lengths[at - 1] < length)
                at--;
            if (at == room)
                continue;
            found = MIN(found + 1, room);
            memmove(twists + at + 1, twists + at, (found - at - 1) * sizeof(expression));
            memmove(lengths + at + 1, lengths + at, (found - at - 1) * sizeof *lengths);
            lengths[at] = length;
            twists[at] = times(operate(BIT_XOR, field_of(loop, bits + a, length),
                                       field_of(loop, bits + b, length)),
                               -first / 2);
        }
    }
    return found;
}

/* (lane_bytes * t + start_bytes) * power, where the power doubles or halves each round. Two rounds
 * of the first two threads give both numbers. NULL if they are not whole. */
static expression find_doubling(const struct loop *loop, bool halves) {
    const int64_t last = loop->iterations - 1;
    int64_t starts[2];
    int64_t steps[2];
    int64_t powers[2];
    size_t seen = 0;
    for (int64_t round = 0; round <= last && seen < 2; round++) {
        const struct place first = {.of[ITERATION] = round};
        const struct place second = {.of[ITERATION] = round, .of[THREAD_X] = 1};
        if (!address_at(loop, &first, &starts[seen]) || !address_at(loop, &second, &steps[seen]))
            continue;
        steps[seen] -= starts[seen];
        powers[seen++] = INT64_C(1) << (halves ? last - round : round);
    }
    if (seen < 2 || (steps[1] - steps[0]) % (powers[1] - powers[0]) ||
        (starts[1] - starts[0]) % (powers[1] - powers[0]))
        return NULL;
    const int64_t lane_bytes = (steps[1] - steps[0]) / (powers[1] - powers[0]);
    const int64_t start_bytes = (starts[1] - starts[0]) / (powers[1] - powers[0]);
    const int64_t bytes = common_divisor(lane_bytes, start_bytes);
    if (!bytes)
        return NULL;
    const bool own_block = loop->sum.site->space != SPACE_GLOBAL || loop->shape.grid[0] == 1;
    const struct place next_block =
        with_bit(start_for(loop, (struct bit){BLOCK_X}), (struct bit){BLOCK_X});
    struct place later = next_block;
    int64_t address[2];
    later.of[ITERATION] = 1;
    const bool global = !own_block && address_at(loop, &next_block, &address[0]) &&
                        address_at(loop, &later, &address[1]) &&
                        llabs(address[1] - address[0]) >= llabs(lane_bytes) * loop->shape.block[0];
    const expression count = offset_by(
        times(variable(global ? GLOBAL_X : THREAD_X), lane_bytes / bytes), start_bytes / bytes);
    const expression round = variable(ITERATION);
    if (halves)
        return times(
            operate(MULTIPLY, operate(SHIFT_RIGHT, constant(INT64_C(1) << last), round), count),
            bytes);
    return times(operate(SHIFT_LEFT, count, round), bytes);
}

size_t find_twists(const struct loop *loop, expression twists[MAX_TWISTS]) {
    size_t count = 0;
    for (int halves = 0; halves < 2 && loop->iterations > 2 && loop->iterations <= MAX_ROUNDS;
         halves++)
        if ((twists[count] = find_doubling(loop, halves)))
            count++;
    return count + find_xors(loop, twists + count, MAX_TWISTS - count);
}
