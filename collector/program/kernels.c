#include "collector/program/kernels.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "collector/collector.h"
#include "collector/journal.h"
#include "collector/lanes/cubin.h"
#include "collector/program/names.h"
#include "common/map.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map kernels;
static atomic_bool any_wanted, any_wanted_if_demangled;
static char no_name[] = "(unknown kernel)";
static const struct kernel unknown = {.row = {1, no_name, no_name, no_name}, .wanted = true};

static void describe(struct kernel *kernel, const char *mangled) {
    struct kernel_row *row = &kernel->row;
    row->id = id_from_hash(kernel->key);
    row->mangled = row->mangled ? row->mangled : strdup(mangled);
    row->name = row->name ? row->name : name_readable(mangled);
    row->base_name = row->mangled && row->name ? name_base(row->name) : NULL;
    if (!row->base_name)
        return;
    const char *name = filtered_name(&options.kernel, row->base_name, row->name);
    kernel->wanted = kernel_filter_matches(&options.kernel, name);
    kernel->excluded = kernel_filter_excludes(&options.kernel, name);
    if (kernel->wanted)
        any_wanted = true;
    else if (!kernel->excluded && kernel_filter_matches(&options.kernel, row->name))
        any_wanted_if_demangled = true;
    kernel->peer = !options.peer_kernels && name_is_peer_kernel(mangled);
}

void kernels_suggest_name_base(void) {
    if (!any_wanted && any_wanted_if_demangled)
        journal_warn("name_base",
                     "no kernel's base name matches -k %s, but a whole name does: add "
                     "--kernel-name-base demangled",
                     options.kernel.name);
}

/* NULL without memory. */
static struct kernel *obtain(const char *mangled) {
    pthread_mutex_lock(&lock);
    struct kernel *kernel = map_obtain(&kernels, hash_text(0, mangled), sizeof *kernel);
    if (kernel && !kernel->row.base_name)
        describe(kernel, mangled);
    bool complete = kernel && kernel->row.base_name;
    pthread_mutex_unlock(&lock);
    return complete ? kernel : NULL;
}

const struct kernel *kernel_named(const char *mangled) {
    const struct kernel *kernel = mangled ? obtain(mangled) : NULL;
    return kernel ? kernel : &unknown;
}

const struct kernel *kernel_of(CUfunction handle) {
    const char *name = NULL;
    if (handle && driver.cuKernelGetName(&name, (CUkernel)handle) != CUDA_SUCCESS &&
        driver.cuFuncGetName(&name, handle) != CUDA_SUCCESS)
        name = NULL;
    return kernel_named(name);
}

struct resources kernel_resources(CUfunction handle) {
    CUfunction function = handle ? driver_function(handle) : NULL;
    return (struct resources){
        .registers = driver_function_attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
        .local_bytes = driver_function_attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
        .shared_bytes = driver_function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)};
}

/* Such a module names the device runtime's calls among its symbols. */
static bool can_launch(const void *cubin, size_t size) {
    static const char *const calls[] = {"LaunchDevice", "cudaGraphLaunch"};
    for (size_t i = 0; cubin && i < COUNT_OF(calls); i++)
        if (memmem(cubin, size, calls[i], strlen(calls[i])))
            return true;
    return false;
}

void kernels_module_loaded(const void *cubin, size_t size) {
    struct cubin read;
    if (!can_launch(cubin, size))
        return;
    cubin_read(&read, cubin, size);
    for (size_t i = 0; i < read.function_count; i++) {
        struct kernel *kernel = read.functions[i].is_kernel ? obtain(read.functions[i].name) : NULL;
        if (kernel)
            kernel->launches_from_device = true;
    }
    cubin_free(&read);
}
