# The parts that need no CUDA header, so that they are tested everywhere.
add_library(collector_pure STATIC journal.c counters/echo.c fast/timeline.c program/names.c program/nvtx_filter.c
            lanes/allocations.c lanes/cubin.c lanes/line_table.c lanes/sources.c origins/native.c
            origins/roles.c origins/stack.c threads.c)
execute_process(COMMAND "${CMAKE_C_COMPILER}" -print-file-name=libsupc++.a
                OUTPUT_VARIABLE demangler OUTPUT_STRIP_TRAILING_WHITESPACE)
target_link_libraries(collector_pure PUBLIC schema "${demangler}")

if(NOT HAVE_CUDA)
  return()
endif()

# What the sectorlens command shares with the collector.
add_library(vendor STATIC vendor/library.c vendor/driver.c vendor/cupti_library.c
            vendor/sanitizer_library.c vendor/exit_handlers.c
            counters/catalog.c counters/plan.c counters/session.c fast/metrics.c)
target_include_directories(vendor SYSTEM PUBLIC "${CUDA_HEADERS}" "${CUPTI_HEADERS}" vendor/shim)
target_link_libraries(vendor PUBLIC schema)

add_library(collector MODULE inject.c instrument.c
            program/calls.c program/cupti_calls.c program/graphs.c program/kernels.c program/nvtx.c
            tracking/contexts.c tracking/faults.c tracking/keeper.c tracking/launches.c
            tracking/rejection.c tracking/selection.c tracking/stalls.c tracking/waits.c
            origins/addr2line.c origins/frames.c origins/origins.c origins/python.c origins/resolver.c
            counters/batch.c counters/counters.c
            fast/activity.c fast/fast.c fast/gaps.c fast/ledger.c fast/results.c fast/sampler.c
            fast/sampling.c fast/spans.c fast/sweeper.c fast/transfers.c)
target_link_libraries(collector PRIVATE collector_pure vendor)
target_link_options(collector PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                    LINKER:-z,nodelete LINKER:--as-needed)
set_target_properties(collector PROPERTIES OUTPUT_NAME sectorlens
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
install(TARGETS collector LIBRARY DESTINATION lib)

if(HAVE_LANES)
  set(patch "${CMAKE_CURRENT_BINARY_DIR}/patch.fatbin")
  nvcc("${patch}" lanes/patch.cu --fatbin --compile-as-tools-patch "-I${SANITIZER_HEADERS}" ${PATCH_ARCHITECTURES})
  target_compile_definitions(vendor PUBLIC SECTORLENS_LANES)
  target_include_directories(vendor SYSTEM PUBLIC "${SANITIZER_HEADERS}")
  target_sources(collector PRIVATE lanes/arguments.c lanes/device_table.c lanes/harvest.c lanes/lanes.c
                 lanes/modules.c lanes/site_samples.c lanes/sites.c lanes/strays.c lanes/traces.c "${patch}")
  embed(collector "${patch}")
else()
  target_sources(collector PRIVATE lanes/absent.c)
endif()
