find_package(TinyGLTF CONFIG REQUIRED GLOBAL)
add_subdirectory(preview)

# The solver's own arithmetic and hulls, so that what is read from glTF or drawn is the same on every machine.
tumble_library(tumble_shapes USES tumble_solver_options Qhull::qhull_r Tumble::solver)
target_link_libraries(tumble_shapes PRIVATE tumble_math tumble_geometry tumble_rigs)

tumble_library(tumble_sdk sdk/bake_assembler.cc sdk/client.cc sdk/connection.cc
  USES tumble_common)
tumble_library(tumble_gltf gltf/accessor.cc gltf/check.cc gltf/container.cc gltf/curve.cc gltf/document.cc
  gltf/stage.cc gltf/triangles.cc gltf/uri.cc
  USES tumble_shapes absl::statusor absl::strings nlohmann_json::nlohmann_json TinyGLTF::TinyGLTF)
tumble_library(tumble_import import/draft.cc import/implicit_shapes.cc import/import_gltf.cc import/joint_rules.cc
  import/joints.cc import/node_names.cc import/physics_bodies.cc import/picked_bodies.cc import/rigs.cc
  import/shapes.cc import/surfaces.cc
  USES tumble_gltf tumble_proto)
tumble_library(tumble_load load/json_fields.cc load/json_reader.cc load/json_rows.cc load/json_scene.cc
  load/load_scene.cc load/nearest_name.cc load/scene_text.cc load/spell_scene.cc load/text_encoding.cc
  USES tumble_import absl::cleanup)
tumble_library(tumble_verdict verdict/findings.cc verdict/gates.cc verdict/report_json.cc
  USES tumble_common absl::str_format nlohmann_json::nlohmann_json)
tumble_library(tumble_figures figures/figures.cc figures/surface.cc USES tumble_shapes)
tumble_library(tumble_publish publish/gltf_builder.cc publish/gltf_of_shapes.cc publish/gltf_of_source.cc
  publish/preview.cc publish/recording.cc publish/tracks.cc publish/usd.cc
  USES tumble_figures tumble_gltf tumble_preview tumble_sdk tumble_verdict)
tumble_library(tumble_export export/atomic_file.cc export/csv.cc export/json_lines.cc export/npy.cc export/outputs.cc
  USES tumble_publish)
tumble_library(tumble_batch batch/field_path.cc batch/plan.cc batch/receipt.cc batch/sweep.cc batch/table.cc
  USES tumble_export tumble_load)

# The client uses the server for the embedded mode, and to fill in the defaults of a scene that it draws.
add_executable(tumble cli/batch_command.cc cli/convert_command.cc cli/interrupt.cc cli/job_commands.cc
  cli/job_report.cc cli/main.cc cli/progress_bar.cc cli/report.cc cli/schema_command.cc cli/session.cc
  cli/stream_commands.cc cli/stream_to_files.cc cli/subject.cc)
target_link_libraries(tumble PRIVATE tumble_batch tumble_app tumble_descriptors absl::time CLI11::CLI11)
tumble_cold_code(tumble tumble_batch tumble_verdict)
install(TARGETS tumble)
