/* Reads an expression by precedence climbing. The first error ends it. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/sampling.h"
#include "tools/util.h"
#include "tools/wording/notation.h"

/* What an array in the expression is taken to hold. */
#define IMAGINED_VALUES 4096
#define IMAGINED_LIMIT (1U << 20)

struct parser {
    const char *text, *at;
    const struct shape *shape;
    struct region launch;
    int depth;
    struct error *error;
};

static const struct symbol {
    const char *text;
    int precedence;
    enum operation operation;
} symbols[] = {{"|", 1, BIT_OR},       {"^", 2, BIT_XOR}, {"&", 3, BIT_AND}, {"<<", 4, SHIFT_LEFT},
               {">>", 4, SHIFT_RIGHT}, {"+", 5, ADD},     {"-", 5, ADD},     {"*", 6, MULTIPLY},
               {"/", 6, DIVIDE},       {"%", 6, MODULO}};

static expression parse_from(struct parser *parser, int least_precedence);

static bool skip(struct parser *parser, const char *symbol) {
    while (isspace((unsigned char)*parser->at))
        parser->at++;
    if (strncmp(parser->at, symbol, strlen(symbol)) != 0)
        return false;
    parser->at += strlen(symbol);
    return true;
}

static expression expected(const struct parser *parser, const char *what) {
    if (*parser->at)
        fail(parser->error, "expected %s at '%.20s' (character %td)", what, parser->at,
             parser->at - parser->text + 1);
    else
        fail(parser->error, "expected %s at the end", what);
    return NULL;
}

static expression parse_number(struct parser *parser) {
    const bool hexadecimal = parser->at[0] == '0' && tolower((unsigned char)parser->at[1]) == 'x';
    char digits[MAX_EXPRESSION_BYTES + 1];
    size_t length = 0;
    const char *start = parser->at;
    for (; isalnum((unsigned char)*parser->at) || (*parser->at && strchr("_'", *parser->at));
         parser->at++)
        if (isalnum((unsigned char)*parser->at))
            digits[length++] = *parser->at;
    digits[length] = '\0';
    char *end;
    errno = 0;
    const long long value = strtoll(digits, &end, hexadecimal ? 16 : 10);
    if (!errno && value < BOUNDLESS && !end[strspn(end, "uUlL")])
        return constant(value);
    parser->at = start;
    return expected(parser, "a whole number below 2^61");
}

static expression parse_closed(struct parser *parser, const char *closing) {
    const expression inner = parse_from(parser, 1);
    if (!inner)
        return NULL;
    return skip(parser, closing) ? inner : expected(parser, format("an operator or '%s'", closing));
}

static expression imagined_array(struct slice name, expression index) {
    int64_t *values = allocate(IMAGINED_VALUES, sizeof *values);
    const uint32_t seed = (uint32_t)hash_bytes(0, name.text, name.length);
    for (uint32_t i = 0; i < IMAGINED_VALUES; i++)
        values[i] = random_below(scramble(seed + i), IMAGINED_LIMIT);
    return loaded(index, values, IMAGINED_VALUES);
}

static expression named_value(const struct parser *parser, struct slice name) {
    static const char *const sizes[] = {"blockDim.x", "blockDim.y", "blockDim.z",
                                        "gridDim.x",  "gridDim.y",  "gridDim.z"};
    const int which = find_word(name, variable_names, VARIABLE_COUNT);
    const int size = find_word(name, sizes, COUNT_OF(sizes));
    if (which >= 0)
        return variable((enum variable)which);
    if (size >= 0)
        return constant(size < 3 ? parser->shape->block[size] : parser->shape->grid[size - 3]);
    if (slice_is(name, "t"))
        return variable(THREAD_X);
    if (slice_is(name, "iteration"))
        return variable(ITERATION);
    if (slice_is(name, "warpSize"))
        return constant(WARP_SIZE);
    fail(parser->error,
         "'%.*s' is not known; put its value in its place, or use i, j, t, k, threadIdx, blockIdx, "
         "blockDim or gridDim",
         (int)name.length, name.text);
    return NULL;
}

static expression parse_name(struct parser *parser) {
    struct slice name = {.text = parser->at};
    while (isalnum((unsigned char)*parser->at) || *parser->at == '_' || *parser->at == '.')
        parser->at++;
    name.length = (size_t)(parser->at - name.text);
    if (!skip(parser, "["))
        return named_value(parser, name);
    const expression index = parse_closed(parser, "]");
    return index ? imagined_array(name, index) : NULL;
}

static expression parse_operand(struct parser *parser);

static expression parse_unnested_operand(struct parser *parser) {
    if (skip(parser, "("))
        return parse_closed(parser, ")");
    if (skip(parser, "+"))
        return parse_operand(parser);
    if (*parser->at == '-' || *parser->at == '~') {
        const bool inverts = *parser->at++ == '~';
        const expression operand = parse_operand(parser);
        return operand ? offset_by(times(operand, -1), inverts ? -1 : 0) : NULL;
    }
    if (isdigit((unsigned char)*parser->at))
        return parse_number(parser);
    if (parser->shape && (isalpha((unsigned char)*parser->at) || *parser->at == '_'))
        return parse_name(parser);
    return expected(parser, parser->shape ? "a number, a name or '('" : "a number");
}

static expression parse_operand(struct parser *parser) {
    if (parser->depth > MAX_EXPRESSION_DEPTH) {
        fail(parser->error, "it is nested more than %d deep", MAX_EXPRESSION_DEPTH);
        return NULL;
    }
    parser->depth++;
    const expression operand = parse_unnested_operand(parser);
    parser->depth--;
    return operand;
}

static expression combine(const struct parser *parser, const struct symbol *symbol, expression left,
                          expression right) {
    const enum operation operation = symbol->operation;
    const struct range range = range_of(simplified(right), &parser->launch);
    if ((operation == DIVIDE || operation == MODULO) && range.low <= 0 && range.high >= 0) {
        if (range.low == range.high)
            fail(parser->error, "it divides by zero");
        else
            fail(parser->error, "it may divide by zero: %s runs from %" PRId64 " to %" PRId64,
                 index_text(right), range.low, range.high);
        return NULL;
    }
    if ((operation == SHIFT_LEFT || operation == SHIFT_RIGHT) &&
        (range.low < 0 || range.high > 62)) {
        fail(parser->error, "it shifts by %" PRId64 " bits, and a shift takes 0 to 62",
             range.low < 0 ? range.low : range.high);
        return NULL;
    }
    const struct node whole = {.operation = operation,
                               .left = left,
                               .right = *symbol->text == '-' ? times(right, -1) : right};
    if (range_of(&whole, &parser->launch).high == BOUNDLESS) {
        fail(parser->error, "its value can pass 2^61");
        return NULL;
    }
    return operate(operation, whole.left, whole.right);
}

static const struct symbol *next_symbol(struct parser *parser, int least_precedence) {
    for (const struct symbol *symbol = symbols; symbol < symbols + COUNT_OF(symbols); symbol++)
        if (symbol->precedence >= least_precedence && skip(parser, symbol->text))
            return symbol;
    return NULL;
}

static expression parse_from(struct parser *parser, int least_precedence) {
    expression left = parse_operand(parser);
    for (const struct symbol *symbol; left && (symbol = next_symbol(parser, least_precedence));) {
        const expression right = parse_from(parser, symbol->precedence + 1);
        left = right ? combine(parser, symbol, left, right) : NULL;
    }
    return left;
}

expression parse_expression(const char *text, const struct shape *shape, int64_t iterations,
                            struct error *error) {
    struct parser parser = {.text = text, .at = text, .shape = shape, .error = error};
    if (strlen(text) > MAX_EXPRESSION_BYTES) {
        fail(error, "it is longer than %d characters", MAX_EXPRESSION_BYTES);
        return NULL;
    }
    if (shape)
        parser.launch = whole_launch(shape, iterations);
    const expression value = parse_from(&parser, 1);
    if (!value)
        return NULL;
    skip(&parser, ";");
    skip(&parser, "");
    return *parser.at ? expected(&parser, "an operator") : value;
}
