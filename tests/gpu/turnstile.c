/* CUPTI, except that a process waits for its turn before it takes the GPU's counters. The tests
 * use it to start the next programs while one is being counted; see turns.py. */
#include <stdbool.h>

#include <cupti_range_profiler.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

/* A byte in the file asks for the turn, and its lock is free once the turn has come. */
CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params *pParams) {
    const char *path = getenv("TURNSTILE");
    int file = path ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (file < 0 || write(file, "?", 1) != 1 || flock(file, LOCK_SH) != 0)
        abort();
    close(file);
    __typeof__(cuptiRangeProfilerEnable) *real =
        (__typeof__(cuptiRangeProfilerEnable) *)dlsym(RTLD_NEXT, "cuptiRangeProfilerEnable");
    return real(pParams);
}
