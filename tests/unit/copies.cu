/* A kernel for each kind of asynchronous copy. Those named mapped_* go through a tensor map. */
#define KERNEL(name, instruction)                                                                  \
    extern "C" __global__ void name(const void *global, unsigned shared) {                         \
        asm volatile(instruction ::"l"(global), "r"(shared));                                      \
    }

#define TO_SHARED ".shared::cluster.global.mbarrier::complete_tx::bytes"
#define TO_GLOBAL ".global.shared::cta.bulk_group"

KERNEL(mapped_load, "cp.async.bulk.tensor.2d" TO_SHARED " [%1], [%0, {%1, %1}], [%1];")
KERNEL(mapped_hinted_load,
       "cp.async.bulk.tensor.1d" TO_SHARED ".L2::cache_hint [%1], [%0, {%1}], [%1], %0;")
KERNEL(mapped_patch_load,
       "cp.async.bulk.tensor.3d.im2col" TO_SHARED " [%1], [%0, {%1, %1, %1}], [%1], {1};")
KERNEL(mapped_store, "cp.async.bulk.tensor.1d" TO_GLOBAL " [%0, {%1}], [%1];")
KERNEL(mapped_hinted_store,
       "cp.async.bulk.tensor.1d" TO_GLOBAL ".L2::cache_hint [%0, {%1}], [%1], %0;")
KERNEL(mapped_reduce, "cp.reduce.async.bulk.tensor.1d" TO_GLOBAL ".add [%0, {%1}], [%1];")
KERNEL(load, "cp.async.bulk" TO_SHARED " [%1], [%0], 256, [%1];")
KERNEL(store, "cp.async.bulk" TO_GLOBAL " [%0], [%1], 256;")
KERNEL(reduce, "cp.reduce.async.bulk" TO_GLOBAL ".add.f32 [%0], [%1], 256;")
KERNEL(narrow, "cp.async.ca.shared.global [%1], [%0], 4;")
KERNEL(wide, "cp.async.ca.shared.global [%1], [%0], 16;")
KERNEL(bypassing, "cp.async.cg.shared.global [%1], [%0], 16;")
KERNEL(bypassing_partly, "cp.async.cg.shared.global.L2::128B [%1], [%0], 16, %1;")
