#include "collector/fast/transfers.h"

#include <cupti.h>
#include <string.h>

/* Each has a twin, ending in _ptsz, with the same arguments. */
#define ASYNC_CALLS(X)                                                                             \
    X(cuMemcpyAsync)                                                                               \
    X(cuMemcpyPeerAsync)                                                                           \
    X(cuMemcpyHtoDAsync_v2)                                                                        \
    X(cuMemcpyDtoHAsync_v2)                                                                        \
    X(cuMemcpyDtoDAsync_v2)                                                                        \
    X(cuMemcpyHtoAAsync_v2)                                                                        \
    X(cuMemcpyAtoHAsync_v2)                                                                        \
    X(cuMemcpy2DAsync_v2)                                                                          \
    X(cuMemcpy3DAsync_v2)                                                                          \
    X(cuMemcpy3DPeerAsync)                                                                         \
    X(cuMemsetD8Async)                                                                             \
    X(cuMemsetD16Async)                                                                            \
    X(cuMemsetD32Async)                                                                            \
    X(cuMemsetD2D8Async)                                                                           \
    X(cuMemsetD2D16Async)                                                                          \
    X(cuMemsetD2D32Async)

#define STREAM_ARGUMENT(name)                                                                      \
    {CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_DRIVER_TRACE_CBID_##name##_ptsz,                        \
     offsetof(name##_params, hStream)},

bool transfer_stream(const struct api_call *call, CUstream *stream) {
    static const struct {
        uint32_t id, twin;
        size_t offset;
    } known[] = {ASYNC_CALLS(STREAM_ARGUMENT)};
    bool found = !strstr(call->name, "Async");
    *stream = NULL;
    for (size_t i = 0; i < COUNT_OF(known) && !found; i++) {
        found = call->id == known[i].id || call->id == known[i].twin;
        if (found)
            memcpy(stream, (const char *)call->arguments + known[i].offset, sizeof(CUstream));
    }
    if (!*stream && strstr(call->name, "_pt"))
        *stream = CU_STREAM_PER_THREAD;
    return found;
}
