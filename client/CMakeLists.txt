tumble_library(tumble_sdk sdk/bake_assembler.cc sdk/client.cc sdk/connection.cc
  USES tumble_common)
tumble_library(tumble_load load/json_fields.cc load/json_scene.cc load/load_scene.cc load/text_encoding.cc
  USES tumble_proto Tumble::solver absl::statusor absl::strings absl::cleanup nlohmann_json::nlohmann_json)
tumble_library(tumble_export export/atomic_file.cc export/csv.cc export/json_lines.cc export/npy.cc export/outputs.cc
  USES tumble_sdk nlohmann_json::nlohmann_json)

# The embedded mode is the client's one use of the server.
add_executable(tumble cli/interrupt.cc cli/job_commands.cc cli/job_report.cc cli/main.cc cli/progress_bar.cc
  cli/report.cc cli/session.cc cli/stream_commands.cc)
target_link_libraries(tumble PRIVATE tumble_sdk tumble_load tumble_export tumble_app absl::time CLI11::CLI11)
install(TARGETS tumble)
