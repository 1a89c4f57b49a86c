set(options -O2 -lineinfo ${SECTORLENS_GPU_CODE})
foreach(name matrix_fill merge_sort long_loop stencil texture_lut)
  gpu_program(${name} ${name}.cu ${options})
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/${name}" DESTINATION libexec/sectorlens)
endforeach()

foreach(part gallery rows dimensions layouts banks atomics grids learning science images
             tensors numerics classics)
  nvcc("${CMAKE_CURRENT_BINARY_DIR}/${part}.o" gallery/${part}.cu -c ${options})
  list(APPEND gallery "${CMAKE_CURRENT_BINARY_DIR}/${part}.o")
endforeach()
gpu_program(patterns patterns.cu ${gallery} ${options})
add_custom_command(OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/patterns" APPEND DEPENDS ${gallery})
install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/patterns" DESTINATION libexec/sectorlens)
