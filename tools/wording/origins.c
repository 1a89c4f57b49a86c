#include "tools/wording/origins.h"

#include <string.h>

#include "tools/escape.h"
#include "tools/wording/names.h"

const char *origin_place(const struct launch_origin *origin) {
    return origin->file ? format("%s:%u", file_name(origin->file), origin->line) : NULL;
}

const char *operator_text(const struct launch_origin *origin) {
    if (origin->operator_name && origin->autograd_node)
        return format("%s in %s", origin->operator_name, origin->autograd_node);
    return origin->operator_name ? origin->operator_name : origin->autograd_node;
}

const char *origin_text(const struct launch_origin *origin) {
    const char *place = origin_place(origin);
    const char *called = operator_text(origin);
    if (place && called)
        return format("%s at %s", called, place);
    return place ? place : called;
}

/* Outer ranges go first, whole. */
static const char *range_text(const char *range, size_t width) {
    const char *inner = range;
    while (text_width(inner) + (inner > range ? strlen(".../") : 0) > width && strchr(inner, '/'))
        inner = strchr(inner, '/') + 1;
    if (inner == range)
        return text_clipped(range, width);
    return format(".../%s", text_clipped(inner, width - strlen(".../")));
}

const char *group_text(const struct kernel_shape *kernel, size_t width) {
    const struct launch_origin *origin = &kernel->origin;
    const char *from = origin->operator_name;
    switch (kernel->grouping) {
    case GROUP_BY_NVTX:
        return kernel->nvtx ? format("in %s", range_text(kernel->nvtx, width - strlen("in ")))
                            : "in no range";
    case GROUP_BY_ORIGIN:
        from = origin_text(origin) ? origin_text(origin) : "no known line";
        break;
    case GROUP_BY_OPERATOR:
        from = from ? from : "no operator";
        break;
    default:
        return NULL;
    }
    return text_clipped(format("from %s", from), width);
}
