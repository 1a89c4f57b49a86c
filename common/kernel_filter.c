#include "common/kernel_filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_PATTERN 1023
#define REGEX_PREFIX "regex:"

static bool is_regex(const char *text) {
    return strncasecmp(text, REGEX_PREFIX, strlen(REGEX_PREFIX)) == 0;
}

/* A separator within brackets belongs to the pattern, as in regex:^[^;]+$. */
static size_t pattern_length(const char *text) {
    const char *separators = is_regex(text) ? ";" : ";,";
    const char *opening = is_regex(text) ? "[(" : "[(<";
    const char *closing = is_regex(text) ? "])" : "])>";
    size_t line = strcspn(text, "\n");
    int depth = 0;
    for (size_t at = 0; at < line; at++) {
        if (text[at] == '\\')
            at++;
        else if (strchr(opening, text[at]))
            depth++;
        else if (strchr(closing, text[at]))
            depth--;
        else if (depth <= 0 && strchr(separators, text[at]))
            return at;
    }
    return line;
}

static struct kernel_pattern *new_pattern(struct slice given, struct error *error) {
    if (given.length > MAX_PATTERN) {
        fail(error, "the kernel filter is longer than %d bytes", MAX_PATTERN);
        return NULL;
    }
    struct kernel_pattern *pattern = calloc(1, sizeof *pattern + given.length + 1);
    if (!pattern) {
        fail(error, "out of memory");
        return NULL;
    }
    memcpy(pattern->text, given.text, given.length);
    pattern->is_regex = is_regex(pattern->text);
    if (!pattern->is_regex)
        return pattern;
    int status =
        regcomp(&pattern->regex, pattern->text + strlen(REGEX_PREFIX), REG_EXTENDED | REG_NOSUB);
    if (!status)
        return pattern;
    char why[128];
    regerror(status, &pattern->regex, why, sizeof why);
    fail(error, "the kernel filter '%s' is not a regular expression: %s", pattern->text, why);
    free(pattern);
    return NULL;
}

static bool append_patterns(struct kernel_pattern **link, const char *text, struct error *error) {
    while (*(text += strspn(text, ";, \t\r\n"))) {
        size_t length = pattern_length(text);
        while (*link)
            link = &(*link)->next;
        *link = new_pattern(trimmed(text, length), error);
        if (!*link)
            return false;
        text += length;
    }
    return true;
}

bool kernel_filter_parse(struct kernel_filter *filter, const char *text, struct error *error) {
    if (!append_patterns(&filter->wanted, text, error))
        return false;
    size_t length = 0;
    for (const struct kernel_pattern *each = filter->wanted; each && length < sizeof filter->name;
         each = each->next)
        length += (size_t)snprintf(filter->name + length, sizeof filter->name - length, "%s%s",
                                   length ? "; " : "", each->text);
    return true;
}

bool kernel_filter_exclude(struct kernel_filter *filter, const char *text, struct error *error) {
    return append_patterns(&filter->excluded, text, error);
}

bool kernel_filter_set_base(struct kernel_filter *filter, const char *text, struct error *error) {
    const struct slice word = trimmed(text, strlen(text));
    filter->demangled = slice_is(word, "demangled");
    return filter->demangled || !word.length || slice_is(word, "function") ||
           fail(error, "--kernel-name-base takes function or demangled, not '%.80s'", text);
}

bool kernel_pattern_matches(const struct kernel_pattern *pattern, const char *name) {
    if (pattern->is_regex)
        return regexec(&pattern->regex, name, 0, NULL, 0) == 0;
    return strcmp(pattern->text, name) == 0;
}

static bool any_matches(const struct kernel_pattern *pattern, const char *name) {
    while (pattern && !kernel_pattern_matches(pattern, name))
        pattern = pattern->next;
    return pattern != NULL;
}

bool kernel_filter_excludes(const struct kernel_filter *filter, const char *name) {
    return any_matches(filter->excluded, name);
}

bool kernel_filter_matches(const struct kernel_filter *filter, const char *name) {
    return (!filter->wanted || any_matches(filter->wanted, name)) &&
           !kernel_filter_excludes(filter, name);
}

static void free_patterns(struct kernel_pattern *pattern) {
    while (pattern) {
        struct kernel_pattern *next = pattern->next;
        if (pattern->is_regex)
            regfree(&pattern->regex);
        free(pattern);
        pattern = next;
    }
}

void kernel_filter_free(struct kernel_filter *filter) {
    free_patterns(filter->wanted);
    free_patterns(filter->excluded);
    *filter = (struct kernel_filter){0};
}
