#include "tools/declaration.h"

#include <ctype.h>
#include <string.h>

#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define BLANKS " \t\n"

static void blank_comments(char *text, const char *opening, const char *closing) {
    for (char *start = text; (start = strstr(start, opening));) {
        const char *end = strstr(start, closing);
        for (end = end ? end + strlen(closing) : strchr(start, '\0'); start < end; start++)
            *start = *start == '\n' ? '\n' : ' ';
    }
}

/* The bracket after the kernel's name. Of overloads, it takes the last that begins by the end of
 * `line`, or else the first after it: the compiler may point at the brace, or at a decorator. */
static char *find_list(char *text, size_t line, const char *kernel) {
    const char *line_end = text + strcspn(text, "\n");
    char *found = NULL;
    while (line-- && *line_end)
        line_end += 1 + strcspn(line_end + 1, "\n");
    for (char *name = text; *kernel && (name = strstr(name, kernel)); name++) {
        char *after = name + strlen(kernel);
        after += strspn(after, BLANKS);
        if (*after == '(' && (name == text || !strchr(WORD_LETTERS, name[-1])) &&
            (name < line_end || !found))
            found = after;
    }
    return found;
}

/* The first of `stops` outside brackets, or the text's end. */
static char *find_outside_brackets(char *text, const char *stops) {
    for (int depth = 0; *text && (depth || !strchr(stops, *text)); text++)
        depth += (strchr("(<[{", *text) != NULL) - (strchr(")>]}", *text) != NULL);
    return text;
}

static const char *python_name(const char *parameter) {
    return format("%.*s", (int)strspn(parameter, WORD_LETTERS), parameter);
}

/* The last word before any dimensions or default, provided that a type comes before it. */
static const char *c_name(char *parameter) {
    static const char *const not_names[] = {"const", "__restrict__", "__restrict", "int", "long"};
    const char *end = find_outside_brackets(parameter, "=[");
    end = parameter + trimmed(parameter, (size_t)(end - parameter)).length;
    const char *start = end;
    while (start > parameter && strchr(WORD_LETTERS, start[-1]))
        start--;
    const struct slice name = {.text = start, .length = (size_t)(end - start)};
    const struct slice type = trimmed(parameter, (size_t)(start - parameter));
    if (!name.length || !type.length || start[-1] == ':' || slice_is(type, "const") ||
        find_word(name, not_names, COUNT_OF(not_names)) >= 0)
        return NULL;
    return format("%.*s", (int)name.length, name.text);
}

/* A macro may stand for any number of parameters. It has no type before it, or has arguments. */
static bool hides_places(const char *parameter) {
    const char *after = parameter + strspn(parameter, WORD_LETTERS);
    return strstr(parameter, "...") || strchr(parameter, '#') ||
           strchr("(", after[strspn(after, BLANKS)]);
}

struct declaration parse_declaration(const char *text, size_t line, const char *kernel) {
    char *copy = format("%s", text);
    struct declaration declaration = {.is_python = strstr(text, format("def %s", kernel)) &&
                                                   !strstr(text, "__global__")};
    if (declaration.is_python) {
        blank_comments(copy, "#", "\n");
    } else {
        blank_comments(copy, "//", "\n");
        blank_comments(copy, "/*", "*/");
    }
    char *cursor = find_list(copy, line, kernel);
    for (bool more = cursor != NULL; more;) {
        char *parameter = cursor + 1 + strspn(cursor + 1, BLANKS);
        cursor = find_outside_brackets(parameter, ",)");
        more = *cursor == ',';
        if (!*cursor)
            return (struct declaration){0};
        *cursor = '\0';
        if (!*parameter || (declaration.is_python && strstr(parameter, "constexpr")))
            continue;
        if (!declaration.is_python && hides_places(parameter))
            return (struct declaration){0};
        *APPEND(declaration.names) =
            declaration.is_python ? python_name(parameter) : c_name(parameter);
    }
    return declaration;
}
