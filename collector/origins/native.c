#include "collector/origins/native.h"

#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#define BUCKETS 1021
#define MAX_KNOWN_WALKS 4096

/* A return address, and the place on the stack that holds it. */
struct step {
    const uintptr_t *slot;
    uintptr_t address;
};

/* Unwinding is slow, and a program launches from few places. So a walk is kept, and is taken again
 * when it starts at the same depth and each of its slots still holds its address. */
struct walk {
    const struct walk *next;
    const void *start;
    struct span stop;
    size_t count;
    struct step steps[MAX_NATIVE_FRAMES];
};

static _Atomic(const struct walk *) known_walks[BUCKETS]; /* never changed or freed */
static atomic_size_t known_count;

static bool holds(struct span span, uintptr_t address) {
    return address >= span.start && address < span.end;
}

/* x86-64 keeps a return address just below the caller's frame. The walk's own frames are left out.
 */
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *data) {
    struct walk *walk = data;
    const struct step step = {.slot = (const uintptr_t *)_Unwind_GetCFA(context) - 1,
                              .address = _Unwind_GetIP(context)};
    if (!step.address || walk->count == MAX_NATIVE_FRAMES)
        return _URC_END_OF_STACK;
    if (walk->count || (uintptr_t)step.slot >= (uintptr_t)walk->start)
        walk->steps[walk->count++] = step;
    return holds(walk->stop, step.address) ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Innermost first, so that a slot is read only if the calls below it lead there. */
static bool is_on_stack(const struct walk *walk) {
    for (size_t i = 0; i < walk->count; i++)
        if (*walk->steps[i].slot != walk->steps[i].address)
            return false;
    return walk->count > 0;
}

static void remember(const struct walk *walk, _Atomic(const struct walk *) *bucket) {
    const size_t size = offsetof(struct walk, steps) + walk->count * sizeof *walk->steps;
    struct walk *kept = is_on_stack(walk) && known_count++ < MAX_KNOWN_WALKS ? malloc(size) : NULL;
    if (!kept)
        return;
    memcpy(kept, walk, size);
    while (!atomic_compare_exchange_weak(bucket, &kept->next, kept))
        continue;
}

/* A return address may belong to the next line, or the next function. The byte before does not. */
static size_t list_addresses(const struct walk *walk, uintptr_t *addresses) {
    size_t count = 0;
    for (; count < walk->count && !holds(walk->stop, walk->steps[count].address); count++)
        addresses[count] = walk->steps[count].address - 1;
    return count;
}

size_t native_addresses(uintptr_t addresses[MAX_NATIVE_FRAMES], struct span stop) {
    const void *start = __builtin_frame_address(0);
    _Atomic(const struct walk *) *bucket = &known_walks[(uintptr_t)start % BUCKETS];
    for (const struct walk *known = *bucket; known; known = known->next)
        if (known->start == start && known->stop.start == stop.start && is_on_stack(known))
            return list_addresses(known, addresses);
    struct walk walk = {.start = start, .stop = stop};
    _Unwind_Backtrace(visit_frame, &walk);
    remember(&walk, bucket);
    return list_addresses(&walk, addresses);
}

struct search {
    uintptr_t address, load_bias;
    struct span segment;
    const char *name;
};

static int visit_object(struct dl_phdr_info *object, size_t size, void *data) {
    struct search *search = data;
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        uintptr_t start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
        struct span segment = {.start = start, .end = start + object->dlpi_phdr[i].p_memsz};
        if (object->dlpi_phdr[i].p_type == PT_LOAD && holds(segment, search->address)) {
            search->segment = segment;
            search->load_bias = object->dlpi_addr;
            search->name = object->dlpi_name;
            return 1;
        }
    }
    return 0;
}

struct span native_segment(const void *address) {
    struct search search = {.address = (uintptr_t)address};
    dl_iterate_phdr(visit_object, &search);
    return search.segment;
}

/* The loader has no name for the executable, and a relative one for what was opened by one. */
bool native_locate(struct raw_frame *frame, uintptr_t address) {
    struct search search = {.address = address};
    char path[PATH_MAX];
    if (!dl_iterate_phdr(visit_object, &search))
        return false;
    if (search.name[0] != '/' && realpath(*search.name ? search.name : "/proc/self/exe", path))
        search.name = path;
    *frame = (struct raw_frame){.file = code_file_at(search.name),
                                .address = address,
                                .offset = address - search.load_bias};
    return frame->file != NULL;
}
