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
  # One vector target, and none of the checks that keep every small vector in memory: they are too slow for CI.
  target_compile_definitions(tumble_solver_options INTERFACE HWY_COMPILE_ONLY_STATIC)
  target_compile_options(tumble_solver_options INTERFACE
    -O1 -fno-sanitize-address-use-after-scope -fno-sanitize=alignment,null,object-size,pointer-overflow,vptr)
endif()
target_link_libraries(tumble_solver_options INTERFACE tumble_warnings hwy::hwy Threads::Threads)

# These also read records of doubles as records of vectors.
set_source_files_properties(collision/box_box.cc dynamics/body_kernel.cc dynamics/contact_kernel.cc
  dynamics/joint_kernel.cc dynamics/row_kernel.cc PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)

# One object library a folder. Each includes only from those before it.
function(tumble_solver_part name)
  list(TRANSFORM ARGN PREPEND ${name}/)
  add_library(tumble_${name} OBJECT ${ARGN})
  target_link_libraries(tumble_${name} PUBLIC tumble_solver_options)
  set_target_properties(tumble_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

tumble_solver_part(math exponential.cc principal_axes.cc quat.cc)
tumble_solver_part(parallel thread_pool.cc)
tumble_solver_part(geometry assembly.cc box_tree.cc facets.cc form.cc key_track.cc placement.cc point_block.cc
  polytope.cc shape_library.cc solid.cc triangle_mesh.cc)
target_link_libraries(tumble_geometry PUBLIC Qhull::qhull_r)
tumble_solver_part(collision box_box.cc broad_phase.cc extrusion.cc face.cc form_collision.cc graze.cc inner_edges.cc
  layers.cc manifold.cc mesh_edges.cc narrow_phase.cc patches.cc piece_pair.cc separation.cc simplex.cc)
tumble_solver_part(dynamics backstop.cc body_kernel.cc contact_builder.cc contact_crew.cc contact_kernel.cc
  contact_store.cc contact_updater.cc contact_writer.cc forces.cc impact.cc impact_log.cc impacts.cc impulses.cc
  integrator.cc islands.cc joint_kernel.cc joint_pass.cc keyed_bodies.cc load.cc locks.cc parting.cc pivot_friction.cc
  roster.cc row_kernel.cc squeeze.cc stepper.cc zoning.cc)
tumble_solver_part(inspection energy_ledger.cc fall_watch.cc overlap_gauge.cc)
tumble_solver_part(rigs skeleton.cc spring_tree.cc swaying_rig.cc)
tumble_solver_part(simulation advance.cc archive.cc body_setup.cc checker.cc checkpoint.cc joint_rules.cc joint_setup.cc
  last_cue.cc readings.cc rigs.cc scene_hash.cc setup.cc shape_checker.cc simulation.cc text.cc timeline.cc validate.cc
  validate_body.cc validate_joints.cc validate_placement.cc validate_rigs.cc validate_timeline.cc warnings.cc
  warnings_of_conventions.cc)
target_include_directories(tumble_simulation SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

add_library(tumble_solver SHARED)
add_library(Tumble::solver ALIAS tumble_solver)
file(GLOB headers CONFIGURE_DEPENDS include/tumble/*.h)
target_sources(tumble_solver PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${headers})
target_compile_features(tumble_solver PUBLIC cxx_std_20)
target_link_libraries(tumble_solver PRIVATE tumble_math tumble_parallel tumble_geometry tumble_collision tumble_dynamics
  tumble_inspection tumble_rigs tumble_simulation)
set_target_properties(tumble_solver PROPERTIES
  EXPORT_NAME solver VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
install(TARGETS tumble_solver EXPORT TumbleTargets FILE_SET HEADERS INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
