# One library stands in for the driver, CUPTI and the Sanitizer API.
add_library(standin SHARED calls.c device.c graphs.c holds.c cupti_activity.c cupti_host.c
            cupti_ranges.c cupti_sampling.c)
target_include_directories(standin SYSTEM PUBLIC "${CUDA_HEADERS}" "${CUPTI_HEADERS}"
                           "${PROJECT_SOURCE_DIR}/collector/vendor/shim")
target_link_libraries(standin PRIVATE common Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(standin PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_executable(standin_program program.c)
target_link_libraries(standin_program PRIVATE standin common Threads::Threads)
add_dependencies(standin_program collector)

# With debug information that leads to their source.
add_library(launch_helper MODULE launch_helper.c)
target_link_libraries(launch_helper PRIVATE standin common)
foreach(target standin_program launch_helper)
  target_compile_options(${target} PRIVATE -g "-fdebug-prefix-map=${PROJECT_SOURCE_DIR}/=${PROJECT_SOURCE_DIR}/")
endforeach()

set(tests test_refusals test_attribution test_survival test_waiting test_versions test_preload test_record test_origins
          test_sampling)
if(HAVE_LANES)
  target_sources(standin PRIVATE sanitizer.c patch.c)
  target_include_directories(standin SYSTEM PRIVATE "${SANITIZER_HEADERS}")
  list(APPEND tests test_lanes_host)
endif()
foreach(test ${tests})
  python_test(${test} collector)
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT "STANDIN_SANITIZE=${SECTORLENS_SANITIZE}")
endforeach()
set_property(TEST test_record test_versions APPEND PROPERTY ENVIRONMENT "${COMMAND_KEEPS_ITS_MEMORY}")
