find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

tumble_library(tumble_test_support support/pinned_props.cc support/pinned_scenes.cc support/scenes.cc support/shapes.cc
  support/take.cc USES Tumble::solver)
target_compile_options(tumble_test_support PUBLIC -ffp-contract=off)  # Pinned scenes must be built alike everywhere.

# All that scripts/check-arm64 runs.
if(CMAKE_CROSSCOMPILING)
  add_executable(same_bits_test solver/same_bits_test.cc)
  target_link_libraries(same_bits_test PRIVATE tumble_test_support tumble_solver_options GTest::gmock_main)
  target_compile_options(same_bits_test PRIVATE -O1)
  return()
endif()

find_package(rapidcheck CONFIG REQUIRED)

# tumble_test(NAME SOURCES... USES LIBRARIES...)
function(tumble_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE tumble_test_support GTest::gmock_main ${arg_USES})
  target_compile_options(${name} PRIVATE -O1)  # They build in half the time, and the work is in the solver.
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

tumble_test(solver_test
  solver/break_test.cc solver/conservation_property_test.cc solver/damping_test.cc solver/failure_test.cc
  solver/field_test.cc solver/flight_test.cc solver/force_test.cc solver/friction_test.cc solver/impact_test.cc
  solver/joint_test.cc solver/keys_test.cc solver/lock_test.cc solver/mass_test.cc solver/mesh_test.cc
  solver/overlap_test.cc solver/placement_test.cc solver/record_test.cc solver/release_test.cc solver/report_test.cc
  solver/rest_test.cc solver/rig_test.cc solver/same_bits_test.cc solver/scaling_test.cc solver/shape_mass_test.cc
  solver/shape_pairs_test.cc solver/shape_test.cc solver/spring_test.cc solver/stacking_test.cc
  solver/surface_test.cc
  USES tumble_solver_options rapidcheck)
tumble_test(solver_parts_test solver/collision_property_test.cc solver/collision_test.cc solver/thread_pool_test.cc
  USES tumble_collision tumble_geometry tumble_math tumble_parallel rapidcheck)
if(TUMBLE_SOLVER_ONLY)
  return()
endif()

tumble_library(tumble_fuzz_targets fuzz/frame_target.cc fuzz/scene_targets.cc USES tumble_compile tumble_load tumble_store)
tumble_cold_code(tumble_fuzz_targets)

# Only a build for libFuzzer can link these, but every build lists them for the linter.
add_library(tumble_fuzz_hooks OBJECT EXCLUDE_FROM_ALL fuzz/main.cc fuzz/mutate_json.cc fuzz/mutate_scene.cc)
target_link_libraries(tumble_fuzz_hooks PUBLIC tumble_fuzz_targets)
if(TUMBLE_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE tumble_fuzz_hooks -fsanitize=fuzzer)
  set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

tumble_test(service_test
  client/bake_assembler_test.cc client/json_scene_test.cc fuzz/replay_test.cc server/compile_props_test.cc
  server/compile_test.cc server/frame_files_test.cc server/worker_pool_test.cc
  USES tumble_fuzz_targets tumble_jobs tumble_sdk)
target_compile_definitions(service_test PRIVATE TUMBLE_FUZZ_CASES="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/cases")

# ThreadSanitizer cannot see into Debian's gRPC and Abseil, so it gets the two pools alone.
if(NOT TUMBLE_SANITIZE)
  add_executable(pools_test EXCLUDE_FROM_ALL solver/thread_pool_test.cc server/worker_pool_test.cc
    ../solver/parallel/thread_pool.cc ../server/jobs/worker_pool.cc)
  target_include_directories(pools_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(pools_test PRIVATE GTest::gtest_main Threads::Threads)
  target_compile_options(pools_test PRIVATE -fsanitize=thread -O1 -g1)
  target_link_options(pools_test PRIVATE -fsanitize=thread)
  set_target_properties(pools_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} EXPORT_COMPILE_COMMANDS OFF)
endif()

# The end-to-end tests run the two programs, and call the server with a stock Python client.
set(TUMBLE_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest, grpcio, protobuf, NumPy, xxhash and zstandard")
set(python_out ${CMAKE_CURRENT_BINARY_DIR}/python)
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/tumble/v1/*.proto)
add_custom_command(OUTPUT ${python_out}/tumble/v1/scene_pb2.py
  COMMAND ${CMAKE_COMMAND} -E make_directory ${python_out}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --python_out ${python_out} ${protos}
  DEPENDS ${protos})
add_custom_target(python_messages ALL DEPENDS ${python_out}/tumble/v1/scene_pb2.py)

add_library(disk_faults MODULE e2e/disk_faults.cc)
target_link_libraries(disk_faults PRIVATE tumble_warnings)
target_compile_options(disk_faults PRIVATE -fno-sanitize=all)
target_link_options(disk_faults PRIVATE -fno-sanitize=all)

file(GLOB topics CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/e2e e2e/test_*.py)
list(TRANSFORM topics REPLACE "^test_(.*)\\.py$" "\\1")
foreach(topic IN LISTS topics)
  add_test(NAME e2e.${topic}
    COMMAND ${TUMBLE_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/e2e/test_${topic}.py)
  set_tests_properties(e2e.${topic} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "PYTHONPATH=${python_out};TUMBLE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};TUMBLE_SANITIZED=$<BOOL:${TUMBLE_SANITIZE}>")
endforeach()

add_test(NAME bench COMMAND ${TUMBLE_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/bench)
set_tests_properties(bench PROPERTIES TIMEOUT 600 ENVIRONMENT "TUMBLE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
