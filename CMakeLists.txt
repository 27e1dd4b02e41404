cmake_minimum_required(VERSION 3.25)
project(Tumble VERSION 1.0.0 DESCRIPTION "A rigid-body bake service" LANGUAGES C CXX)

option(TUMBLE_SOLVER_ONLY "Build the solver library alone, which needs only Highway, Qhull and xxHash" OFF)
option(TUMBLE_TESTS "Build the tests" ON)
option(TUMBLE_WERROR "Treat compiler warnings as errors" OFF)
set(TUMBLE_SANITIZE "" CACHE STRING "The sanitizers to build with, such as address,undefined. They turn assertions on")
option(TUMBLE_ASSERTS "Check preconditions and invariants, at some cost in speed" OFF)
option(TUMBLE_FUZZ "Build for libFuzzer too, with clang, for scripts/fuzz" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
include(GNUInstallDirs)
set(CMAKE_INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})

if(TUMBLE_SANITIZE)
  add_compile_options(-fsanitize=${TUMBLE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${TUMBLE_SANITIZE})
endif()
if(TUMBLE_SANITIZE OR TUMBLE_ASSERTS)
  add_compile_definitions(TUMBLE_ASSERTS _GLIBCXX_ASSERTIONS)
endif()
if(CMAKE_CXX_COMPILER_LAUNCHER STREQUAL ccache)
  # These let checkouts in different folders share the cache, and let it hold files that use precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
    CCACHE_SLOPPINESS=pch_defines,time_macros ccache)
endif()
if(TUMBLE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -O1 -Wno-deprecated-declarations)  # As libstdc++ 12 has.
endif()

add_library(tumble_warnings INTERFACE)
target_compile_options(tumble_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor
  -Wno-missing-field-initializers  # g++ 12 also reports what a designated initialiser leaves at its default.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>  # g++ 12 sees an overlap in every "text" + std::string (GCC bug 105329).
  $<$<BOOL:${TUMBLE_WERROR}>:-Werror>)

# tumble_sources(TARGET FOLDER): gives the target the folder's .cc files. They are compiled several at a time as one
# file, which takes a third of the time, since the headers of gRPC, protobuf and GoogleTest dwarf our code.
function(tumble_sources name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  target_sources(${name} PRIVATE ${sources})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
endfunction()

# tumble_library(NAME FOLDER LIBRARIES...)
function(tumble_library name folder)
  add_library(${name} STATIC)
  tumble_sources(${name} ${folder})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC tumble_warnings ${ARGN})
endfunction()

# tumble_cold_code(TARGETS...): flags and reports, which take far longer to optimise than to run.
function(tumble_cold_code)
  set_property(TARGET ${ARGN} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
endfunction()

add_subdirectory(solver)
if(NOT TUMBLE_SOLVER_ONLY)
  add_subdirectory(proto)
  add_subdirectory(server)
  add_subdirectory(client)
endif()
add_subdirectory(deploy)
if(TUMBLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
