#include "collector/origins/native.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

struct walk {
    uintptr_t *addresses;
    size_t count, most;
    struct span stop;
};

static bool holds(struct span span, uintptr_t address) {
    return address >= span.start && address < span.end;
}

/* A return address may belong to the next line, or the next function. The byte before does not. */
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *data) {
    struct walk *walk = data;
    uintptr_t address = _Unwind_GetIP(context);
    if (!address || walk->count == walk->most || holds(walk->stop, address))
        return _URC_END_OF_STACK;
    walk->addresses[walk->count++] = address - 1;
    return _URC_NO_REASON;
}

size_t native_addresses(uintptr_t *addresses, size_t most, struct span stop) {
    struct walk walk = {.most = most, .stop = stop};
    walk.addresses = addresses;
    _Unwind_Backtrace(visit_frame, &walk);
    return walk.count;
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
