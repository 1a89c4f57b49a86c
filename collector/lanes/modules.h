/* The program's loaded modules: their patches, and what an address in their code means. */
#ifndef SECTORLENS_MODULES_H
#define SECTORLENS_MODULES_H

#include "collector/lanes/cubin.h"
#include "collector/vendor/sanitizer_library.h"

struct parameter {
    size_t offset, size;
};

/* One for each of a module's cubin functions. */
struct code {
    struct module *module;
    const struct cubin_function *function;
    uint64_t address;      /* 0 until it is known to be loaded */
    size_t sites, entries; /* the most that one shard of a launch has had; 0 before the first */
    struct parameter *parameters;
    size_t parameter_count;
    bool parameters_known;
};

/* Apart from `next` and `unloaded`, its members belong to whoever holds its device's lock. */
struct module {
    struct module *next;
    CUmodule handle;
    CUcontext context;
    struct cubin cubin;
    struct code *code;
    bool unloaded;
    bool patched, unpatchable;
    bool mostly_peers; /* NCCL and the like: patched only if another of its kernels is wanted */
    bool variables_noted, all_located;
    bool launched;               /* so its code may be running */
    uint32_t excluded, patience; /* excluded launches in a row, and how many it stays patched for */
};

/* From the Sanitizer's callbacks, on any thread. A new module is patched. */
void modules_loaded(const Sanitizer_ResourceModuleData *loaded);
void modules_unloading(CUmodule handle);

/* The rest need the device's lock. A module lasts until a sweep after its unloading. */
struct module *modules_find(CUmodule handle);
void modules_sweep(CUcontext context);
void modules_context_ends(CUcontext context);

/* None of the module's code may be running. Returns whether it is now as asked. */
bool module_set_patched(struct module *module, bool patched);
bool modules_all_patched(CUcontext context);
void modules_patch_all(CUcontext context);

/* Adds its variables to the allocations, since the Sanitizer API does not report them. */
void module_note_variables(struct module *module, int64_t now);

/* A kernel that is being launched; this also learns where its callees are. NULL if unknown. */
struct code *module_kernel(struct module *module, const char *name);

/* Before a launch that may start any of its kernels from the device. The Sanitizer API is asked
 * here, inside its callback, rather than by a harvest on our own thread or during the exit. */
void module_locate_all(struct module *module);

/* The function, of those that `kernel` may call, that holds `pc`. NULL if there is none. */
const struct code *module_code_at(const struct code *kernel, uint64_t pc);

/* The same for a grid that `kernel` launched from the device, or for any node of its graph. */
const struct code *module_child_code_at(const struct code *kernel, uint64_t pc);

#endif
