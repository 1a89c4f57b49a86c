#include "collector/lanes/strays.h"

#include <stdlib.h>

#include "collector/lanes/allocations.h"
#include "collector/lanes/sites.h"

#define MAX_HARMLESS_STRAYS 1000

static void split_index(uint64_t index, const uint32_t size[3], uint32_t coordinates[3]) {
    coordinates[0] = (uint32_t)(index % size[0]);
    coordinates[1] = (uint32_t)(index / size[0] % size[1]);
    coordinates[2] = (uint32_t)(index / size[0] / size[1]);
}

static uint64_t distance_of(const struct stray_row *stray) {
    const struct allocation_row *nearest = &stray->nearest;
    return stray->address < nearest->address
               ? nearest->address - stray->address
               : stray->address - nearest->address - nearest->size + stray->site->width;
}

/* An access that did not fault was to mapped memory: the slack in an allocation's pages, or else
 * memory that the driver keeps for the device heap, kernel parameters and the like. */
static bool is_in_slack(const struct stray_row *stray) {
    const struct allocation_row *nearest = &stray->nearest;
    uint64_t page = stray->address >> GPU_PAGE_LOG2;
    return nearest->number && nearest->number < FIRST_INTERNAL_ALLOCATION &&
           page >= nearest->address >> GPU_PAGE_LOG2 &&
           page <= (nearest->address + nearest->size - 1) >> GPU_PAGE_LOG2;
}

static bool place(struct stray_row *stray, const struct launch_row *launch, uint64_t thread) {
    if (allocations_place(stray->address, stray->site->width, launch->seq, &stray->nearest) !=
        OUTSIDE)
        return false;
    split_index(thread / MAX_BLOCK_THREADS, launch->shape.grid, stray->block);
    split_index(thread % MAX_BLOCK_THREADS, launch->shape.block, stray->thread);
    return true;
}

static void add(struct trace_rows *trace, const struct stray_row *stray) {
    size_t capacity = trace->stray_count;
    for (struct stray_row *other = trace->strays; other < trace->strays + trace->stray_count;
         other++) {
        if (other->site == stray->site) {
            *other = distance_of(stray) > distance_of(other) ? *stray : *other;
            return;
        }
    }
    if (reserve(&trace->strays, &capacity, trace->stray_count, sizeof *stray))
        trace->strays[trace->stray_count++] = *stray;
}

/* A witness that holds an earlier value was not raised, because the thread's part was 0. */
static uint64_t thread_of(const struct table_extreme *extreme) {
    uint64_t thread = 0;
    for (unsigned i = 0; i < WITNESS_WORDS; i++)
        if ((extreme->witness[i] ^ extreme->value << WITNESS_BITS) >> WITNESS_BITS == 0)
            thread |= (extreme->witness[i] ^ extreme->value << WITNESS_BITS) << WITNESS_BITS * i;
    return thread;
}

void strays_check_entry(struct launch *launch, const struct site_row *site,
                        const struct table_entry *entry) {
    static atomic_int found;
    struct trace_rows *trace = launch->row.trace;
    for (enum extreme which = LOWEST; which <= HIGHEST && found < MAX_HARMLESS_STRAYS; which++) {
        const struct table_extreme *extreme = &entry->extremes[which];
        struct stray_row stray = {site, which == LOWEST ? ~extreme->value : extreme->value};
        size_t before = trace->stray_count;
        if (extreme->value && place(&stray, &launch->row, thread_of(extreme)) &&
            is_in_slack(&stray))
            add(trace, &stray);
        found += trace->stray_count > before;
    }
}

static struct launch *launch_of(struct launch_list *pending, const struct table_origin *origin) {
    for (struct launch *launch = pending->items; launch < pending->items + pending->count; launch++)
        if (share_of(launch)->tag == origin->tag &&
            (launch->row.kind != KIND_GRAPH_NODE || share_of(launch)->grid_id == origin->grid_id))
            return launch;
    return NULL;
}

void strays_find_after_fault(struct context *context,
                             const struct table_crossing crossings[TABLE_CROSSINGS]) {
    for (const struct table_crossing *crossing = crossings; crossing < crossings + TABLE_CROSSINGS;
         crossing++) {
        struct launch *launch = crossing->origin.pc && crossing->origin.kind
                                    ? launch_of(&context->pending, &crossing->origin)
                                    : NULL;
        struct stray_row stray = {
            launch ? site_of(share_of(launch)->code, &crossing->origin) : NULL, crossing->address};
        if (!launch || !stray.site || context_reached(context, launch->marker))
            continue;
        launch->seen_running = true;
        if (place(&stray, &launch->row, crossing->thread) &&
            (launch->row.trace || (launch->row.trace = calloc(1, sizeof(struct trace_rows)))))
            add(launch->row.trace, &stray);
    }
}
