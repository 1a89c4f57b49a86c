/* Reads who made the launches. */
#include <string.h>

#include "tools/load/reader.h"

struct known_stack {
    uint64_t key;
    bool is_read;
    struct launch_origin origin;
};

/* Columns of a stack that was never written are NULL. */
const struct launch_origin *origin_of_stack(struct reader *reader, int64_t stack_id) {
    static const struct launch_origin none;
    if (stack_id == UNKNOWN)
        return &none;
    struct known_stack *stack = map_entry(&reader->stacks, (uint64_t)stack_id, sizeof *stack);
    if (stack->is_read)
        return &stack->origin;
    stack->is_read = true;
    EACH_ROW (row, reader->database, "origin", stack_id)
        stack->origin = (struct launch_origin){.file = named_text(row, "file"),
                                               .line = (uint32_t)MAX(named_count(row, "line"), 0),
                                               .function = named_text(row, "function"),
                                               .source = named_text(row, "source"),
                                               .operator_name = named_text(row, "operator"),
                                               .autograd_node = named_text(row, "autograd_node"),
                                               .launcher = named_text(row, "launcher")};
    return &stack->origin;
}

uint64_t origin_group(const struct launch_origin *origin, enum grouping grouping) {
    const uint64_t by_operator = hash_text(0, origin->operator_name);
    if (grouping == GROUP_BY_OPERATOR)
        return by_operator;
    return hash_text(hash_text(by_operator + origin->line, origin->file), origin->autograd_node);
}

static void keep_if_same(const char **kept, const char *other) {
    if (*kept && (!other || strcmp(*kept, other) != 0))
        *kept = NULL;
}

void origin_keep_common(struct launch_origin *kept, const struct launch_origin *other) {
    keep_if_same(&kept->file, kept->line == other->line ? other->file : NULL);
    keep_if_same(&kept->operator_name, other->operator_name);
    keep_if_same(&kept->autograd_node, other->autograd_node);
    keep_if_same(&kept->launcher, other->launcher);
    if (!kept->file) {
        kept->function = kept->source = NULL;
        kept->line = 0;
    }
}
