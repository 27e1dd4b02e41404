find_package(Protobuf REQUIRED GLOBAL)
find_package(gRPC CONFIG REQUIRED GLOBAL)
find_package(absl CONFIG REQUIRED GLOBAL)
find_package(OpenSSL REQUIRED GLOBAL)

add_library(tumble_proto STATIC)
target_include_directories(tumble_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tumble_proto PUBLIC protobuf::libprotobuf gRPC::grpc++)

file(GLOB protos CONFIGURE_DEPENDS tumble/v1/*.proto)
protobuf_generate(TARGET tumble_proto PROTOS ${protos})
protobuf_generate(TARGET tumble_proto PROTOS tumble/v1/bake_service.proto
  LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
install(DIRECTORY tumble TYPE INCLUDE FILES_MATCHING PATTERN *.proto)

# What both ends of the wire need.
tumble_library(tumble_common common tumble_proto Tumble::solver absl::cord absl::statusor absl::strings OpenSSL::Crypto)
tumble_library(tumble_convert convert tumble_common)

# The generated classes drop the comments, which `tumble schema` needs.
add_custom_command(OUTPUT scene_descriptors.cc BYPRODUCTS scene_descriptors.binpb
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --include_imports --include_source_info
    --descriptor_set_out scene_descriptors.binpb tumble/v1/scene.proto
  COMMAND ${CMAKE_COMMAND} -DINPUT=scene_descriptors.binpb -DOUTPUT=scene_descriptors.cc
    -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_descriptors.cmake
  DEPENDS embed_descriptors.cmake ${protos}
  COMMENT "Embedding the scene's descriptors"
  VERBATIM)
add_library(tumble_descriptors STATIC ${CMAKE_CURRENT_BINARY_DIR}/scene_descriptors.cc)
target_include_directories(tumble_descriptors PRIVATE ${PROJECT_SOURCE_DIR})
