#include "tools/wording/notation.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/util.h"

const char *const variable_names[VARIABLE_COUNT] = {"threadIdx.x", "threadIdx.y", "threadIdx.z",
                                                    "blockIdx.x",  "blockIdx.y",  "blockIdx.z",
                                                    "k",           "i",           "j"};

static const char *const symbols[] = {
    [MULTIPLY] = "*", [DIVIDE] = "/", [MODULO] = "%",      [BIT_XOR] = "^",
    [BIT_AND] = "&",  [BIT_OR] = "|", [SHIFT_LEFT] = "<<", [SHIFT_RIGHT] = ">>"};

static const char *text_of(expression value, const char *iteration);

static bool is_atom(expression value) {
    return value->operation <= LOADED && (value->operation != CONSTANT || value->value >= 0);
}

static bool is_quotient(expression value) {
    return value->operation == DIVIDE || value->operation == MODULO;
}

static const char *operand_text(expression value, bool bare, const char *iteration) {
    const char *text = text_of(value, iteration);
    return bare || is_atom(value) ? text : format("(%s)", text);
}

/* `value` after the parts of a sum that `before` holds, which may be none. */
static const char *with_part(const char *before, expression value, const char *iteration) {
    if (value->operation == ADD)
        return with_part(with_part(before, value->left, iteration), value->right, iteration);
    const bool scaled = value->operation == MULTIPLY && value->right->operation == CONSTANT;
    int64_t factor = scaled ? value->right->value : 1;
    if (value->operation == CONSTANT)
        factor = value->value;
    const uint64_t size = factor < 0 ? -(uint64_t)factor : (uint64_t)factor;
    const char *start = format("%s %c ", before, factor < 0 ? '-' : '+');
    if (!*before)
        start = factor < 0 ? "-" : "";
    if (value->operation == CONSTANT)
        return size || !*before ? format("%s%" PRIu64, start, size) : before;
    value = scaled ? value->left : value;
    if (size == 1)
        return format(
            "%s%s", start,
            operand_text(value, is_quotient(value) && (*before || factor > 0), iteration));
    return format("%s%" PRIu64 "*%s", start, size, operand_text(value, false, iteration));
}

static const char *text_of(expression value, const char *iteration) {
    const enum operation operation = value->operation;
    if (operation == VARIABLE)
        return value->value == ITERATION ? iteration : variable_names[value->value];
    if (operation == LOADED)
        return format("loaded[%s]", text_of(value->left, iteration));
    if (operation == CONSTANT || operation == ADD ||
        (operation == MULTIPLY && value->right->operation == CONSTANT))
        return with_part("", value, iteration);
    return format(
        "%s %s %s",
        operand_text(value->left, is_quotient(value) && is_quotient(value->left), iteration),
        symbols[operation], operand_text(value->right, false, iteration));
}

const char *index_text(expression index) {
    return text_of(index, variable_names[ITERATION]);
}

const char *bytes_text(const char *base, expression offset, const struct shape *shape) {
    expression spelled_out[VARIABLE_COUNT] = {0};
    for (unsigned axis = 0; axis < 2; axis++) {
        expression thread = shape->block[axis] > 1 ? variable(THREAD_X + axis) : constant(0);
        expression block = shape->grid[axis] > 1 ? variable(BLOCK_X + axis) : constant(0);
        spelled_out[GLOBAL_X + axis] = plus(thread, times(block, shape->block[axis]));
    }
    offset = simplified(substitute(offset, spelled_out));
    if (offset->operation == ADD && offset->right->operation == CONSTANT)
        return with_part(with_part(base, offset->right, "iteration"), offset->left, "iteration");
    return with_part(base, offset, "iteration");
}
