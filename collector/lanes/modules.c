#include "collector/lanes/modules.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "collector/collector.h"
#include "collector/journal.h"
#include "collector/lanes/allocations.h"
#include "collector/program/names.h"
#include "collector/vendor/driver.h"
#include "common/map.h"

extern const char patch_fatbin[];

/* Headers before CUDA 12.9 lack these. */
enum {
    BULK_COPY_SHARED_TO_GLOBAL = 35,
    BULK_COPY_SHARED_TO_SHARED,
    BULK_REDUCTION_SHARED_TO_GLOBAL,
    BULK_REDUCTION_SHARED_TO_SHARED
};

static const struct {
    int instruction;
    const char *callback;
} patches[] = {
    {SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, "sectorlens_global"},
    {SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, "sectorlens_shared"},
    {SANITIZER_INSTRUCTION_LOCAL_MEMORY_ACCESS, "sectorlens_local"},
    {SANITIZER_INSTRUCTION_MEMCPY_ASYNC, "sectorlens_async"},
    {SANITIZER_INSTRUCTION_MATRIX_MEMORY_ACCESS, "sectorlens_matrix"},
    {SANITIZER_INSTRUCTION_REMOTE_SHARED_MEMORY_ACCESS, "sectorlens_remote"},
    {SANITIZER_INSTRUCTION_ASYNC_STORE, "sectorlens_remote_store"},
    {SANITIZER_INSTRUCTION_ASYNC_REDUCTION, "sectorlens_remote_reduce"},
    {SANITIZER_INSTRUCTION_BULK_COPY_GLOBAL_TO_SHARED, "sectorlens_bulk_load"},
    {BULK_COPY_SHARED_TO_GLOBAL, "sectorlens_bulk_store"},
    {BULK_REDUCTION_SHARED_TO_GLOBAL, "sectorlens_bulk_reduce"},
    {BULK_COPY_SHARED_TO_SHARED, "sectorlens_bulk_remote_store"},
    {BULK_REDUCTION_SHARED_TO_SHARED, "sectorlens_bulk_remote_reduce"},
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct module *modules;

/* The API wants its patching calls one at a time. Adding the patches may itself load a module. */
static pthread_mutex_t patch_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool patching;
static struct map contexts_with_patches;

/* The benchmark measures the cost of patching alone by naming a fatbin whose callbacks are empty.
 */
static SanitizerResult add_patches(CUcontext context) {
    const char *file = getenv("SECTORLENS_BENCHMARK_PATCH");
    return file ? sanitizer.sanitizerAddPatchesFromFile(file, context)
                : sanitizer.sanitizerAddPatches(patch_fatbin, context);
}

static SanitizerResult add_patches_once(CUcontext context) {
    if (map_find(&contexts_with_patches, (uintptr_t)context))
        return SANITIZER_SUCCESS;
    SanitizerResult result = add_patches(context);
    if (!result)
        map_obtain(&contexts_with_patches, (uintptr_t)context, sizeof(uint64_t));
    else if (driver_version() / 1000 < CUDA_VERSION / 1000)
        journal_warn("patch_failed",
                     "the driver, which supports CUDA %d, cannot load a patch that was built with "
                     "CUDA %d (%s): build sectorlens with a toolkit of the driver's version",
                     driver_version() / 1000, CUDA_VERSION / 1000, sanitizer_error_name(result));
    return result;
}

/* Only global accesses are needed. An older library lacks the newest instructions as a matter of
 * course, and the user is told of any other that is refused. */
static SanitizerResult choose_instructions(CUmodule module) {
    for (size_t i = 0; i < COUNT_OF(patches); i++) {
        int instruction = patches[i].instruction;
        SanitizerResult result = sanitizer.sanitizerPatchInstructions(
            (Sanitizer_InstructionId)instruction, module, patches[i].callback);
        if (result && instruction == SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS)
            return result;
        if (result && instruction < BULK_COPY_SHARED_TO_GLOBAL)
            journal_warn("patch_incomplete",
                         "%s refuses to patch %s accesses (%s), so traces lack them",
                         sanitizer_path, patches[i].callback + strlen("sectorlens_"),
                         sanitizer_error_name(result));
    }
    return SANITIZER_SUCCESS;
}

static SanitizerResult patch(const struct module *module) {
    SanitizerResult result = add_patches_once(module->context);
    if (!result)
        result = choose_instructions(module->handle);
    return result ? result : sanitizer.sanitizerPatchModule(module->handle);
}

bool module_set_patched(struct module *module, bool patched) {
    if (module->patched == patched || module->unpatchable)
        return module->patched == patched;
    pthread_mutex_lock(&patch_lock);
    patching = true;
    SanitizerResult result =
        patched ? patch(module) : sanitizer.sanitizerUnpatchModule(module->handle);
    patching = false;
    pthread_mutex_unlock(&patch_lock);
    if (result)
        journal_warn("patch_failed",
                     "the Sanitizer API cannot patch some of the program's code: %s",
                     sanitizer_error_name(result));
    else
        module->patched = patched;
    module->unpatchable = result != SANITIZER_SUCCESS;
    return !result;
}

void modules_loaded(const Sanitizer_ResourceModuleData *loaded) {
    struct module *module = patching ? NULL : calloc(1, sizeof *module);
    if (!module)
        return;
    *module = (struct module){.handle = loaded->module, .context = loaded->context, .patience = 1};
    if (loaded->pCubin)
        cubin_read(&module->cubin, loaded->pCubin, loaded->cubinSize);
    module->code = calloc(module->cubin.function_count + 1, sizeof *module->code);
    module->unpatchable = !module->code;
    size_t peers = 0;
    for (size_t i = 0; module->code && i < module->cubin.function_count; i++) {
        module->code[i] = (struct code){module, &module->cubin.functions[i]};
        peers += !options.peer_kernels && name_is_peer_kernel(module->cubin.functions[i].name);
    }
    module->mostly_peers = 2 * peers > module->cubin.function_count;
    module_set_patched(module, !module->mostly_peers);
    pthread_mutex_lock(&list_lock);
    module->next = modules;
    modules = module;
    pthread_mutex_unlock(&list_lock);
}

static struct module *find(CUmodule handle) {
    struct module *module = modules;
    while (module && (module->handle != handle || module->unloaded))
        module = module->next;
    return module;
}

struct module *modules_find(CUmodule handle) {
    pthread_mutex_lock(&list_lock);
    struct module *module = find(handle);
    pthread_mutex_unlock(&list_lock);
    return module;
}

void modules_unloading(CUmodule handle) {
    pthread_mutex_lock(&list_lock);
    struct module *module = find(handle);
    if (module)
        module->unloaded = true;
    pthread_mutex_unlock(&list_lock);
}

static void remove_modules(CUcontext context, bool all) {
    pthread_mutex_lock(&list_lock);
    for (struct module **link = &modules; *link;) {
        struct module *module = *link;
        if (module->context != context || !(all || module->unloaded)) {
            link = &module->next;
            continue;
        }
        *link = module->next;
        for (size_t i = 0; module->code && i < module->cubin.function_count; i++)
            free(module->code[i].parameters);
        cubin_free(&module->cubin);
        free(module->code);
        free(module);
    }
    pthread_mutex_unlock(&list_lock);
}

void modules_sweep(CUcontext context) {
    remove_modules(context, false);
}

void modules_context_ends(CUcontext context) {
    remove_modules(context, true);
    pthread_mutex_lock(&patch_lock);
    free(map_take(&contexts_with_patches, (uintptr_t)context));
    pthread_mutex_unlock(&patch_lock);
}

static struct module *first_unpatched(CUcontext context) {
    pthread_mutex_lock(&list_lock);
    struct module *module = modules;
    while (module && (module->context != context || module->unloaded || module->patched ||
                      module->unpatchable || module->mostly_peers))
        module = module->next;
    pthread_mutex_unlock(&list_lock);
    return module;
}

bool modules_all_patched(CUcontext context) {
    return !first_unpatched(context);
}

void modules_patch_all(CUcontext context) {
    for (struct module *module; (module = first_unpatched(context));)
        module_set_patched(module, true);
}

void module_note_variables(struct module *module, int64_t now) {
    for (size_t i = 0; !module->variables_noted && i < module->cubin.variable_count; i++) {
        CUdeviceptr address;
        size_t size;
        if (driver.cuModuleGetGlobal(&address, &size, module->handle, module->cubin.variables[i]) ==
            CUDA_SUCCESS)
            allocations_add(address, size, "variable", now);
    }
    module->variables_noted = true;
}

static void locate(struct code *code) {
    uint64_t size;
    if (!code->address && sanitizer.sanitizerGetFunctionPcAndSize(
                              code->module->handle, code->function->name, &code->address, &size))
        code->address = 0;
}

struct code *module_kernel(struct module *module, const char *name) {
    const struct cubin_function *function =
        module->code && name ? cubin_find(&module->cubin, name) : NULL;
    struct code *kernel = function ? &module->code[function - module->cubin.functions] : NULL;
    if (!kernel || kernel->address)
        return kernel;
    locate(kernel);
    for (size_t i = 0; i < module->cubin.function_count; i++)
        if (!module->cubin.functions[i].is_kernel)
            locate(&module->code[i]);
    return kernel;
}

static bool holds(const struct code *code, uint64_t pc) {
    return code->address && pc - code->address < code->function->size;
}

static const struct code *code_in(const struct module *module, uint64_t pc) {
    for (size_t i = 0; module->code && i < module->cubin.function_count; i++)
        if (holds(&module->code[i], pc))
            return &module->code[i];
    return NULL;
}

const struct code *module_code_at(const struct code *kernel, uint64_t pc) {
    if (holds(kernel, pc))
        return kernel;
    return code_in(kernel->module, pc);
}

const struct code *module_child_code_at(const struct code *kernel, uint64_t pc) {
    const struct module *home = kernel->module;
    const struct code *code = module_code_at(kernel, pc);
    pthread_mutex_lock(&list_lock);
    for (const struct module *module = modules; module && !code; module = module->next)
        if (module->context == home->context && module->launched)
            code = code_in(module, pc);
    pthread_mutex_unlock(&list_lock);
    return code;
}

void module_locate_all(struct module *module) {
    for (size_t i = 0; module->code && !module->all_located && i < module->cubin.function_count;
         i++)
        locate(&module->code[i]);
    module->all_located = true;
}
