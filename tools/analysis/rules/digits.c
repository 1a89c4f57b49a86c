#include <stdlib.h>

#include "tools/analysis/rules/fit.h"

static int64_t grid_width(const struct shape *shape) {
    return (int64_t)shape->grid[0] * shape->block[0];
}

expression source_value(source which, const struct shape *shape, int64_t iterations) {
    const int64_t threads = (int64_t)volume(shape->block);
    switch (which) {
    case THREAD_NUMBER:
        return thread_number(shape);
    case GRID_STRIDE:
        return plus(variable(GLOBAL_X), times(variable(ITERATION), grid_width(shape)));
    case BLOCK_STRIDE:
        return plus(thread_number(shape), times(variable(ITERATION), threads));
    case BLOCK_CHUNK:
        return plus(source_value(BLOCK_STRIDE, shape, iterations),
                    times(variable(BLOCK_X), threads * iterations));
    default:
        return variable((enum variable)which);
    }
}

int64_t source_size(source which, const struct shape *shape, int64_t iterations) {
    const int64_t threads = (int64_t)volume(shape->block);
    switch (which) {
    case THREAD_NUMBER:
        return threads;
    case GRID_STRIDE:
        return grid_width(shape) * iterations;
    case BLOCK_STRIDE:
        return threads * iterations;
    case BLOCK_CHUNK:
        return threads * iterations * shape->grid[0];
    default:
        return range_size(whole_launch(shape, iterations).of[which]);
    }
}

const struct digit *finest_digit(const struct rule *rule,
                                 bool (*wanted)(const struct rule *, const struct digit *)) {
    const struct digit *finest = NULL;
    for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
         digit++)
        if (wanted(rule, digit) && (!finest || llabs(digit->bytes) < llabs(finest->bytes)))
            finest = digit;
    return finest;
}

bool digit_is_in_lanes(const struct rule *rule, const struct digit *digit) {
    const uint32_t *block = rule->pattern.shape.block;
    switch (digit->source) {
    case THREAD_X:
    case GLOBAL_X:
        return digit->divisor < MIN(block[0], WARP_SIZE);
    case THREAD_Y:
    case GLOBAL_Y:
        return digit->divisor < block[1] && digit->divisor * block[0] < WARP_SIZE;
    case THREAD_Z:
        return digit->divisor * block[0] * block[1] < WARP_SIZE;
    default:
        return digit->source >= THREAD_NUMBER && digit->divisor < WARP_SIZE;
    }
}

bool digit_is_in_loop(const struct rule *rule, const struct digit *digit) {
    (void)rule;
    return digit->source == ITERATION;
}

bool digit_is_beyond_lanes(const struct rule *rule, const struct digit *digit) {
    return !digit_is_in_lanes(rule, digit);
}

static expression digit_value(const struct digit *digit, const struct shape *shape,
                              int64_t iterations) {
    expression value = source_value(digit->source, shape, iterations);
    value = over(offset_by(value, digit->shift), digit->divisor);
    return times(digit->top ? value : modulo(value, digit->size), digit->bytes);
}

expression lanes_part(const struct rule *rule) {
    const struct pattern *pattern = &rule->pattern;
    struct lanes lanes;
    int64_t keys[WARP_SIZE];
    expression part = constant(0);
    lanes_at(&lanes, &pattern->shape, &(struct moment){0});
    evaluate(rule->row->left, &lanes, keys);
    for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
         digit++)
        if (digit_is_in_lanes(rule, digit))
            part = plus(part, digit_value(digit, &pattern->shape, pattern->iterations));
    return keys[0] == keys[WARP_SIZE - 1] && rule->row->left->operation != MODULO ? part : NULL;
}

void rule_assemble(struct rule *rule, const struct loop *loop) {
    expression address = constant(rule->origin);
    if (rule->row)
        address = plus(times(rule->row, rule->row_bytes), address);
    for (size_t i = 0; i < rule->digit_count; i++)
        address = plus(address, digit_value(&rule->digits[i], &loop->shape, loop->iterations));
    rule->pattern =
        (struct pattern){.site = *loop->sum.site,
                         .shape = loop->shape,
                         .iterations = loop->iterations,
                         .address = simplified(rule->twist ? plus(address, rule->twist) : address)};
}
