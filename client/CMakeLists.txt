find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
find_package(draco REQUIRED)
find_package(meshoptimizer REQUIRED)
add_subdirectory(io/preview/page)
add_subdirectory(io/contact_sheet/page)

tumble_library(tumble_sdk sdk tumble_common)
tumble_library(tumble_verdict sdk/verdict tumble_common absl::str_format nlohmann_json::nlohmann_json)

# The formats use the solver's own arithmetic and hulls, so that they give the same results on every machine.
tumble_library(tumble_io_common io/common tumble_sdk tumble_solver_options Qhull::qhull_r)
target_link_libraries(tumble_io_common PRIVATE absl::cleanup tumble_math tumble_geometry tumble_rigs tumble_scene tumble_fracture)
tumble_library(tumble_gltf io/gltf tumble_io_common nlohmann_json::nlohmann_json)
target_link_libraries(tumble_gltf PRIVATE draco::draco meshoptimizer::meshoptimizer)
tumble_library(tumble_gltf_import io/gltf/import tumble_gltf)
tumble_library(tumble_gltf_export io/gltf/export tumble_gltf)
tumble_library(tumble_usd io/usd tumble_io_common tumble_convert nlohmann_json::nlohmann_json)
tumble_library(tumble_usd_export io/usd/export tumble_usd tumble_gltf_import)
tumble_library(tumble_scene_files io/scene tumble_gltf_import tumble_usd)
target_include_directories(tumble_scene_files SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
tumble_library(tumble_tables io/tables tumble_io_common nlohmann_json::nlohmann_json)
tumble_library(tumble_preview io/preview tumble_gltf_import tumble_preview_page tumble_verdict)
tumble_library(tumble_io io tumble_gltf_export tumble_preview tumble_scene_files tumble_tables tumble_usd_export)
tumble_library(tumble_takes io/takes tumble_scene_files)
target_include_directories(tumble_takes SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
tumble_library(tumble_contact_sheet io/contact_sheet
  tumble_contact_sheet_page tumble_io_common nlohmann_json::nlohmann_json)
tumble_library(tumble_batch cli/batch tumble_io)

# The client links the server, so that it can bake in its own process.
add_executable(tumble)
tumble_sources(tumble cli)
target_link_libraries(tumble PRIVATE
  tumble_batch tumble_contact_sheet tumble_takes tumble_app tumble_descriptors absl::cleanup absl::time CLI11::CLI11)
tumble_cold_code(tumble tumble_usd tumble_batch tumble_contact_sheet tumble_verdict)
install(TARGETS tumble)

# The program looks for its USD helper in ../share/tumble/usd, in the build folder too.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tumble)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/io/usd/helper ${PROJECT_BINARY_DIR}/share/tumble/usd SYMBOLIC)
install(DIRECTORY io/usd/helper/ DESTINATION share/tumble/usd
  FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE PATTERN .*_cache EXCLUDE)
