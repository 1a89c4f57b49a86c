#include "collector/program/names.h"

#include <stdlib.h>
#include <string.h>

#include "common/base.h"

/* From the static libsupc++. */
char *demangle(const char *mangled, char *buffer, size_t *length,
               int *status) __asm__("__cxa_demangle");

/* Separate compilation names a static kernel __nv_static_N__ + N characters + its mangled name. */
static const char *without_static_prefix(const char *name) {
    static const char prefix[] = "__nv_static_";
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return name;
    char *end;
    size_t length = strtoul(name + strlen(prefix), &end, 10);
    return strnlen(end, length + 3) == length + 3 ? end + length + 2 : name;
}

/* The position of the bracket that opens the one at `close`; `close` itself if there is none. */
static size_t opening(const char *text, size_t close, char open) {
    int depth = 0;
    int parentheses = 0; /* template arguments may hold expressions such as (a > b) */
    for (size_t at = close + 1; at--;) {
        if (open == '<')
            parentheses += (text[at] == ')') - (text[at] == '(');
        if (!parentheses)
            depth += (text[at] == text[close]) - (text[at] == open);
        if (!depth)
            return at;
    }
    return close;
}

/* The linker's copies of a function end in $N, which the demangler does not know. */
static char *demangled(const char *mangled) {
    char *plain = strncmp(mangled, "_Z", 2) == 0 ? strdup(mangled) : NULL;
    char *name = plain ? demangle(plain, NULL, NULL, NULL) : NULL;
    char *copy_mark = plain && !name ? strrchr(plain, '$') : NULL;
    if (copy_mark) {
        *copy_mark = '\0';
        name = demangle(plain, NULL, NULL, NULL);
    }
    free(plain);
    return name;
}

char *name_readable(const char *mangled) {
    mangled = without_static_prefix(mangled);
    char *name = demangled(mangled);
    if (!name)
        return strdup(mangled);
    size_t last = strlen(name) - 1;
    if (name[last] == ')')
        name[opening(name, last, '(')] = '\0';
    static const char returned[] = "void ";
    if (strncmp(name, returned, strlen(returned)) == 0)
        memmove(name, name + strlen(returned), strlen(name) - strlen(returned) + 1);
    return name;
}

/* A name too involved for the demangler still spells its parts as <length><letters>. */
static char *base_of_mangled(const char *mangled) {
    const char *at = mangled + strspn(mangled, "_ZNL");
    struct slice part = {mangled, strlen(mangled)};
    for (char *end; *at >= '1' && *at <= '9'; at = end + part.length + (end[part.length] == 'L')) {
        size_t length = strtoul(at, &end, 10);
        part = (struct slice){end, strnlen(end, length)};
    }
    return strndup(part.text, part.length);
}

char *name_base(const char *readable) {
    if (strncmp(readable, "_Z", 2) == 0)
        return base_of_mangled(readable);
    size_t end = strlen(readable);
    if (end && readable[end - 1] == '>')
        end = opening(readable, end - 1, '<');
    size_t start = end;
    while (start && !(start >= 2 && readable[start - 1] == ':' && readable[start - 2] == ':'))
        start--;
    return strndup(readable + start, end - start);
}

bool name_is_peer_kernel(const char *mangled) {
    static const char *const marks[] = {"ncclKernel", "ncclDevKernel", "ncclSym", "nvshmem"};
    return contains_any(mangled, marks, COUNT_OF(marks));
}
