# The CMake toolchain of the target in KINOBS_TARGET_FOLDER.
include(${CMAKE_CURRENT_LIST_DIR}/target.cmake)
kinobs_target_key(kinobs_toolchain toolchain)
kinobs_target_key(kinobs_flags flags)

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER ${kinobs_toolchain}gcc)
list(JOIN kinobs_flags " " CMAKE_C_FLAGS_INIT)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES KINOBS_TARGET_FOLDER)
