/* The parts of an address in which two variables act together: XOR, and strides that double. */
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/rules/fit.h"

#define MAX_BITS 96

/* The value of THREAD_X to ITERATION. */
struct place {
    int64_t of[ITERATION + 1];
};

#define NO_ADDRESS INT64_MIN

/* Of the thread at `place`, and of those after it in its warp. Returns how many those are. */
static unsigned addresses_from(const struct loop *loop, const struct place *place,
                               int64_t address[WARP_SIZE]) {
    const int64_t *at = place->of;
    const uint32_t *size = loop->shape.block;
    const int64_t thread = at[THREAD_X] + size[0] * (at[THREAD_Y] + size[1] * at[THREAD_Z]);
    const unsigned first = (unsigned)(thread % WARP_SIZE);
    if (at[THREAD_X] >= size[0] || at[THREAD_Y] >= size[1])
        return 0;
    EACH_ITEM (request, loop->requests) {
        const struct moment *moment = &request->moment;
        if (moment->iteration != at[ITERATION] || moment->warp != thread / WARP_SIZE ||
            moment->block[0] != at[BLOCK_X] || moment->block[1] != at[BLOCK_Y] ||
            moment->block[2] != at[BLOCK_Z])
            continue;
        for (unsigned lane = first; lane < WARP_SIZE; lane++)
            address[lane - first] =
                request->active >> lane & 1 ? (int64_t)request->address[lane] : NO_ADDRESS;
        return WARP_SIZE - first;
    }
    return 0;
}

static bool address_at(const struct loop *loop, const struct place *place, int64_t *address) {
    int64_t addresses[WARP_SIZE];
    *address = addresses_from(loop, place, addresses) ? addresses[0] : NO_ADDRESS;
    return *address != NO_ADDRESS;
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

/* Whether setting the bit, in the thread that is `lane` after `start`, leads to another thread. */
static bool can_set(const struct loop *loop, const struct place *start, unsigned lane,
                    struct bit bit) {
    const uint32_t *size = loop->shape.block;
    const int64_t x = start->of[THREAD_X] + lane;
    const int64_t own[] = {x % size[0], start->of[THREAD_Y] + x / size[0]};
    if (bit.variable > THREAD_Y)
        return true;
    return !(own[bit.variable] >> bit.number & 1) &&
           own[bit.variable] + (INT64_C(1) << bit.number) < size[bit.variable];
}

/* What setting both bits adds beyond what each does alone. Stairs add something too, but only for
 * some lanes, and to either side: so this is the median over a warp. 0 if few lanes agree on it. */
static int64_t interaction(const struct loop *loop, struct bit a, struct bit b) {
    const struct place neither = start_for(loop, b);
    const struct place places[] = {with_bit(with_bit(neither, a), b), with_bit(neither, a),
                                   with_bit(neither, b), neither};
    int64_t address[COUNT_OF(places)][WARP_SIZE];
    int64_t added[WARP_SIZE];
    unsigned lanes = WARP_SIZE;
    size_t count = 0;
    size_t agreeing = 0;
    for (size_t i = 0; i < COUNT_OF(places) && lanes; i++) {
        const unsigned found = addresses_from(loop, &places[i], address[i]);
        lanes = MIN(lanes, found);
    }
    for (unsigned lane = 0; lane < lanes; lane++) {
        bool known = can_set(loop, &neither, lane, a) && can_set(loop, &neither, lane, b);
        for (size_t i = 0; i < COUNT_OF(places); i++)
            known &= address[i][lane] != NO_ADDRESS;
        if (known)
            added[count++] =
                (address[0][lane] - address[1][lane]) - (address[2][lane] - address[3][lane]);
    }
    const int64_t median = count ? median_of(added, count) : 0;
    for (size_t i = 0; i < count; i++)
        agreeing += added[i] == median;
    return 4 * agreeing > count ? median : 0;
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

/* Two rounds of the first warp that have two neighbouring lanes in common. Gives the first lane. */
static bool find_two_rounds(const struct loop *loop, const struct request *rounds[2],
                            unsigned *lane) {
    rounds[0] = NULL;
    EACH_ITEM (request, loop->requests) {
        const uint32_t both = request->active & (rounds[0] ? rounds[0]->active : ALL_LANES);
        if (!request->in_first_warp || !(both & both >> 1))
            continue;
        *lane = (unsigned)__builtin_ctz(both & both >> 1);
        if (rounds[0]) {
            rounds[1] = request;
            return request->moment.iteration != rounds[0]->moment.iteration;
        }
        rounds[0] = request;
    }
    return false;
}

/* (lane_bytes * t + start_bytes) * power, where the power doubles or halves each round. Two rounds
 * of two threads give both numbers. NULL if they are not whole. */
static expression find_doubling(const struct loop *loop, bool halves) {
    const int64_t last = loop->iterations - 1;
    const struct request *rounds[2];
    unsigned lane;
    int64_t starts[2];
    int64_t steps[2];
    int64_t powers[2];
    if (!find_two_rounds(loop, rounds, &lane))
        return NULL;
    for (size_t i = 0; i < 2; i++) {
        const int64_t round = rounds[i]->moment.iteration;
        steps[i] = (int64_t)(rounds[i]->address[lane + 1] - rounds[i]->address[lane]);
        starts[i] = (int64_t)rounds[i]->address[lane] - steps[i] * lane;
        powers[i] = INT64_C(1) << (halves ? last - round : round);
    }
    if ((steps[1] - steps[0]) % (powers[1] - powers[0]) ||
        (starts[1] - starts[0]) % (powers[1] - powers[0]))
        return NULL;
    const int64_t lane_bytes = (steps[1] - steps[0]) / (powers[1] - powers[0]);
    const int64_t start_bytes = (starts[1] - starts[0]) / (powers[1] - powers[0]);
    const int64_t sign = lane_bytes < 0 || (!lane_bytes && start_bytes < 0) ? -1 : 1;
    const int64_t bytes = sign * common_divisor(lane_bytes, start_bytes);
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
