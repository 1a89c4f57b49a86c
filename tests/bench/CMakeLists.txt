add_executable(write_cost write_cost.c)
target_link_libraries(write_cost PRIVATE collector_pure)

if(BUILD_GPU_PROGRAMS)
  gpu_program(launch_cost launch_cost.cu -O2 -lineinfo ${SECTORLENS_GPU_CODE})
  gpu_program(constants constants.cu -O2 ${SECTORLENS_GPU_CODE})
  if(HAVE_LANES)
    gpu_program(empty.fatbin empty_patch.cu --fatbin --compile-as-tools-patch "-I${SANITIZER_HEADERS}" ${PATCH_ARCHITECTURES})
  endif()
endif()

add_executable(fit_constants fit_constants.c "${PROJECT_SOURCE_DIR}/tools/verbs/stages.c")
target_link_libraries(fit_constants PRIVATE load wording)
