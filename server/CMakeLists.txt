find_package(spdlog CONFIG REQUIRED GLOBAL)
find_package(CLI11 CONFIG REQUIRED GLOBAL)

tumble_library(tumble_compile compile/compile.cc compile/compile_body.cc compile/compile_joint.cc
  compile/compile_placement.cc compile/compile_rig.cc compile/compile_shape.cc compile/compile_timeline.cc
  compile/unknown_fields.cc
  USES tumble_proto Tumble::solver absl::statusor absl::strings)
tumble_library(tumble_store store/frame_log.cc
  USES Tumble::solver absl::statusor)
tumble_library(tumble_jobs jobs/job.cc jobs/scheduler.cc jobs/worker_pool.cc
  USES tumble_compile tumble_store spdlog::spdlog)
tumble_library(tumble_rpc rpc/bake_messages.cc rpc/bake_service.cc rpc/bake_stream.cc
  USES tumble_jobs)
tumble_library(tumble_app app/process.cc app/server.cc
  USES tumble_rpc gRPC::grpc++_reflection)

add_executable(tumble-server app/main.cc)
target_link_libraries(tumble-server PRIVATE tumble_app CLI11::CLI11)
target_compile_definitions(tumble-server PRIVATE TUMBLE_VERSION="${PROJECT_VERSION}")
install(TARGETS tumble-server)
