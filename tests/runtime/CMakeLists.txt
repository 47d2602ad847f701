# Each test_*.c is a program that returns its number of failures.
# One that leaves KO_DOUBLE undefined is built in both precisions.
function(add_runtime_test name source)
  add_executable(${name} ${source})
  target_compile_definitions(${name} PRIVATE ${ARGN})
  target_compile_options(${name} PRIVATE ${KINOBS_WARNINGS})
  target_link_libraries(${name} PRIVATE kinobs_runtime $<$<BOOL:${UNIX}>:m>)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  file(STRINGS ${source} own_precision REGEX "^#define KO_DOUBLE")
  if(own_precision)
    add_runtime_test(${name} ${source})
  else()
    add_runtime_test(${name}_single ${source} KO_DOUBLE=0)
    add_runtime_test(${name}_double ${source} KO_DOUBLE=1)
  endif()
endforeach()

# The filters need a model. Their tests include the C of small generated ones, with the runtime of this checkout.
set(KINOBS_TEST_BUNDLES "" CACHE PATH "A folder that generate_bundles.py wrote; empty to run it now")
set(bundles ${KINOBS_TEST_BUNDLES})
if(NOT bundles)
  set(bundles ${CMAKE_CURRENT_BINARY_DIR}/bundles)
  find_program(KINOBS_PYTHON NAMES python3 python HINTS ${PROJECT_SOURCE_DIR}/.venv/bin ${PROJECT_SOURCE_DIR}/.venv/Scripts
               REQUIRED DOC "A Python in which kinobs is installed")
  execute_process(COMMAND ${KINOBS_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/generate_bundles.py ${bundles}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()

function(add_observer_test source bundle)
  add_runtime_test(${source}_${bundle} observers/${source}.c)
  target_include_directories(${source}_${bundle} PRIVATE . ${bundles}/${bundle})
endfunction()

foreach(bundle rig_ekf rig_ukf rig_ssukf)
  add_observer_test(test_filter ${bundle})
endforeach()
add_observer_test(test_late late)
add_observer_test(test_large large)
add_observer_test(test_attitude top)
add_observer_test(test_loops geared)
add_observer_test(test_plant plant)
target_include_directories(test_plant_plant PRIVATE ${bundles}/geared_plant ${bundles}/top_plant)
target_sources(test_plant_plant PRIVATE ${bundles}/geared_plant/geared_plant.c ${bundles}/top_plant/top_plant.c)
