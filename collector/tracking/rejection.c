#include "collector/tracking/rejection.h"

#include <inttypes.h>
#include <string.h>

static const char axes[] = "xyz";

/* Each of these returns the reason and words it in `why`, or returns NULL if the launch is fine. */

static const char *check_shape(const struct shape *shape, CUdevice device, struct error *why) {
    for (int axis = 0; axis < 3; axis++) {
        if (!shape->grid[axis] || !shape->block[axis]) {
            fail(why, "%s.%c is 0", shape->grid[axis] ? "block" : "grid", axes[axis]);
            return shape->grid[axis] ? "empty_block" : "empty_grid";
        }
    }
    uint64_t most = (uint64_t)driver_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (most && volume(shape->block) > most) {
        fail(why, "the block has %" PRIu64 " threads, and the limit is %" PRIu64,
             volume(shape->block), most);
        return "too_many_threads";
    }
    for (unsigned axis = 0; most && axis < 3; axis++) {
        uint32_t block =
            (uint32_t)driver_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
        uint32_t grid =
            (uint32_t)driver_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
        if (shape->block[axis] > block) {
            fail(why, "block.%c is %u, and the limit is %u", axes[axis], shape->block[axis], block);
            return "too_many_threads";
        }
        if (shape->grid[axis] > grid) {
            fail(why, "grid.%c is %u, and the limit is %u", axes[axis], shape->grid[axis], grid);
            return "grid_too_large";
        }
    }
    return NULL;
}

static uint64_t function_attribute(CUfunction function, CUfunction_attribute attribute) {
    int64_t value = driver_function_attribute(function, attribute);
    return value == UNKNOWN ? 0 : (uint64_t)value;
}

static const char *check_resources(const struct call *call, CUdevice device, struct error *why) {
    CUfunction function = call->function ? driver_function(call->function) : NULL;
    uint64_t most =
        function ? function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) : 0;
    if (!most)
        return NULL;
    uint64_t threads = volume(call->shape.block);
    uint64_t registers = function_attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
    uint64_t register_file =
        (uint64_t)driver_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
    uint64_t shared = function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    if (call->shared_bytes > shared) {
        fail(why,
             "it asks for %u bytes of dynamic shared memory, and the kernel's limit is %" PRIu64
             " (it can be raised to %d in all)",
             call->shared_bytes, shared,
             driver_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
        return "too_much_shared_memory";
    }
    /* Registers are handed out eight a thread at a time, to four warps at a time. */
    if (threads > most && howmany(registers, 8) * 8 * howmany(threads, 128) * 128 > register_file) {
        fail(why,
             "%" PRIu64 " threads of %" PRIu64 " registers do not fit in a block's %" PRIu64
             "; %" PRIu64 " threads would",
             threads, registers, register_file, most);
        return "too_many_registers";
    }
    if (threads > most) {
        fail(why,
             "the block has %" PRIu64 " threads, and the kernel's __launch_bounds__ allow %" PRIu64,
             threads, most);
        return "too_many_threads";
    }
    return NULL;
}

static const char *check_code(int code, CUdevice device, struct error *why) {
    if (driver_error_is_fault(code)) {
        fail(why, "an earlier kernel had faulted");
        return "after_fault";
    }
    if (code == CUDA_ERROR_NO_BINARY_FOR_GPU || code == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
        fail(why, "the program has no code that this GPU (sm_%d%d) and driver can run",
             driver_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
             driver_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
        return "no_kernel_image";
    }
    return NULL;
}

bool rejection_is_certain(const struct call *call) {
    struct error why;
    return check_resources(call, call->context->device->ordinal, &why) != NULL;
}

void rejection_explain(const struct call *call, int code, struct launch_row *row) {
    struct error why;
    CUdevice device = 0;
    driver.cuCtxGetDevice(&device);
    const char *reason = check_code(code, device, &why);
    bool shaped =
        !call->is_graph && !call->unsupported && (call->function || volume(call->shape.block));
    if (!reason && shaped)
        reason = check_shape(&call->shape, device, &why);
    if (!reason && shaped)
        reason = check_resources(call, device, &why);
    if (!reason)
        driver_error_name(code, why.text, sizeof why.text);
    row->status = STATUS_REJECTED;
    row->reason = reason ? reason : "driver_error";
    row->detail = strdup(why.text);
}
