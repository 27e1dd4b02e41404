find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

tumble_library(tumble_test_support support Tumble::solver)
target_compile_options(tumble_test_support PUBLIC -ffp-contract=off)  # Pinned scenes must be built alike everywhere.

# All that scripts/check-arm64 runs.
if(CMAKE_CROSSCOMPILING)
  add_executable(same_bits_test solver/same_bits_test.cc)
  target_link_libraries(same_bits_test PRIVATE tumble_test_support tumble_solver_options GTest::gmock_main)
  target_compile_options(same_bits_test PRIVATE -O1)
  return()
endif()

find_package(rapidcheck CONFIG REQUIRED)

# tumble_test(NAME FOLDER LIBRARIES...)
function(tumble_test name folder)
  add_executable(${name})
  tumble_sources(${name} ${folder})
  target_link_libraries(${name} PRIVATE tumble_test_support GTest::gmock_main ${ARGN})
  target_compile_options(${name} PRIVATE -O1)  # They build in half the time, and the work is in the solver.
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

tumble_test(solver_test solver tumble_solver_options rapidcheck)
tumble_test(solver_units_test solver/units tumble_solver_parts rapidcheck)
if(TUMBLE_SOLVER_ONLY)
  return()
endif()

add_library(tumble_fuzz_targets STATIC fuzz/frame_target.cc fuzz/scene_targets.cc)
target_link_libraries(tumble_fuzz_targets PUBLIC tumble_admission tumble_scene_files tumble_store)
tumble_cold_code(tumble_fuzz_targets)

# Only a build for libFuzzer can link these, but every build lists them for the linter.
add_library(tumble_fuzz_hooks OBJECT EXCLUDE_FROM_ALL fuzz/main.cc fuzz/mutate_json.cc fuzz/mutate_scene.cc)
target_link_libraries(tumble_fuzz_hooks PUBLIC tumble_fuzz_targets)
if(TUMBLE_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE tumble_fuzz_hooks -fsanitize=fuzzer)
  set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

# For scripts/bench. The solver's objects come first, and its own ThreadPool is then never taken from their archive.
add_executable(critical_path critical_path/main.cc critical_path/timed_pool.cc)
target_link_libraries(critical_path PRIVATE tumble_solver_parts tumble_scene_files tumble_convert absl::str_format)

add_executable(queue_load queue_load/main.cc)
target_link_libraries(queue_load PRIVATE tumble_farm)
tumble_cold_code(queue_load)

tumble_test(proto_test proto tumble_admission)
tumble_test(client_test client tumble_scene_files)
tumble_test(server_test server tumble_jobs tumble_fuzz_targets)
target_sources(server_test PRIVATE fuzz/replay_test.cc)
target_compile_definitions(server_test PRIVATE TUMBLE_FUZZ_CASES="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/cases")

# ThreadSanitizer cannot see into Debian's gRPC and Abseil, so of the server it gets only the worker pool.
if(NOT TUMBLE_SANITIZE)
  add_executable(pools_test EXCLUDE_FROM_ALL solver/units/thread_pool_test.cc server/worker_pool_test.cc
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
file(GLOB generator CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/generate/*.py)
add_custom_command(OUTPUT ${python_out}/tumble/v1/scene_pb2.py
  COMMAND ${CMAKE_COMMAND} -E make_directory ${python_out}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --python_out ${python_out} ${protos}
  COMMAND ${TUMBLE_PYTHON} -B ${PROJECT_SOURCE_DIR}/proto/generate python ${python_out}/tumble/v1/scene_types.py
  DEPENDS ${protos} ${generator})
add_custom_target(python_messages ALL DEPENDS ${python_out}/tumble/v1/scene_pb2.py)

add_library(disk_faults MODULE e2e/disk_faults.cc)
target_link_libraries(disk_faults PRIVATE tumble_warnings)
target_compile_options(disk_faults PRIVATE -fno-sanitize=all)
target_link_options(disk_faults PRIVATE -fno-sanitize=all)

set(sanitized 0)
if(TUMBLE_SANITIZE)
  set(sanitized 1)
endif()
file(GLOB topics CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/e2e e2e/test_*.py)
list(TRANSFORM topics REPLACE "^test_(.*)\\.py$" "\\1")
foreach(topic IN LISTS topics)
  add_test(NAME e2e.${topic}
    COMMAND ${TUMBLE_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/e2e/test_${topic}.py)
  set_tests_properties(e2e.${topic} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "PYTHONPATH=${python_out};TUMBLE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};TUMBLE_SANITIZED=${sanitized}")
endforeach()

# scripts/sanitize runs the tests with the label `sanitized`: all whose work is in our C++ rather than in Blender, a
# browser, Python or the solver. CI runs each test once, so it leaves those with `once` out of the plain run. The
# others also weigh the server's memory or carry a full load, which only a plain build can.
list(FILTER topics EXCLUDE REGEX "blender|examples|preview|python")
foreach(topic IN LISTS topics)
  set_property(TEST e2e.${topic} PROPERTY LABELS sanitized)
  file(STRINGS e2e/test_${topic}.py needs_plain_build REGEX "SANITIZED|weighs_memory")
  if(NOT needs_plain_build)
    set_property(TEST e2e.${topic} APPEND PROPERTY LABELS once)
  endif()
endforeach()

add_test(NAME bench COMMAND ${TUMBLE_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/bench)
set_tests_properties(bench PROPERTIES TIMEOUT 600 ENVIRONMENT "TUMBLE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
