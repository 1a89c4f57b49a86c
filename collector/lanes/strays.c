#include "collector/lanes/strays.h"

#include <stdlib.h>

#include "collector/lanes/allocations.h"
#include "collector/lanes/sites.h"

#define MAX_HARMLESS_STRAYS 1000

/* Where the shape is not known, the whole number stands as x. */
static void split_index(uint64_t index, const uint32_t *size, uint32_t coordinates[3]) {
    coordinates[0] = (uint32_t)(size ? index % size[0] : index);
    coordinates[1] = size ? (uint32_t)(index / size[0] % size[1]) : 0;
    coordinates[2] = size ? (uint32_t)(index / size[0] / size[1]) : 0;
}

/* One lane's access. */
struct access {
    const struct launch *launch;
    const struct site_row *site;
    const struct table_origin *origin;
    uint64_t address, thread;
};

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

/* Before Hopper, the driver's own shared memory follows the last granule of the program's. */
static bool overruns_shared(const struct stray_row *stray, uint32_t shared_start) {
    int64_t offset = (int64_t)stray->address;
    return stray->shared_bytes != UNKNOWN && offset + stray->site->width > stray->shared_bytes &&
           (shared_start || offset < roundup(stray->shared_bytes, SHARED_GRANULE));
}

/* Returns whether a global access lies outside every allocation. */
static bool describe(struct stray_row *stray, const struct access *access, uint32_t shared_start) {
    const struct launch_row *row = &access->launch->row;
    bool own = is_own_grid(access->launch, access->origin);
    *stray = (struct stray_row){.site = access->site,
                                .address = access->address,
                                .shared_bytes = own ? row->shared_bytes : UNKNOWN};
    split_index(access->thread / MAX_BLOCK_THREADS, own ? row->shape.grid : NULL, stray->block);
    split_index(access->thread % MAX_BLOCK_THREADS, own ? row->shape.block : NULL, stray->thread);
    if (access->site->space == SPACE_SHARED) {
        /* A negative index has wrapped around. */
        int64_t offset = (int64_t)(access->address & SHARED_OFFSET_MASK);
        if (offset > SHARED_OFFSET_MASK / 2)
            offset -= SHARED_OFFSET_MASK + 1;
        stray->address = (uint64_t)(offset - shared_start);
        stray->problem = ACCESS_SHARED_OVERRUN;
    }
    return access->site->space == SPACE_GLOBAL &&
           allocations_place(stray->address, stray->site->width, row->seq, &stray->nearest) ==
               OUTSIDE;
}

/* Of a site's accesses the farthest is shown, and of misaligned ones the earliest. */
static bool tells_more(const struct stray_row *stray, const struct stray_row *other) {
    if (stray->problem != other->problem)
        return stray->problem == ACCESS_MISALIGNED;
    if (stray->problem == ACCESS_MISALIGNED)
        return stray->address < other->address;
    return distance_of(stray) > distance_of(other);
}

static void add(struct trace_rows *trace, const struct stray_row *stray) {
    size_t capacity = trace->stray_count;
    for (struct stray_row *other = trace->strays; other < trace->strays + trace->stray_count;
         other++) {
        if (other->site == stray->site) {
            if (tells_more(stray, other))
                *other = *stray;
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
                        const struct table_entry *entry, const struct table_copy *table) {
    static atomic_int found;
    struct trace_rows *trace = launch->row.trace;
    for (enum extreme which = LOWEST; which <= HIGHEST && found < MAX_HARMLESS_STRAYS; which++) {
        const struct table_extreme *extreme = &entry->extremes[which];
        if (!extreme->value || site->space == SPACE_LOCAL)
            continue;
        struct access access = {.launch = launch,
                                .site = site,
                                .origin = &entry->origin,
                                .address = which == LOWEST ? ~extreme->value : extreme->value,
                                .thread = thread_of(extreme)};
        struct stray_row stray;
        size_t before = trace->stray_count;
        bool outside = describe(&stray, &access, table->shared_start);
        if (site->space == SPACE_SHARED ? overruns_shared(&stray, table->shared_start)
                                        : outside && is_in_slack(&stray))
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

/* A shared access is in the ring only if it is wrong. */
static void check_crossing(struct launch *launch, const struct table_crossing *crossing,
                           uint32_t shared_start) {
    struct access access = {.launch = launch,
                            .site = site_of(launch, &crossing->origin),
                            .origin = &crossing->origin,
                            .address = crossing->address,
                            .thread = crossing->thread};
    struct stray_row stray;
    if (!access.site)
        return;
    bool outside = describe(&stray, &access, shared_start);
    if (access.address % access.site->width)
        stray.problem = ACCESS_MISALIGNED;
    if ((outside || stray.problem != ACCESS_OUTSIDE) &&
        (launch->row.trace || (launch->row.trace = calloc(1, sizeof(struct trace_rows)))))
        add(launch->row.trace, &stray);
}

void strays_find_after_fault(struct context *context, const struct table_copy *table) {
    for (size_t i = 0; i < TABLE_CROSSINGS; i++) {
        const struct table_crossing *crossing = &table->crossings[i];
        if (!crossing->origin.pc || !crossing->origin.kind)
            continue;
        struct launch *launch = launch_of(&context->pending, &crossing->origin);
        if (launch && !context_reached(context, launch->marker)) {
            launch->seen_running = true;
            check_crossing(launch, crossing, table->shared_start);
        }
    }
}
