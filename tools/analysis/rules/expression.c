#include "tools/analysis/rules/expression.h"

#include <stdlib.h>

#include "tools/util.h"

int64_t common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return llabs(a);
}

int64_t apply_operation(enum operation operation, int64_t a, int64_t b) {
    bool divisible = b && (b != -1 || a != INT64_MIN);
    switch (operation) {
    case ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case MULTIPLY:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case DIVIDE:
        return divisible ? a / b : 0;
    case MODULO:
        return divisible ? a % b : 0;
    case BIT_XOR:
        return a ^ b;
    case BIT_AND:
        return a & b;
    case BIT_OR:
        return a | b;
    case SHIFT_LEFT:
        return (uint64_t)b < 64 ? (int64_t)((uint64_t)a << b) : 0;
    case SHIFT_RIGHT:
        return (uint64_t)b < 64 ? a >> b : 0;
    default:
        return 0;
    }
}

static expression new_node(struct node node) {
    struct node *copy = allocate(1, sizeof *copy);
    *copy = node;
    return copy;
}

expression constant(int64_t value) {
    return new_node((struct node){.operation = CONSTANT, .value = value});
}

expression variable(enum variable which) {
    return new_node((struct node){.operation = VARIABLE, .value = which});
}

expression loaded(expression key, const int64_t *values, size_t count) {
    struct loaded_values *seen = allocate(1, sizeof *seen);
    *seen = (struct loaded_values){
        .values = values, .count = (int64_t)count, .least = values[0], .most = values[0]};
    for (size_t i = 1; i < count; i++) {
        seen->least = MIN(seen->least, values[i]);
        seen->most = MAX(seen->most, values[i]);
    }
    return new_node((struct node){.operation = LOADED, .left = key, .loaded = seen});
}

static bool is_constant(expression value, int64_t number) {
    return value->operation == CONSTANT && value->value == number;
}

expression operate(enum operation operation, expression left, expression right) {
    bool scales = operation == MULTIPLY || operation == DIVIDE;
    bool commutes = operation == ADD || operation == MULTIPLY || operation == BIT_AND ||
                    operation == BIT_OR || operation == BIT_XOR;
    if (left->operation == CONSTANT && right->operation == CONSTANT)
        return constant(apply_operation(operation, left->value, right->value));
    if (left->operation == CONSTANT && commutes)
        return operate(operation, right, left);
    if (is_constant(right, 0) && (scales || operation == MODULO || operation == BIT_AND))
        return right;
    if (is_constant(right, 0) || (scales && is_constant(right, 1)))
        return left;
    if (operation == MODULO && is_constant(right, 1))
        return constant(0);
    return new_node((struct node){.operation = operation, .left = left, .right = right});
}

expression plus(expression left, expression right) {
    return operate(ADD, left, right);
}

expression minus(expression left, expression right) {
    return plus(left, times(right, -1));
}

expression offset_by(expression value, int64_t amount) {
    return plus(value, constant(amount));
}

expression times(expression value, int64_t factor) {
    return operate(MULTIPLY, value, constant(factor));
}

expression over(expression value, int64_t divisor) {
    return operate(DIVIDE, value, constant(divisor));
}

expression modulo(expression value, int64_t divisor) {
    return operate(MODULO, value, constant(divisor));
}

static expression number_within(enum variable x, const uint32_t size[3]) {
    expression number = variable(x);
    if (size[1] > 1)
        number = plus(number, times(variable(x + 1), size[0]));
    if (size[2] > 1)
        number = plus(number, times(variable(x + 2), (int64_t)size[0] * size[1]));
    return number;
}

expression thread_number(const struct shape *shape) {
    return number_within(THREAD_X, shape->block);
}

expression block_number(const struct shape *shape) {
    return number_within(BLOCK_X, shape->grid);
}

static expression with_key(expression value, expression key) {
    return new_node((struct node){.operation = LOADED, .left = key, .loaded = value->loaded});
}

expression substitute(expression value, const expression replacements[VARIABLE_COUNT]) {
    if (value->operation == VARIABLE && replacements[value->value])
        return replacements[value->value];
    if (!value->left)
        return value;
    expression left = substitute(value->left, replacements);
    if (value->operation == LOADED)
        return with_key(value, left);
    return operate(value->operation, left, substitute(value->right, replacements));
}

struct part {
    int64_t factor;
    expression value;
};

struct sum {
    int64_t constant, factors[VARIABLE_COUNT];
    LIST(struct part) others;
};

static void accumulate(int64_t *total, int64_t factor, int64_t value) {
    *total = apply_operation(ADD, *total, apply_operation(MULTIPLY, factor, value));
}

static void add_to_sum(struct sum *sum, expression value, int64_t factor) {
    if (value->operation == CONSTANT) {
        accumulate(&sum->constant, factor, value->value);
    } else if (value->operation == VARIABLE) {
        accumulate(&sum->factors[value->value], factor, 1);
    } else if (value->operation == ADD) {
        add_to_sum(sum, value->left, factor);
        add_to_sum(sum, value->right, factor);
    } else if (value->operation == MULTIPLY && value->right->operation == CONSTANT) {
        add_to_sum(sum, value->left, apply_operation(MULTIPLY, factor, value->right->value));
    } else if (value->operation == LOADED) {
        *APPEND(sum->others) = (struct part){factor, with_key(value, simplified(value->left))};
    } else {
        *APPEND(sum->others) = (struct part){
            factor, operate(value->operation, simplified(value->left), simplified(value->right))};
    }
}

expression divided_exactly(expression value, int64_t divisor) {
    struct sum sum = {0};
    add_to_sum(&sum, value, 1);
    bool exact = sum.constant % divisor == 0;
    expression result = constant(0);
    for (enum variable which = 0; which < VARIABLE_COUNT; which++) {
        exact &= sum.factors[which] % divisor == 0;
        if (sum.factors[which])
            result = plus(result, times(variable(which), sum.factors[which] / divisor));
    }
    EACH_ITEM (part, sum.others) {
        exact &= part->factor % divisor == 0;
        result = plus(result, times(part->value, part->factor / divisor));
    }
    free(sum.others.items);
    return exact ? offset_by(result, sum.constant / divisor) : NULL;
}

expression simplified(expression value) {
    return divided_exactly(value, 1);
}

void split_multiples(expression value, int64_t divisor, expression *quotient, expression *rest) {
    if (value->operation == ADD) {
        expression quotients[2];
        expression rests[2];
        split_multiples(value->left, divisor, &quotients[0], &rests[0]);
        split_multiples(value->right, divisor, &quotients[1], &rests[1]);
        *quotient = plus(quotients[0], quotients[1]);
        *rest = plus(rests[0], rests[1]);
    } else if (value->operation == CONSTANT) {
        *quotient = constant(value->value / divisor);
        *rest = constant(value->value % divisor);
    } else {
        const expression whole = divided_exactly(value, divisor);
        *quotient = whole ? whole : constant(0);
        *rest = whole ? constant(0) : value;
    }
}

bool uses_variable(expression value, enum variable which) {
    if (!value)
        return false;
    if (value->operation == VARIABLE)
        return value->value == which;
    return uses_variable(value->left, which) || uses_variable(value->right, which);
}

bool uses_operation(expression value, enum operation operation) {
    return value && (value->operation == operation || uses_operation(value->left, operation) ||
                     uses_operation(value->right, operation));
}
