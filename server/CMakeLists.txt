find_package(spdlog CONFIG REQUIRED GLOBAL)
find_package(CLI11 CONFIG REQUIRED GLOBAL)
find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
find_package(prometheus-cpp CONFIG REQUIRED GLOBAL)
find_package(SQLite3 REQUIRED GLOBAL)
find_package(zstd CONFIG REQUIRED GLOBAL)

tumble_library(tumble_observe observe/log.cc observe/metrics.cc observe/quantities.cc
  USES Tumble::solver absl::str_format absl::strings nlohmann_json::nlohmann_json prometheus-cpp::core spdlog::spdlog)
tumble_library(tumble_memory memory/allocator.cc memory/budget.cc USES tumble_observe absl::status)
tumble_library(tumble_compile compile/bake_key.cc compile/check_limits.cc compile/compile.cc compile/compile_body.cc
  compile/compile_joint.cc compile/compile_placement.cc compile/compile_rig.cc compile/compile_shape.cc
  compile/compile_timeline.cc compile/unknown_fields.cc
  USES tumble_common)
tumble_library(tumble_store store/bake_folder.cc store/blob.cc store/catalog.cc store/compression.cc
  store/data_folder.cc store/database.cc store/extras.cc store/file.cc store/frame_format.cc
  store/frame_reader.cc store/frame_writer.cc store/outline.cc
  USES tumble_common absl::cleanup SQLite::SQLite3 zstd::libzstd_shared)
tumble_library(tumble_pool jobs/worker_pool.cc USES Threads::Threads)
tumble_library(tumble_jobs jobs/admission.cc jobs/adoption.cc jobs/bake.cc jobs/describe.cc jobs/disk_space.cc
  jobs/feed.cc jobs/job_manager.cc jobs/job_table.cc jobs/reading.cc jobs/readout.cc jobs/run.cc jobs/scheduler.cc
  jobs/supervisor.cc jobs/upkeep.cc
  USES tumble_compile tumble_memory tumble_observe tumble_pool tumble_store absl::str_format absl::time)
target_compile_definitions(tumble_jobs PUBLIC TUMBLE_VERSION="${PROJECT_VERSION}")
tumble_library(tumble_rpc rpc/bake_messages.cc rpc/bake_service.cc rpc/call.cc rpc/handlers.cc rpc/reactors.cc
  rpc/split_report.cc
  USES tumble_jobs)
tumble_library(tumble_app app/access.cc app/machine.cc app/process.cc app/server.cc
  USES tumble_rpc gRPC::grpc gRPC::grpc++_reflection)

add_executable(tumble-server app/flags.cc app/main.cc)
target_link_libraries(tumble-server PRIVATE tumble_app CLI11::CLI11 prometheus-cpp::pull)
tumble_cold_code(tumble-server)
install(TARGETS tumble-server)
