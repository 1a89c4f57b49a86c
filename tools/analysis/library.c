#include "tools/analysis/library.h"

#include <string.h>

/* Template arguments do not count, since a user's kernel may take a library's types. */
static bool name_has(const struct kernel *kernel, const char *mark) {
    const char *name = kernel->recorded->name;
    return memmem(name, strcspn(name, "<"), mark, strlen(mark)) != NULL;
}

static bool has_library_name(const struct kernel *kernel) {
    static const char *const marks[] = {"at::native", "cub::",    "thrust::", "cutlass", "cublas",
                                        "cudnn",      "cusparse", "_xmma_",   "nvjet_",  "nccl"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (name_has(kernel, marks[i]))
            return true;
    return false;
}

static bool launched_by_library(const struct kernel *kernel) {
    static const char *const marks[] = {
        "/libtorch_cuda", "/libcudnn",       "/libcublas",     "/libcufft",       "/libcusolver",
        "/libcusparse",   "/libcurand",      "/libcutensor",   "/libnccl",        "/libnpp",
        "/libnvinfer",    "/libonnxruntime", "/libtensorflow", "/xla_cuda_plugin"};
    const char *launcher = kernel->recorded->origin.launcher;
    return launcher && contains_any(launcher, marks, COUNT_OF(marks));
}

/* torch.compile and CuPy write these afresh, so they may have source, but an edit would not last.
 */
static bool is_generated(const struct kernel *kernel) {
    const char *name = kernel->recorded->name;
    return starts_with(name, "cupy_") || (starts_with(name, "triton_") && strstr(name, "_fused"));
}

bool kernel_is_library(const struct kernel *kernel) {
    bool has_lines = false;
    if (is_generated(kernel))
        return true;
    EACH_ITEM (site, kernel->sites) {
        if (site->row->file && !site->in_library)
            return false;
        has_lines |= site->row->file != NULL;
    }
    return has_lines || has_library_name(kernel) || launched_by_library(kernel);
}

bool kernel_is_cudnn(const struct kernel *kernel) {
    const char *launcher = kernel->recorded->origin.launcher;
    return name_has(kernel, "cudnn") || (launcher && strstr(launcher, "/libcudnn"));
}

bool kernel_is_pytorch(const struct kernel *kernel) {
    return name_has(kernel, "at::native");
}

/* A kernel that is not listed gets no advice, which is better than wrong advice. */
enum family family_of(const struct kernel *kernel) {
    static const struct {
        const char *start;  /* of the base name */
        const char *within; /* the whole name */
        enum family family;
    } families[] = {
        {"nchwToNhwc", "", FAMILY_CONVERSION},
        {"nhwcToNchw", "", FAMILY_CONVERSION},
        {"elementwise_kernel", "direct_copy", FAMILY_COPY},
        {"elementwise_kernel", "", FAMILY_ELEMENTWISE},
        {"unrolled_elementwise_kernel", "", FAMILY_ELEMENTWISE},
        {"index_elementwise_kernel", "index_", FAMILY_GATHER},
        {"_scatter_gather_elementwise_kernel", "", FAMILY_GATHER},
        {"indexSelect", "", FAMILY_GATHER},
        {"indexFunc", "", FAMILY_GATHER},
        {"CatArrayBatchedCopy", "", FAMILY_JOIN},
        {"cunn_SpatialSoftMax", "", FAMILY_OUTER_SOFTMAX},
        {"reduce_kernel", "at::native", FAMILY_ADAPTIVE},
        {"triton_", "_fused", FAMILY_ADAPTIVE},
        {"cupy_take", "", FAMILY_GATHER},
        {"cupy_copy__", "", FAMILY_COPY},
        {"cupy_", "__", FAMILY_ELEMENTWISE}, /* a ufunc's name ends in its types */
    };
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (starts_with(kernel->recorded->base_name, families[i].start) &&
            strstr(kernel->recorded->name, families[i].within))
            return kernel_is_library(kernel) ? families[i].family : FAMILY_TUNED;
    return FAMILY_TUNED;
}
