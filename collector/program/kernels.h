/* The kernels that a process has launched. They are kept until it ends. */
#ifndef SECTORLENS_KERNELS_H
#define SECTORLENS_KERNELS_H

#include <stdatomic.h>

#include "collector/vendor/driver.h"
#include "schema/rows.h"

struct kernel {
    uint64_t key;
    struct kernel_row row;
    bool wanted;                      /* by -k and --exclude-kernel */
    bool excluded;                    /* by the latter */
    bool peer;                        /* waits for kernels on other GPUs */
    atomic_bool launches_from_device; /* it may: its module can */
};

/* Both are thread-safe, and give a placeholder where the name is not to be had. */
const struct kernel *kernel_named(const char *mangled);
const struct kernel *kernel_of(CUfunction handle);

/* Each may be UNKNOWN. */
struct resources {
    int64_t registers, local_bytes; /* of a thread */
    int64_t shared_bytes;           /* of a block */
};

/* What a kernel was compiled to need. Loads it if need be. */
struct resources kernel_resources(CUfunction handle);

static inline struct resources resources_with(struct resources fixed, uint32_t dynamic_shared) {
    if (fixed.shared_bytes != UNKNOWN)
        fixed.shared_bytes += dynamic_shared;
    return fixed;
}

/* At exit: says so if -k took no kernel, and would have with --kernel-name-base demangled. */
void kernels_suggest_name_base(void);

/* Notes the kernels of a module that can launch kernels or graphs from the device. Thread-safe. */
void kernels_module_loaded(const void *cubin, size_t size);

#endif
