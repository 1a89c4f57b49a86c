#include "collector/program/nvtx_filter.h"

#include <regex.h>
#include <stdio.h>
#include <string.h>

#define MAX_STEPS 16
#define MAX_TEXT 512

/* One expression: [regex:][DOMAIN@] then names joined by '/' (nested) or by ',' (all open). */
struct expression {
    char text[MAX_TEXT]; /* holds the strings below */
    const char *domain;
    const char *steps[MAX_STEPS];
    size_t step_count;
    bool regex, nested, at_bottom, at_top;
};

static void add_step(struct expression *expression, char *start, char *end) {
    struct slice name = trimmed(start, (size_t)(end - start));
    *end = '\0';
    start[name.text - start + (ptrdiff_t)name.length] = '\0';
    if (name.length && expression->step_count++ < MAX_STEPS)
        expression->steps[expression->step_count - 1] = name.text;
}

static bool parse(struct slice source, struct expression *expression) {
    static const char prefix[] = "regex:";
    *expression = (struct expression){.regex = strncmp(source.text, prefix, strlen(prefix)) == 0};
    char *start = expression->text;
    char *end = start;
    for (size_t at = expression->regex ? strlen(prefix) : 0;
         at < source.length && source.length < MAX_TEXT; at++) {
        char c = source.text[at];
        if (c == '\\' && at + 1 < source.length && strchr("@,/[]", source.text[at + 1])) {
            *end++ = source.text[++at];
        } else if (c == '@' && !expression->domain && !expression->step_count) {
            expression->domain = start;
            start = ++end;
        } else if (c == '/' || c == ',') {
            expression->nested |= c == '/';
            add_step(expression, start, end);
            start = ++end;
        } else if (c == '[' && end == start && !expression->step_count && !expression->regex) {
            expression->nested = expression->at_bottom = true;
        } else if (c == ']' && at + 1 == source.length && !expression->regex) {
            expression->nested = expression->at_top = true;
        } else {
            *end++ = c;
        }
    }
    add_step(expression, start, end);
    return expression->step_count > 0 && expression->step_count <= MAX_STEPS;
}

static bool is_wildcard(const char *step) {
    return (step[0] == '*' || step[0] == '+') && !step[1];
}

static bool compile(const char *pattern, regex_t *regex) {
    char whole[MAX_TEXT + 8];
    snprintf(whole, sizeof whole, "^(%s)$", pattern);
    return regcomp(regex, whole, REG_EXTENDED | REG_NOSUB) == 0;
}

static bool name_fits(const struct expression *expression, const char *pattern, const char *name) {
    regex_t regex;
    if (!expression->regex || !compile(pattern, &regex))
        return strcmp(pattern, name) == 0;
    bool fits = regexec(&regex, name, 0, NULL, 0) == 0;
    regfree(&regex);
    return fits;
}

static bool in_domain(const struct expression *expression, const struct nvtx_range *range) {
    return expression->domain ? name_fits(expression, expression->domain, range->domain)
                              : !*range->domain;
}

/* `reached` has bit n set when the ranges so far can stand for the first n steps. */
static bool stack_fits(const struct expression *expression, const struct nvtx_ranges *stack) {
    const uint32_t all = 1U << expression->step_count;
    uint32_t reached = 1;
    for (size_t depth = 0;; depth++) {
        for (size_t step = 0; step < expression->step_count; step++)
            if (strcmp(expression->steps[step], "*") == 0)
                reached |= (reached & 1U << step) << 1;
        if (depth == stack->count || (reached & all && !expression->at_top))
            return reached & all;
        if (!in_domain(expression, &stack->items[depth]))
            continue;
        uint32_t next = !expression->at_bottom;
        for (size_t step = 0; step < expression->step_count; step++) {
            const char *name = expression->steps[step];
            if (reached >> step & 1 &&
                (is_wildcard(name) || name_fits(expression, name, stack->items[depth].name)))
                next |= 1U << (step + (strcmp(name, "*") != 0));
        }
        reached = next;
    }
}

static bool is_open(const struct expression *expression, const char *name,
                    const struct nvtx_ranges *ranges) {
    for (size_t i = 0; i < ranges->count; i++)
        if (in_domain(expression, &ranges->items[i]) &&
            name_fits(expression, name, ranges->items[i].name))
            return true;
    return false;
}

bool nvtx_filter_matches(const char *filter, const struct nvtx_ranges *pushed,
                         const struct nvtx_ranges *started) {
    struct expression expression;
    for (struct slice source; next_item(&filter, ";", &source);) {
        if (!parse(source, &expression))
            continue;
        bool fits = !expression.nested || stack_fits(&expression, pushed);
        for (size_t i = 0; !expression.nested && i < expression.step_count; i++)
            fits &= is_open(&expression, expression.steps[i], started) ||
                    is_open(&expression, expression.steps[i], pushed);
        if (fits)
            return true;
    }
    return false;
}

bool nvtx_filter_check(const char *filter, struct error *error) {
    struct expression expression;
    for (struct slice source; next_item(&filter, ";", &source);) {
        if (!parse(source, &expression))
            return fail(error,
                        "--nvtx-include takes 1 to %d range names in under %d bytes, not '%.*s'",
                        MAX_STEPS, MAX_TEXT, (int)MIN(source.length, 80), source.text);
        for (size_t i = 0; expression.regex && i <= expression.step_count; i++) {
            const char *pattern =
                i < expression.step_count ? expression.steps[i] : expression.domain;
            regex_t regex;
            if (!pattern || is_wildcard(pattern))
                continue;
            if (!compile(pattern, &regex))
                return fail(error, "--nvtx-include: '%s' is not a regular expression", pattern);
            regfree(&regex);
        }
    }
    return true;
}
