# A project of its own, so that Tumble builds without Jolt and Bullet. scripts/build-peers configures it.
cmake_minimum_required(VERSION 3.25)
project(TumblePeers LANGUAGES CXX)

# Not Release, for which Jolt's CMake package exports preprocessor definitions that its library was built without.
set(CMAKE_BUILD_TYPE Distribution)
set(CMAKE_CXX_FLAGS_DISTRIBUTION "-O3 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(Jolt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(bullet REQUIRED IMPORTED_TARGET bullet)

add_library(driver STATIC driver.cc npy_writer.cc options.cc scene.cc)
target_include_directories(driver PUBLIC ../../..)
target_compile_options(driver PUBLIC -Wall -Wextra -Wshadow -fno-rtti)  # Jolt's library has no RTTI to link with.
target_link_libraries(driver PRIVATE nlohmann_json::nlohmann_json)

add_executable(jolt jolt.cc)
target_link_libraries(jolt PRIVATE driver Jolt::Jolt)

add_executable(bullet bullet.cc bullet_solid.cc)
target_link_libraries(bullet PRIVATE driver PkgConfig::bullet)
