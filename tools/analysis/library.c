#include "tools/analysis/library.h"

#include <string.h>

/* Template arguments do not count, since a user's kernel may take a library's types. */
static bool has_library_name(const char *name) {
    static const char *const marks[] = {"at::native", "cub::",    "thrust::", "cutlass", "cublas",
                                        "cudnn",      "cusparse", "_xmma_",   "nvjet_",  "nccl"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (memmem(name, strcspn(name, "<"), marks[i], strlen(marks[i])))
            return true;
    return false;
}

bool kernel_is_library(const struct kernel *kernel) {
    bool has_lines = false;
    EACH_ITEM (site, kernel->sites) {
        if (site->row->file && !site->in_library)
            return false;
        has_lines |= site->row->file != NULL;
    }
    return has_lines || has_library_name(kernel->recorded->name);
}
