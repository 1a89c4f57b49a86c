#include "tools/wording/names.h"

#include <inttypes.h>
#include <string.h>

#define HASH_LETTERS 32

const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Compilers name their files by a hash, which says nothing. CuPy's holds the user's own string. */
static const char *source_name(const char *path) {
    const char *name = file_name(path);
    const size_t stem = strspn(name, "0123456789abcdefghijklmnopqrstuvwxyz");
    if (stem < HASH_LETTERS || name[stem] != '.')
        return name;
    if (strstr(name, ".cubin.cu") || strstr(path, "cupy"))
        return "(CuPy source)";
    return format("%.6s...%s", name, name + stem + 1);
}

const char *site_place(const struct site_row *site) {
    return site->file ? format("%s:%u", source_name(site->file), site->line)
                      : format("offset 0x%x", site->pc);
}

static const char *instruction_text(const struct site_row *site) {
    if (is_async_copy(site->instruction))
        return "cp.async";
    if (site->instruction == INSTRUCTION_MATRIX)
        return site->op == OP_LOAD ? "ldmatrix" : "stmatrix";
    if (site->instruction == INSTRUCTION_PLAIN)
        return op_names[site->op];
    return format("%s %s", instruction_names[site->instruction], op_names[site->op]);
}

const char *site_kind(const struct site_row *site) {
    if (site->space == SPACE_GLOBAL)
        return format("%u-byte %s", site->width, instruction_text(site));
    return format("%u-byte %s %s", site->width, space_names[site->space], instruction_text(site));
}

const char *cost_unit(enum space space) {
    return space == SPACE_SHARED ? "wavefront" : "sector";
}

static const char *argument_name(const struct pointer_argument *argument) {
    const char *name = argument->name ? argument->name : format("arg%u", argument->position);
    return argument->is_member ? format("%s_%u", name, argument->offset) : name;
}

uint64_t array_start(const struct allocation_row *allocation) {
    return allocation->argument ? allocation->argument->address : allocation->address;
}

const char *array_name(enum space space, const struct allocation_row *allocation) {
    if (space != SPACE_GLOBAL)
        return space_names[space];
    if (allocation->argument)
        return argument_name(allocation->argument);
    if (allocation->number >= FIRST_INTERNAL_ALLOCATION)
        return allocation->kind;
    return format("alloc%" PRId64, allocation->number);
}

const char *address_text(enum space space, const struct allocation_row *allocation,
                         uint64_t address) {
    if (space == SPACE_GLOBAL && !allocation->number)
        return format("0x%" PRIx64, address);
    const char *array = array_name(space, allocation);
    int64_t offset = (int64_t)(address - array_start(allocation));
    if (offset < 0)
        return format("%s - %" PRIu64, array, -(uint64_t)offset);
    return offset ? format("%s + %" PRId64, array, offset) : array;
}

static const char *span_text(char axis, uint32_t count) {
    return format("threadIdx.%c 0-%u", axis, count - 1);
}

const char *warp_text(const uint32_t block[3]) {
    const char *text = NULL;
    uint32_t room = WARP_SIZE;
    for (int axis = 0; axis < 3 && room > 1; axis++) {
        uint32_t taken = MIN(block[axis], room);
        if (taken > 1)
            text = text ? format("%s by %s", text, span_text("xyz"[axis], taken))
                        : span_text("xyz"[axis], taken);
        if (taken < room && room % MAX(taken, 1) && volume(block) > WARP_SIZE)
            return format("32 consecutive threads, with threadIdx.x (0-%u) running fastest, so "
                          "warps begin in mid-row",
                          block[0] - 1);
        room /= MAX(taken, 1);
    }
    if (volume(block) < WARP_SIZE)
        return format("%s, with %u of its 32 lanes empty", text ? text : "a single thread",
                      WARP_SIZE - (uint32_t)volume(block));
    return text;
}
