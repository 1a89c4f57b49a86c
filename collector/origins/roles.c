#include "collector/origins/roles.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/program/names.h"
#include "common/paths.h"

#define DEVICE_STUB "__device_stub_"

/* The NAME in PREFIX + NAME + SUFFIX; empty if `function` is not of that form. */
static struct slice between(const char *function, const char *prefix, const char *suffix) {
    if (!function || !starts_with(function, prefix))
        return (struct slice){"", 0};
    const char *name = function + strlen(prefix);
    size_t length = strcspn(name, ":");
    return (struct slice){name, strcmp(name + length, suffix) == 0 ? length : 0};
}

/* PyTorch joins an operator and its overload with '_', which also joins an operator's own words.
 * An overload begins with a capital, as in add_Tensor, or with one of a few words; or it follows
 * the '_' that ends an in-place operator. `text` is what comes after a '_'. */
static bool begins_overload(const char *text) {
    static const char *const words[] = {
        "out",   "output",  "grad_input", "dim",    "dims",      "dimname",  "names",
        "dtype", "device",  "int",        "float",  "other",     "self",     "vec",
        "src",   "source",  "value",      "values", "start",     "stable",   "input",
        "low",   "padding", "correction", "two",    "tensor_lr", "no_stats", "p"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (starts_with(text, words[i]) && !isalnum((unsigned char)text[strlen(words[i])]))
            return true;
    return isupper((unsigned char)*text) || (text[-2] == '_' && islower((unsigned char)*text));
}

char *operator_of_function(const char *function) {
    struct slice name = between(function, "at::_ops::", "::call");
    size_t length = strspn(name.text, "_");
    char *text;
    if (!name.length)
        return NULL;
    while (length < name.length &&
           (name.text[length] != '_' || !begins_overload(name.text + length + 1)))
        length++;
    return asprintf(&text, "aten::%.*s", (int)length, name.text) < 0 ? NULL : text;
}

static char *autograd_node_of(const char *function) {
    struct slice name = between(function, "torch::autograd::generated::", "::apply");
    if (!name.length)
        name = between(function, "torch::autograd::", "::apply");
    return name.length ? strndup(name.text, name.length) : NULL;
}

/* nvcc turns `fill<<<>>>` into a call of a host function named fill, with the kernel's own lines,
 * which calls __device_stub__Z4fillPf. The first may have left the stack by a tail call, or have
 * lost its name by being inlined. */
static bool stands_for_kernel(const struct host_frame_row *frame, const char *stub) {
    if (!frame->function)
        return !frame->source || !strstr(frame->source, ">>>");
    char *base = name_base(frame->function);
    char *mangled;
    if (!base || asprintf(&mangled, "%zu%s", strlen(base), base) < 0)
        mangled = NULL;
    bool named = mangled && strstr(stub, mangled);
    free(mangled);
    free(base);
    return named;
}

static const struct host_frame_row *find_origin(const struct stack_row *stack) {
    const char *stub = NULL;
    for (size_t i = 0; i < stack->count; i++) {
        const struct host_frame_row *frame = stack->frames[i];
        if (frame->function && strstr(frame->function, DEVICE_STUB))
            stub = stub ? stub : frame->function;
        else if (frame->is_own && !(stub && stands_for_kernel(frame, stub)))
            return frame;
        else if (!frame->file || !source_is_generated(frame->file))
            stub = NULL;
    }
    return NULL;
}

/* Operators call each other, and the outermost is the one that the user called. In a backward pass
 * that is the one that the node called. */
void stack_find_roles(struct stack_row *stack) {
    stack->origin = find_origin(stack);
    for (size_t i = 0; i < stack->count && !stack->autograd_node; i++) {
        char *outer = operator_of_function(stack->frames[i]->function);
        if (outer) {
            free(stack->operator_name);
            stack->operator_name = outer;
        }
        stack->autograd_node = autograd_node_of(stack->frames[i]->function);
    }
}
