#include "common/paths.h"

#include <string.h>

bool path_is_toolkit(const char *path) {
    static const char *const marks[] = {
        "/bin/../include/",  "/bin/..//include/", "-linux/include/", "/cuda/include/",
        "/include/cccl/",    "/usr/include/",     "/usr/local/cuda", "/usr/lib/",
        "-packages/nvidia/", "/triton/language/"};
    return contains_any(path, marks, COUNT_OF(marks));
}

static bool is_installed(const char *path) {
    static const char *const marks[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                        "/lib64/", "/include/c++/"};
    return path_is_toolkit(path) || contains_any(path, marks, COUNT_OF(marks));
}

bool source_is_generated(const char *path) {
    static const char *const marks[] = {"/torchinductor_", "/.triton/", ".cudafe1.", "/tmpxft_",
                                        "/.cupy/"};
    return contains_any(path, marks, COUNT_OF(marks));
}

/* Python gives code with no file a name in angle brackets. Only what was typed is the user's. */
bool source_is_own(const char *path) {
    static const char *const typed[] = {"<stdin", "<python-input-", "<ipython-input-"};
    if (path[0] == '<')
        return contains_any(path, typed, COUNT_OF(typed));
    return !is_installed(path) && !source_is_generated(path);
}

/* `python -c` runs its text as the module <string>, where libraries define only functions. */
bool frame_is_own(const char *path, const char *function) {
    return source_is_own(path) ||
           (function && strcmp(path, "<string>") == 0 && strcmp(function, "<module>") == 0);
}

bool object_is_own(const char *path) {
    static const char *const marks[] = {"/libtorch_", "/libc10",     "/libcuda", "/libcudnn",
                                        "/libcublas", "/libpython3", "/libc.so", "/libstdc++"};
    return source_is_own(path) && !contains_any(path, marks, COUNT_OF(marks));
}
