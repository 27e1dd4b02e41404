find_package(spdlog CONFIG REQUIRED GLOBAL)
find_package(CLI11 CONFIG REQUIRED GLOBAL)
find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
find_package(prometheus-cpp CONFIG REQUIRED GLOBAL)
find_package(SQLite3 REQUIRED GLOBAL)
find_package(PostgreSQL REQUIRED GLOBAL)
find_package(CURL REQUIRED GLOBAL)
find_package(zstd CONFIG REQUIRED GLOBAL)

tumble_library(tumble_observe observe
  Tumble::solver absl::str_format absl::strings nlohmann_json::nlohmann_json prometheus-cpp::core spdlog::spdlog)
tumble_library(tumble_memory memory tumble_observe absl::status)
tumble_library(tumble_admission admission tumble_convert tumble_memory)
tumble_library(tumble_store store tumble_common absl::cleanup zstd::libzstd_shared)
tumble_library(tumble_catalog catalog tumble_observe tumble_store absl::time SQLite::SQLite3)
tumble_library(tumble_access access tumble_admission)
tumble_library(tumble_jobs jobs
  tumble_admission tumble_catalog tumble_memory absl::str_format Threads::Threads)
target_compile_definitions(tumble_jobs PUBLIC TUMBLE_VERSION="${PROJECT_VERSION}")
tumble_library(tumble_rpc rpc tumble_access tumble_jobs)
tumble_library(tumble_app app tumble_rpc gRPC::grpc gRPC::grpc++_reflection)

# The command does not link this, so that it starts without loading libpq and libcurl.
tumble_library(tumble_farm farm tumble_jobs PostgreSQL::PostgreSQL CURL::libcurl)

add_executable(tumble-server)
tumble_sources(tumble-server main)
target_link_libraries(tumble-server PRIVATE tumble_app tumble_farm CLI11::CLI11 prometheus-cpp::pull)
tumble_cold_code(tumble-server)
install(TARGETS tumble-server)
