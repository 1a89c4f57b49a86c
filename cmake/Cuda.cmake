# Finds the CUDA toolkit and the Sanitizer API, and sets HAVE_CUDA, HAVE_LANES and
# BUILD_GPU_PROGRAMS. nvcc is called directly, because a toolkit made of pip wheels has too little
# of the usual layout for CMake's CUDA language.

if(SECTORLENS_CUDA)
  find_program(NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin)
endif()
if(NVCC)
  file(REAL_PATH "${NVCC}" nvcc_file)
  cmake_path(GET nvcc_file PARENT_PATH nvcc_folder)
  cmake_path(GET nvcc_folder PARENT_PATH CUDA_ROOT)
  set(header_folders include targets/x86_64-linux/include targets/sbsa-linux/include extras/CUPTI/include)
  find_path(CUDA_HEADERS cuda.h HINTS "${CUDA_ROOT}" PATH_SUFFIXES ${header_folders})
  find_path(CUPTI_HEADERS cupti_range_profiler.h HINTS "${CUDA_ROOT}" PATH_SUFFIXES ${header_folders})
endif()
if(NOT SECTORLENS_CUDA OR NOT CUDA_HEADERS OR NOT CUPTI_HEADERS)
  message(STATUS "No CUDA toolkit with CUPTI 12.6 Update 2 or later: building the reading commands only")
  return()
endif()
set(HAVE_CUDA ON)
if(NOT SECTORLENS_SANITIZE)
  set(BUILD_GPU_PROGRAMS ON)
endif()

set(fetched "${PROJECT_BINARY_DIR}/fetched")
macro(find_sanitizer)
  find_path(SANITIZER_HEADERS sanitizer_patching.h HINTS "${CUDA_ROOT}" ENV CONDA_PREFIX "${fetched}"
            PATH_SUFFIXES compute-sanitizer/include include)
endmacro()
if(SECTORLENS_LANES)
  find_sanitizer()
  find_program(CONDA NAMES micromamba mamba conda)
  if(NOT SANITIZER_HEADERS AND CONDA)
    # A library of CUDA 13 does not work with the drivers that a toolkit of CUDA 12 is used with.
    file(STRINGS "${CUDA_HEADERS}/cuda.h" is_cuda_12 REGEX "^#define CUDA_VERSION 12")
    if(is_cuda_12)
      set(version 12.9)
    else()
      set(version 13.1)
    endif()
    message(STATUS "Fetching conda-forge's cuda-sanitizer-api")
    execute_process(COMMAND "${CONDA}" create --yes --quiet --no-deps --prefix "${fetched}"
                            --override-channels --channel conda-forge cuda-sanitizer-api=${version}
                    TIMEOUT 300 OUTPUT_QUIET)
    find_sanitizer()
  endif()
endif()
if(SECTORLENS_LANES AND SANITIZER_HEADERS)
  set(HAVE_LANES ON)
else()
  message(STATUS "Building without lanes mode: it needs the toolkit's cuda-sanitizer package, "
                 "or micromamba or conda to fetch cuda-sanitizer-api")
endif()

# Tools patches are not compiled just in time, so the patch needs code for each major generation.
execute_process(COMMAND "${NVCC}" --list-gpu-code OUTPUT_VARIABLE supported)
foreach(generation 75 80 86 89 90 100 110 120)
  if(supported MATCHES "sm_${generation}\n")
    list(APPEND PATCH_ARCHITECTURES -gencode=arch=compute_${generation},code=sm_${generation})
  endif()
endforeach()
set(SECTORLENS_GPU_CODE
    "-gencode=arch=compute_75,code=compute_75;-gencode=arch=compute_80,code=[sm_80,compute_80];-gencode=arch=compute_90,code=sm_90"
    CACHE STRING "nvcc's options for the GPUs that the workloads are built for")

# nvcc(OUTPUT SOURCE OPTION...) compiles one .cu file into a program, cubin or fatbin.
function(nvcc output source)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  file(GLOB headers "${PROJECT_SOURCE_DIR}/workloads/*.h" "${PROJECT_SOURCE_DIR}/common/warp.h"
       "${PROJECT_SOURCE_DIR}/common/sampling.h" "${PROJECT_SOURCE_DIR}/collector/lanes/patch_*.h"
       "${PROJECT_SOURCE_DIR}/collector/lanes/table.h" "${PROJECT_SOURCE_DIR}/tests/gpu/*.h")
  if(SECTORLENS_WERROR)
    set(strict --Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror)
  endif()
  add_custom_command(OUTPUT "${output}" DEPENDS "${source}" ${headers} VERBATIM
                     COMMAND "${NVCC}" -std=c++17 ${strict} "-I${PROJECT_SOURCE_DIR}" "${source}" -o "${output}" ${ARGN})
endfunction()

# gpu_program(NAME SOURCE OPTION...) builds NAME in the current build folder.
function(gpu_program name source)
  nvcc("${CMAKE_CURRENT_BINARY_DIR}/${name}" "${source}" ${ARGN})
  add_custom_target(${name}_program ALL DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/${name}")
endfunction()
