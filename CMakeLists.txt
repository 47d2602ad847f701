# The runtime's tests:   cmake -B build && cmake --build build && ctest --test-dir build
# A bundle's firmware:   cmake -B build -DKINOBS_BUNDLE=DIR [--toolchain targets/NAME/toolchain.cmake]
cmake_minimum_required(VERSION 3.21)
project(kinobs LANGUAGES C)

set(KINOBS_BUNDLE "" CACHE PATH "A folder that kinobs generate wrote")
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
if(NOT CMAKE_BUILD_TYPE AND NOT MSVC)
  add_compile_options(-O2)
endif()
if(NOT MSVC)
  set(KINOBS_WARNINGS -Wall -Wextra -Wconversion -Wdouble-promotion -pedantic)
endif()

add_library(kinobs_runtime INTERFACE)
target_include_directories(kinobs_runtime INTERFACE runtime_c)

if(KINOBS_BUNDLE)
  include(targets/common/firmware.cmake)
elseif(CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "Name the bundle to build for this target: -DKINOBS_BUNDLE=DIR")
else()
  enable_testing()
  add_subdirectory(tests/runtime)
endif()
