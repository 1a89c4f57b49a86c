#include "collector/lanes/arguments.h"

#include <stdlib.h>
#include <string.h>

#include "collector/lanes/allocations.h"
#include "collector/tracking/launches.h"

#define STORE_BYTES (16U << 20) /* its pages take memory only once they are used */
#define POINTER_BYTES 8U

void arguments_learn_layout(struct code *kernel, CUfunction handle) {
    if (kernel->parameters_known)
        return;
    kernel->parameters_known = true;
    CUfunction function = driver_function(handle);
    size_t capacity = 0;
    for (struct parameter next;
         !driver.cuFuncGetParamInfo(function, kernel->parameter_count, &next.offset, &next.size) &&
         reserve(&kernel->parameters, &capacity, kernel->parameter_count, sizeof next);)
        kernel->parameters[kernel->parameter_count++] = next;
}

/* A launch may give all of its arguments in one buffer, named in a list of keys and values. */
static const void *value_of(void *const *list, const void *key) {
    for (; list && *list != CU_LAUNCH_PARAM_END; list += 2)
        if (list[0] == key)
            return list[1];
    return NULL;
}

void arguments_keep(struct argument_store *store, struct table_share *share,
                    const struct call *call) {
    const struct code *kernel = share->code;
    if (!kernel || !kernel->parameter_count)
        return;
    const struct parameter *last = &kernel->parameters[kernel->parameter_count - 1];
    const size_t size = last->offset + last->size;
    const char *buffer = value_of(call->extra, CU_LAUNCH_PARAM_BUFFER_POINTER);
    const size_t *buffer_size = value_of(call->extra, CU_LAUNCH_PARAM_BUFFER_SIZE);
    if (!call->arguments && (!buffer || !buffer_size || *buffer_size < size))
        return;
    if (size > STORE_BYTES - store->used ||
        (!store->bytes && !(store->bytes = malloc(STORE_BYTES))))
        return;
    char *copy = store->bytes + store->used;
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const struct parameter *parameter = &kernel->parameters[i];
        memcpy(copy + parameter->offset,
               call->arguments ? call->arguments[i] : buffer + parameter->offset, parameter->size);
    }
    store->used += size;
    share->arguments = copy;
}

void arguments_describe(struct launch *launch) {
    const struct table_share *share = share_of(launch);
    struct trace_rows *trace = launch->row.trace;
    size_t capacity = 0;
    for (uint32_t i = 0; share->arguments && i < share->code->parameter_count; i++) {
        const struct parameter *parameter = &share->code->parameters[i];
        const uint32_t size = (uint32_t)MIN(parameter->size, POINTER_BYTES);
        for (uint32_t at = 0; size && at + size <= parameter->size; at += size) {
            struct argument_row row = {.position = i, .offset = at, .size = size};
            memcpy(&row.value, share->arguments + parameter->offset + at, size);
            if (size < POINTER_BYTES ||
                allocations_place(row.value, 1, launch->row.seq, &row.allocation) != INSIDE)
                row.allocation = (struct allocation_row){0};
            if ((size == parameter->size || row.allocation.number) &&
                reserve(&trace->arguments, &capacity, trace->argument_count, sizeof row))
                trace->arguments[trace->argument_count++] = row;
        }
    }
}
