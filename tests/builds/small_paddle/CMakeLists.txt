# A stand-in for Paddle's source, with the files and anchors that paddle-riscv edits.
# Like Paddle, it does not compile for riscv64 without those edits.
cmake_minimum_required(VERSION 3.18)
project(small_paddle CXX)
option(WITH_GPU "" ON)
option(WITH_XBYAK "" ON)
option(WITH_MKL "" ON)
option(WITH_AVX "" ON)

execute_process(COMMAND python3 -c "import google.protobuf, numpy, pip, wheel" RESULT_VARIABLE absent)
if(absent AND NOT CMAKE_CXX_COMPILER MATCHES riscv64)
  message(FATAL_ERROR "Could NOT find PY_google.protobuf")
endif()

include(cmake/third_party.cmake)
include(cmake/flags.cmake)
if(WITH_ARM)
  add_definitions(-DPADDLE_WITH_ARM)
endif()
if(WITH_GPU OR WITH_MKL OR WITH_AVX)
  message(FATAL_ERROR "an option for other hardware is still on")
endif()

include_directories(.)
add_library(paddle SHARED add.cc paddle/fluid/platform/denormal.cc paddle/phi/backends/cpu/cpu_info.cc)
add_custom_command(
  TARGET paddle POST_BUILD
  COMMAND python3 "${CMAKE_SOURCE_DIR}/python/make_wheel.py" "$<TARGET_FILE:paddle>" python/dist
  VERBATIM)
