find_package(Protobuf REQUIRED GLOBAL)
find_package(gRPC CONFIG REQUIRED GLOBAL)
find_package(absl CONFIG REQUIRED GLOBAL)

add_library(tumble_proto STATIC)
target_include_directories(tumble_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tumble_proto PUBLIC protobuf::libprotobuf gRPC::grpc++)

protobuf_generate(TARGET tumble_proto PROTOS tumble/v1/bake_service.proto tumble/v1/joint.proto tumble/v1/key.proto
  tumble/v1/rig.proto tumble/v1/scene.proto tumble/v1/shape.proto)
protobuf_generate(TARGET tumble_proto PROTOS tumble/v1/bake_service.proto
  LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
