/* The collector's callbacks with nothing in them: the floor under any tracing by patches. */
#include <sanitizer_patching.h>

#define EMPTY(name, ...)                                                                           \
    extern "C" __device__ __noinline__ SanitizerPatchResult name(void *, uint64_t, __VA_ARGS__) {  \
        return SANITIZER_PATCH_SUCCESS;                                                            \
    }

EMPTY(sectorlens_global, void *, uint32_t, uint32_t, const void *)
EMPTY(sectorlens_shared, void *, uint32_t, uint32_t, const void *)
EMPTY(sectorlens_local, void *, uint32_t, uint32_t, const void *)
EMPTY(sectorlens_async, void *, uint32_t, uint32_t)
EMPTY(sectorlens_matrix, uint32_t, uint32_t, uint32_t, uint32_t, const void *)
EMPTY(sectorlens_remote, void *, uint32_t, uint32_t, const void *)
EMPTY(sectorlens_remote_store, uint32_t, uint32_t, void *, uint32_t)
EMPTY(sectorlens_remote_reduce, uint32_t, uint32_t, uint32_t)
EMPTY(sectorlens_bulk_load, uint64_t, uint32_t, uint32_t, uint32_t, uint32_t)
EMPTY(sectorlens_bulk_store, uint64_t, uint32_t, uint32_t)
EMPTY(sectorlens_bulk_reduce, uint64_t, uint32_t, uint32_t)
EMPTY(sectorlens_bulk_remote_store, uint32_t, uint32_t, uint32_t, uint32_t)
EMPTY(sectorlens_bulk_remote_reduce, uint32_t, uint32_t, uint32_t, uint32_t)
