#include "tools/analysis/rules/bounds.h"

#include "tools/util.h"

__extension__ typedef __int128 wide;

static const struct range anything = {-BOUNDLESS, BOUNDLESS};

int64_t median_of(int64_t *values, size_t count) {
    qsort(values, count, sizeof *values, by_number);
    return values[count / 2];
}

void region_narrow(struct region *region, enum variable which, struct range range) {
    region->of[which] = range;
    if (which == BLOCK_X || which == BLOCK_Y) {
        int64_t threads = region->block[which - BLOCK_X];
        region->of[GLOBAL_X + which - BLOCK_X] =
            (struct range){range.low * threads, (range.high + 1) * threads - 1};
    }
}

struct region whole_launch(const struct shape *shape, int64_t iterations) {
    struct region region = {.of[ITERATION] = {0, iterations - 1}};
    for (unsigned axis = 0; axis < 3; axis++) {
        region.block[axis] = shape->block[axis];
        region.of[THREAD_X + axis] = (struct range){0, (int64_t)shape->block[axis] - 1};
        region_narrow(&region, BLOCK_X + axis, (struct range){0, (int64_t)shape->grid[axis] - 1});
    }
    return region;
}

static struct range range_between(wide low, wide high) {
    if (low <= -BOUNDLESS || high >= BOUNDLESS)
        return anything;
    return (struct range){(int64_t)low, (int64_t)high};
}

static wide at_corner(enum operation operation, wide a, int64_t b) {
    switch (operation) {
    case ADD:
        return a + b;
    case MULTIPLY:
        return a * b;
    case DIVIDE:
        return a / b;
    case SHIFT_LEFT:
        return a * ((wide)1 << b);
    default:
        return a >> b;
    }
}

/* For the operations that rise or fall steadily with each operand. */
static struct range range_from_corners(enum operation operation, struct range a, struct range b) {
    const wide corners[] = {at_corner(operation, a.low, b.low), at_corner(operation, a.low, b.high),
                            at_corner(operation, a.high, b.low),
                            at_corner(operation, a.high, b.high)};
    return range_between(MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3])),
                         MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3])));
}

static int64_t power_of_two_above(int64_t value) {
    return value > 0 ? INT64_C(2) << (63 - __builtin_clzll((uint64_t)value)) : 1;
}

static struct range range_of_bits(enum operation operation, struct range a, struct range b) {
    int64_t above = power_of_two_above(MAX(MAX(a.high, -a.low), MAX(b.high, -b.low)));
    if (operation == BIT_AND && (a.low >= 0 || b.low >= 0))
        return (struct range){
            0, MIN(a.low >= 0 ? a.high : BOUNDLESS, b.low >= 0 ? b.high : BOUNDLESS)};
    return range_between(a.low < 0 || b.low < 0 ? -above : 0, above - 1);
}

static struct range range_of_remainder(struct range a, struct range b) {
    int64_t most = MAX(llabs(b.low), llabs(b.high)) - 1;
    if (a.low >= 0 && b.low == b.high && b.low > 0 && a.low / b.low == a.high / b.low)
        return (struct range){a.low % b.low, a.high % b.low};
    return (struct range){MAX(MIN(a.low, 0), -most), MIN(MAX(a.high, 0), most)};
}

struct range range_of(expression value, const struct region *region) {
    if (value->operation == CONSTANT)
        return range_between(value->value, value->value);
    if (value->operation == VARIABLE)
        return region->of[value->value];
    if (value->operation == LOADED)
        return range_between(value->loaded->least, value->loaded->most);
    struct range a = range_of(value->left, region);
    struct range b = range_of(value->right, region);
    bool divisor_may_be_zero = b.low <= 0 && b.high >= 0;
    switch (value->operation) {
    case MODULO:
        return divisor_may_be_zero ? anything : range_of_remainder(a, b);
    case BIT_XOR:
    case BIT_AND:
    case BIT_OR:
        return range_of_bits(value->operation, a, b);
    case DIVIDE:
        if (divisor_may_be_zero)
            return anything;
        break;
    case SHIFT_LEFT:
    case SHIFT_RIGHT:
        if (b.low < 0 || b.high > 62)
            return anything;
        break;
    default:
        break;
    }
    if (a.high == BOUNDLESS || b.high == BOUNDLESS)
        return anything;
    return range_from_corners(value->operation, a, b);
}

static expression reduced_division(enum operation operation, expression value, int64_t divisor,
                                   const struct region *region) {
    expression quotient;
    expression rest;
    split_multiples(simplified(value), divisor, &quotient, &rest);
    const struct range range = range_of(rest, region);
    if (range.low < 0 || range_of(quotient, region).low < 0)
        return operate(operation, value, constant(divisor));
    if (operation == MODULO)
        return range.high < divisor ? rest : modulo(rest, divisor);
    return range.high < divisor ? quotient : plus(quotient, over(rest, divisor));
}

expression reduced(expression value, const struct region *region) {
    if (!value->right)
        return value;
    const expression left = reduced(value->left, region);
    const expression right = reduced(value->right, region);
    const bool divides = value->operation == DIVIDE || value->operation == MODULO;
    if (divides && right->operation == CONSTANT && right->value > 0)
        return reduced_division(value->operation, left, right->value, region);
    return left == value->left && right == value->right ? value
                                                        : operate(value->operation, left, right);
}

/* The same period taken `count` times, unless that is as long as the region. */
static struct period repeated(struct period period, int64_t count, int64_t most_steps) {
    wide drift = (wide)period.drift * count;
    if ((wide)period.steps * count >= most_steps || drift >= BOUNDLESS || drift <= -BOUNDLESS)
        return (struct period){most_steps, 0};
    return (struct period){period.steps * count, (int64_t)drift};
}

struct period period_shared(struct period first, struct period second, int64_t most_steps) {
    return repeated(first, second.steps / common_divisor(first.steps, second.steps), most_steps);
}

static struct period until_multiple(struct period period, int64_t of, int64_t most_steps) {
    return repeated(period, of / common_divisor(period.drift, of), most_steps);
}

static struct period period_of_variable(enum variable which, const struct region *region,
                                        enum variable along) {
    if (which >= GLOBAL_X && which - GLOBAL_X == along - BLOCK_X)
        return (struct period){1, region->block[which - GLOBAL_X]};
    return (struct period){1, which == along};
}

/* Of an operation whose left operand drifts, while its right one only repeats. */
static struct period period_with_drift(enum operation operation, expression left, expression right,
                                       struct period period, const struct region *region,
                                       int64_t most) {
    const struct period none = {most, 0};
    struct range b = range_of(right, region);
    if (operation == BIT_XOR || operation == BIT_OR || operation == BIT_AND) {
        if (b.low < 0)
            return none;
        period = until_multiple(period, power_of_two_above(b.high), most);
        return (struct period){period.steps, operation == BIT_AND ? 0 : period.drift};
    }
    bool shifts = operation == SHIFT_LEFT || operation == SHIFT_RIGHT;
    if (b.low != b.high || (shifts && (b.low < 0 || b.low > 60)))
        return none;
    int64_t number = shifts ? INT64_C(1) << b.low : b.low;
    if (operation == MULTIPLY || operation == SHIFT_LEFT) {
        wide drift = (wide)period.drift * number;
        return range_between(drift, drift).high == BOUNDLESS
                   ? none
                   : (struct period){period.steps, (int64_t)drift};
    }
    if (number <= 0 || (!shifts && range_of(left, region).low < 0))
        return none; /* C rounds towards zero, so nothing repeats across it */
    period = until_multiple(period, number, most);
    return (struct period){period.steps, operation == MODULO ? 0 : period.drift / number};
}

struct period period_of(expression value, const struct region *region, enum variable along) {
    const int64_t most = range_size(region->of[along]);
    const struct period none = {most, 0};
    if (value->operation == CONSTANT || most == 1)
        return (struct period){1, 0};
    if (value->operation == VARIABLE)
        return period_of_variable((enum variable)value->value, region, along);
    struct period a = period_of(value->left, region, along);
    if (value->operation == LOADED) {
        if (range_of(value->left, region).low < 0)
            return none;
        return (struct period){until_multiple(a, value->loaded->count, most).steps, 0};
    }
    struct period b = period_of(value->right, region, along);
    struct period left = period_shared(a, b, most);
    struct period right = period_shared(b, a, most);
    if (left.steps == most || right.steps == most)
        return none;
    if (value->operation == ADD || (!left.drift && !right.drift))
        return (struct period){left.steps, left.drift + right.drift};
    if (!right.drift)
        return period_with_drift(value->operation, value->left, value->right, left, region, most);
    if (!left.drift && (value->operation == BIT_XOR || value->operation == MULTIPLY))
        return period_with_drift(value->operation, value->right, value->left, right, region, most);
    return none;
}
