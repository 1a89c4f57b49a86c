#include "tools/wording/reasons.h"

#include <string.h>

#include "common/base.h"

#define USE_LANES "`sectorlens record --mode lanes` traces addresses and needs no counters"

/* What to add after the reason's code. */
static const struct {
    const char *reason, *text;
} meanings[] = {
    {"illegal_address", "an illegal address"},
    {"misaligned_address", "a misaligned address"},
    {"assertion", "a failed assert"},
    {"watchdog", "the display watchdog's time limit"},
    {"trap", "a trap or another unspecified launch failure"},
    {"illegal_instruction", "an illegal instruction"},
    {"device_fault", "a fault"},
    {"empty_grid",
     "Integer division usually causes that: round up, as in (n + block - 1) / block."},
    {"empty_block", "Every dimension of a block must be at least 1."},
    {"too_many_threads", "Use a smaller block and more of them."},
    {"grid_too_large", "Put the largest dimension in x, or loop in the kernel."},
    {"too_much_shared_memory",
     "Ask for less, or raise cudaFuncAttributeMaxDynamicSharedMemorySize."},
    {"too_many_registers", "Use a smaller block, or cap the registers with __launch_bounds__."},
    {"no_kernel_image", "Compile with -arch=native, or add this GPU to the -gencode list."},
    {"kernel_filter", "-k or --exclude-kernel left them out"},
    {"nvtx_filter", "they were outside --nvtx-include's ranges"},
    {"profiler_stopped", "they came before cudaProfilerStart or after cudaProfilerStop"},
    {"launch_skip", "-s left them out"},
    {"launch_count", "-c had been reached"},
    {"per_shape_limit", "--per-shape had been reached, so this report rests on a sample of each "
                        "kernel's first launches"},
    {"peer_kernel", "they wait for kernels on other GPUs (NCCL, NVSHMEM), and measuring could hang "
                    "them; --peer-kernels on overrides this"},
    {"peer_kernel_running", "a kernel that waits for other GPUs was still running"},
    {"earlier_work_running", "earlier work that was not measured had not ended, and may have been "
                             "waiting for them; if it is just slow, raise --patience"},
    {"dynamic_graph",
     "their graph decides on the GPU what it runs; --mode counters gives its total"},
    {"unknown_chip", "this GPU is newer than the CUPTI that was loaded; set SECTORLENS_CUPTI to a "
                     "newer one. " USE_LANES},
    {"capture_active",
     "another stream was being captured into a graph; lanes mode traces such launches"},
    {"counters_busy", "another process had the GPU's counters. If it is DCGM, run `dcgmi profile "
                      "--pause`; " USE_LANES},
    {"counters_denied", "the GPU's counters are restricted to administrators. `sectorlens doctor` "
                        "says how to unlock them; " USE_LANES},
    {"counters_failed", "CUPTI could not start; run `sectorlens doctor`"},
    {"other_profiler", "another profiler was attached, and CUDA allows only one; run the program "
                       "without ncu, nsys or torch.profiler"},
    {"over_limit", "their shape or shared memory is past a limit of the GPU, and measuring would "
                   "have hidden the driver's error from the program"},
    {"out_of_memory",
     "the collector ran out of host memory; record fewer launches with -k or --per-shape"},
    {"bad_metrics", "--metrics names a metric that this GPU lacks"},
    {"not_patched", "their code could not be patched, or was still running when it had to be"},
    {"no_table", "there was no room on the GPU for the trace table"},
    {"table_full", "the trace table was full; raise --table-size"},
    {"foreign_stream", "their stream belongs to another context than the current one"},
    {"unsupported_call", "they came through an obsolete launch call"},
    {"not_drained", "the program ended before their figures were read; --mode exact reads them "
                    "after every launch"},
    {"dropped_by_fault",
     "they ran, but a later fault took their figures with it; --mode exact keeps them"},
    {"after_fault", "a kernel had faulted, and nothing runs after that"},
    {"exit_in_flight", "the program exited while the GPU was still busy; --mode exact reads "
                       "figures after every launch"},
    {"context_destroyed", "their context was destroyed while the GPU was still busy; --mode exact "
                          "reads figures after every launch"},
    {"range_mismatch", "CUPTI's ranges did not match the launches one for one, so none was "
                       "trusted; lanes mode does not use them"},
    {"no_values", "CUPTI gave no values, as on a shared MIG instance"},
    {"sample_gap", "the GPU's samples have a hole there, so their durations are known and their "
                   "counts are not"},
    {"other_process", "another process used the GPU at that time, which spoils both counts and "
                      "durations; record again when the GPU is free"},
    {"no_timestamps", "CUPTI gave no record of when they ran"},
    {"drain_failed", "their figures could not be read from the GPU"},
};

const char *meaning_of(const char *reason) {
    for (size_t i = 0; reason && i < COUNT_OF(meanings); i++)
        if (strcmp(meanings[i].reason, reason) == 0)
            return meanings[i].text;
    return NULL;
}
