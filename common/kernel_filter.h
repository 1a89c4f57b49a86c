/* What -k and --exclude-kernel mean in every verb. A zeroed filter takes every kernel. */
#ifndef SECTORLENS_KERNEL_FILTER_H
#define SECTORLENS_KERNEL_FILTER_H

#include <regex.h>

#include "common/base.h"

/* A kernel's name, or regex:RE found anywhere in it. */
struct kernel_pattern {
    struct kernel_pattern *next;
    bool is_regex;
    regex_t regex;
    char text[]; /* as it was given */
};

struct kernel_filter {
    struct kernel_pattern *wanted, *excluded; /* in the order given */
    char name[1024]; /* the wanted patterns for messages, as "a; b"; empty without -k */
    bool demangled;  /* patterns see whole names, with namespaces and template arguments */
};

/* --kernel-name-base: "function" or "demangled". */
bool kernel_filter_set_base(struct kernel_filter *filter, const char *text, struct error *error);

/* Of a kernel's two names, the one to match. */
static inline const char *filtered_name(const struct kernel_filter *filter, const char *base_name,
                                        const char *name) {
    return filter->demangled ? name : base_name;
}

/* Each adds to what the filter holds. `text` is one pattern, or several separated by line ends or
 * ';'. Plain names may also be separated by ','. */
bool kernel_filter_parse(struct kernel_filter *filter, const char *text, struct error *error);
bool kernel_filter_exclude(struct kernel_filter *filter, const char *text, struct error *error);

/* Whether some -k takes the kernel, or there is none; and nothing excludes it. */
bool kernel_filter_matches(const struct kernel_filter *filter, const char *name);
bool kernel_filter_excludes(const struct kernel_filter *filter, const char *name);
bool kernel_pattern_matches(const struct kernel_pattern *pattern, const char *name);

void kernel_filter_free(struct kernel_filter *filter);

#endif
