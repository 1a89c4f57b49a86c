/* Integer expressions over a thread's place in its launch. They never change once made. */
#ifndef SECTORLENS_EXPRESSION_H
#define SECTORLENS_EXPRESSION_H

#include "schema/rows.h"

/* GLOBAL_X is blockIdx.x * blockDim.x + threadIdx.x, and GLOBAL_Y the same along y. */
enum variable {
    THREAD_X,
    THREAD_Y,
    THREAD_Z,
    BLOCK_X,
    BLOCK_Y,
    BLOCK_Z,
    ITERATION,
    GLOBAL_X,
    GLOBAL_Y,
    VARIABLE_COUNT
};

/* As in C. An operation that C leaves undefined gives 0. */
enum operation {
    CONSTANT,
    VARIABLE,
    LOADED, /* a value that follows no rule, and is the same wherever its operand is */
    ADD,
    MULTIPLY,
    DIVIDE,
    MODULO,
    BIT_XOR,
    BIT_AND,
    BIT_OR,
    SHIFT_LEFT,
    SHIFT_RIGHT,
};

/* Values that were seen, in their order. They repeat, and so stand in for those that were not. */
struct loaded_values {
    const int64_t *values;
    int64_t count, least, most;
};

typedef const struct node *expression;

struct node {
    enum operation operation;
    int64_t value; /* a constant, or an enum variable */
    expression left, right;
    const struct loaded_values *loaded;
};

expression constant(int64_t value);
expression variable(enum variable which);
expression loaded(expression key, const int64_t *values, size_t count);

/* These work out what they can: 2 * 3, x + 0, x % 1. */
expression operate(enum operation operation, expression left, expression right);
expression plus(expression left, expression right);
expression minus(expression left, expression right);
expression offset_by(expression value, int64_t amount);
expression times(expression value, int64_t factor);
expression over(expression value, int64_t divisor);
expression modulo(expression value, int64_t divisor);

/* A thread's number in its block, and a block's in its grid. */
expression thread_number(const struct shape *shape);
expression block_number(const struct shape *shape);

/* Puts each replacement that is not NULL in its variable's place. */
expression substitute(expression value, const expression replacements[VARIABLE_COUNT]);

/* The same value as one sum: a constant, each variable once and in order, then all other parts. */
expression simplified(expression value);

/* `value` divided by `divisor`, or NULL unless that divides each part of the sum. */
expression divided_exactly(expression value, int64_t divisor);

/* Takes a simplified sum apart as divisor * quotient + rest, part by part. */
void split_multiples(expression value, int64_t divisor, expression *quotient, expression *rest);

bool uses_variable(expression value, enum variable which);
bool uses_operation(expression value, enum operation operation);

int64_t apply_operation(enum operation operation, int64_t a, int64_t b);

int64_t common_divisor(int64_t a, int64_t b);

#endif
