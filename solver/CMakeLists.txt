find_package(hwy CONFIG REQUIRED GLOBAL)
find_package(Qhull CONFIG REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(tumble_solver_options INTERFACE)
target_include_directories(tumble_solver_options INTERFACE include ${PROJECT_SOURCE_DIR})
target_compile_options(tumble_solver_options INTERFACE
  # The same bits everywhere: the compiler must not fuse a multiply and an add, and g++ 12's vectoriser does so anyway.
  -ffp-contract=off -fno-tree-vectorize -fno-fast-math
  -fno-math-errno -Wno-psabi)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Else g++ copies records of vectors through memory in 16-byte pieces, and each load of a whole one then stalls.
  target_compile_options(tumble_solver_options INTERFACE --param=sra-max-scalarization-size-Ospeed=4096)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(tumble_solver_options INTERFACE -mmove-max=512 -mstore-max=512)
  endif()
endif()
# SVE's vectors cannot be members of a struct, so Arm uses NEON.
target_compile_definitions(tumble_solver_options INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Highway builds its NEON target with this, and g++ will not inline that into our records' constructors without it.
  target_compile_options(tumble_solver_options INTERFACE -march=armv8-a+crypto)
endif()
if(TUMBLE_SANITIZE)
  # Every vector target would take too long to compile, and so would the checks that keep each small vector in memory.
  target_compile_definitions(tumble_solver_options INTERFACE HWY_COMPILE_ONLY_STATIC)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(tumble_solver_options INTERFACE -march=native)  # Makes the one target this CPU's widest.
  endif()
  target_compile_options(tumble_solver_options INTERFACE
    -O1 -fno-sanitize-address-use-after-scope -fno-sanitize=alignment,null,object-size,pointer-overflow,vptr)
endif()
target_link_libraries(tumble_solver_options INTERFACE tumble_warnings hwy::hwy Threads::Threads)

# The kernels read records of doubles as records of vectors. Highway includes each into itself, once for each target.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS collision/box_box.cc collision/triangle_culling.cc *_kernel.cc)
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing SKIP_PRECOMPILE_HEADERS ON)

# One object library for each folder. Each includes only from those before it. The files are compiled one by one, so
# that what the compiler inlines into the hot loops does not depend on their neighbours.
set(parts math parallel geometry collision rigs scene fracture dynamics inspection simulation)
foreach(part IN LISTS parts)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${part}/*.cc)
  add_library(tumble_${part} OBJECT ${sources})
  target_link_libraries(tumble_${part} PUBLIC tumble_solver_options)
  set_target_properties(tumble_${part} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(part STREQUAL math)
    target_precompile_headers(tumble_math PRIVATE <algorithm> <array> <cmath> <condition_variable> <deque> <functional>
      <map> <optional> <span> <stop_token> <string> <thread> <unordered_map> <variant> <vector>)
  else()
    target_precompile_headers(tumble_${part} REUSE_FROM tumble_math)
  endif()
endforeach()
list(TRANSFORM parts PREPEND tumble_)
target_link_libraries(tumble_geometry PUBLIC Qhull::qhull_r)
target_include_directories(tumble_scene SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# The same objects with nothing hidden, for the tests of the stages.
add_library(tumble_solver_parts STATIC EXCLUDE_FROM_ALL)
target_link_libraries(tumble_solver_parts PUBLIC ${parts})

add_library(tumble_solver SHARED)
add_library(Tumble::solver ALIAS tumble_solver)
file(GLOB headers CONFIGURE_DEPENDS include/tumble/*.h)
target_sources(tumble_solver PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${headers})
target_compile_features(tumble_solver PUBLIC cxx_std_20)
target_link_libraries(tumble_solver PRIVATE ${parts})
set_target_properties(tumble_solver PROPERTIES
  EXPORT_NAME solver VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
install(TARGETS tumble_solver EXPORT TumbleTargets FILE_SET HEADERS INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
