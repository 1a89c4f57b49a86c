cmake_minimum_required(VERSION 3.22)
project(sectorlens VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Records and explains the memory sectors of every CUDA launch")

option(SECTORLENS_CUDA "Build the collector and the workloads, if there is a CUDA toolkit" ON)
option(SECTORLENS_LANES "Build lanes mode, if the Sanitizer API can be found or fetched" ON)
option(SECTORLENS_TESTS "Build the tests and benchmarks" ON)
option(SECTORLENS_WERROR "Treat warnings as errors" OFF)
set(SECTORLENS_SANITIZE "" CACHE STRING "Value for -fsanitize=; such a build leaves out GPU programs")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include_directories("${PROJECT_SOURCE_DIR}")
add_compile_definitions(_GNU_SOURCE SECTORLENS_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers
                    "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
if(SECTORLENS_WERROR)
  add_compile_options(-Werror)
endif()
if(SECTORLENS_SANITIZE)
  add_compile_options(-g -fsanitize=${SECTORLENS_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SECTORLENS_SANITIZE})
endif()

include(cmake/Embed.cmake)
include(cmake/Cuda.cmake)
find_package(Threads REQUIRED)

# Static, or the collector would bind to the SQLite of the program that it is loaded into.
find_library(SQLITE_ARCHIVE libsqlite3.a)
find_path(SQLITE_HEADERS sqlite3.h)
if(NOT SQLITE_ARCHIVE OR NOT SQLITE_HEADERS)
  message(FATAL_ERROR "SQLite 3.37 or later is needed as a static library: apt-get install libsqlite3-dev")
endif()

add_library(common STATIC common/base.c common/command.c common/kernel_filter.c common/map.c common/options.c
            common/paths.c common/utf8.c)

add_subdirectory(schema)
add_subdirectory(collector)
add_subdirectory(tools)
if(BUILD_GPU_PROGRAMS)
  add_subdirectory(workloads)
endif()
if(SECTORLENS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(cmake/Package.cmake)
