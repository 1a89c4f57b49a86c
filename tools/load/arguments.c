/* Calls each array by the kernel's parameter that points into it. */
#include <string.h>

#include "tools/declaration.h"
#include "tools/load/reader.h"

/* The kernel's parameters as its source declares them; empty unless that is certain. Triton drops
 * those that it can fold into the code, and adds null pointers at the end. */
static struct sentences declared_names(struct reader *reader, const struct kernel_shape *kernel,
                                       int64_t trace_id) {
    struct sentences names = {0};
    EACH_ROW (row, reader->database, "declaration", trace_id) {
        const char *text = named_text(row, "text");
        const int64_t first_line = named_count(row, "declared_at");
        const struct declaration declared =
            text ? parse_declaration(text, (size_t)first_line, kernel->base_name)
                 : (struct declaration){0};
        const int64_t count = (int64_t)declared.names.count;
        if (declared.is_python ? count == named_count(row, "not_null")
                               : count >= named_count(row, "recorded"))
            names = declared.names;
    }
    return names;
}

typedef LIST(struct pointer_argument) pointer_list;

static pointer_list read_pointers(struct reader *reader, const struct kernel_shape *kernel,
                                  int64_t trace_id) {
    pointer_list pointers = {0};
    EACH_ROW (row, reader->database, "pointer_arguments", trace_id) {
        const size_t order = pointers.count;
        *APPEND(pointers) = (struct pointer_argument){
            .address = (uint64_t)sqlite3_column_int64(row, column_named(row, "value")),
            .order = order,
            .position = (uint32_t)named_count(row, "position"),
            .offset = (uint32_t)named_count(row, "offset")};
    }
    const struct sentences names =
        pointers.count ? declared_names(reader, kernel, trace_id) : (struct sentences){0};
    EACH_ITEM (pointer, pointers) {
        const struct pointer_argument *next = pointer + 1;
        pointer->is_member = pointer->offset || (next < pointers.items + pointers.count &&
                                                 next->position == pointer->position);
        EACH_ITEM (other, pointers)
            pointer->is_repeated |= other != pointer && other->address == pointer->address;
        pointer->name = pointer->position < names.count ? names.items[pointer->position] : NULL;
    }
    return pointers;
}

/* Several may point into one allocation, as into a framework's pool, or at one array, which a
 * kernel reads and writes. Best is the one at which the site's addresses begin. Next is the nearest
 * below their middle, since a halo reaches a little before its pointer. */
static uint64_t distance_to(const struct pointer_argument *pointer, uint64_t lowest,
                            uint64_t highest) {
    const uint64_t middle = lowest + (highest - lowest) / 2;
    if (pointer->address == lowest)
        return 0;
    if (pointer->address <= middle)
        return middle - pointer->address + 1;
    return UINT64_MAX / 2 + (pointer->address - middle);
}

static bool is_named_at(const struct pointer_argument *pointer, const struct site_row *site) {
    return pointer && pointer->name && site->source &&
           strstr(site->source, format("%s[", pointer->name));
}

static const struct pointer_argument *pointer_into(const pointer_list *pointers,
                                                   const struct allocation_row *allocation,
                                                   const struct traced_site *site) {
    const struct pointer_argument *best = NULL;
    uint64_t least = UINT64_MAX;
    EACH_ITEM (pointer, *pointers) {
        const uint64_t distance = distance_to(pointer, site->lowest, site->highest);
        if (pointer->address - allocation->address >= allocation->size || distance > least)
            continue;
        if (distance < least ||
            (is_named_at(pointer, site->site) && !is_named_at(best, site->site)))
            best = pointer;
        least = distance;
    }
    return best;
}

void name_arrays(struct reader *reader, const struct kernel_shape *kernel, int64_t trace_id,
                 struct traced_launch *launch) {
    const pointer_list pointers = read_pointers(reader, kernel, trace_id);
    for (struct traced_site *site = launch->sites; site < launch->sites + launch->site_count;
         site++) {
        const struct allocation_row *last = NULL;
        for (size_t i = 0; site->site->space == SPACE_GLOBAL && i < site->sample_count; i++) {
            struct allocation_row *allocation = &site->samples[i].allocation;
            allocation->argument = last && last->number == allocation->number
                                       ? last->argument
                                       : pointer_into(&pointers, allocation, site);
            last = allocation;
        }
    }
}
