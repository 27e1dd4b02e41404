find_package(nlohmann_json CONFIG REQUIRED GLOBAL)

tumble_library(tumble_sdk sdk/bake_assembler.cc sdk/client.cc
  USES tumble_proto Tumble::solver absl::statusor absl::strings)
tumble_library(tumble_load load/json_fields.cc load/json_scene.cc load/load_scene.cc load/text_encoding.cc
  USES tumble_proto Tumble::solver absl::statusor absl::strings absl::cleanup nlohmann_json::nlohmann_json)
tumble_library(tumble_export export/atomic_file.cc export/csv.cc export/json_lines.cc export/npy.cc export/outputs.cc
  USES tumble_sdk nlohmann_json::nlohmann_json)

# The embedded mode is the client's one use of the server.
add_executable(tumble cli/bake_command.cc cli/interrupt.cc cli/main.cc cli/progress_bar.cc cli/report.cc)
target_link_libraries(tumble PRIVATE tumble_sdk tumble_load tumble_export tumble_app absl::str_format CLI11::CLI11)
target_compile_definitions(tumble PRIVATE TUMBLE_VERSION="${PROJECT_VERSION}")
install(TARGETS tumble)
