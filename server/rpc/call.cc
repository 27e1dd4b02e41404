#include "server/rpc/call.h"

#include <absl/strings/str_cat.h>
#include <google/protobuf/message.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/server_context.h>

#include "proto/common/field_error.h"
#include "proto/common/route.h"
#include "proto/common/try.h"
#include "proto/convert/unknown_fields.h"
#include "server/admission/check_limits.h"
#include "server/observe/log.h"

namespace tumble::server {
namespace {

using Wire = grpc::SerializationTraits<google::protobuf::Message>;

constexpr std::size_t kLargestPlainRequest = std::size_t{1} << 16U;

}  // namespace

Call::Call(const char* method, grpc::ByteBuffer& request, const grpc::CallbackServerContext& context,
           const Limits& limits, Metrics& metrics)
    : method_(method), peer_(context.peer()), limits_(limits), metrics_(metrics) {
  request_.Swap(&request);
  const auto route = context.client_metadata().find(kRouteKey);
  if (route != context.client_metadata().end()) route_.assign(route->second.data(), route->second.size());
}

absl::Status Call::Parse(google::protobuf::Message& request) {
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  const google::protobuf::FieldDescriptor* scene = type.FindFieldByName("scene");
  if (scene != nullptr) {
    grpc::ProtoBufferReader bytes(&request_);
    TUMBLE_TRY(CheckRequestLimits(bytes, static_cast<std::int64_t>(request_.Length()), type, limits_));
  }
  if ((scene == nullptr && request_.Length() > kLargestPlainRequest) || !Wire::Deserialize(&request_, &request).ok()) {
    return absl::InvalidArgumentError("the request is not a " + type.full_name() + ", or has text that is not UTF-8");
  }
  FirstFault faults;
  FindUnknownFields(request, faults, scene);  // ConvertScene() searches the scene, so that paths read as in its file.
  return ToAbslStatus(faults.status(), "");
}

grpc::Status Call::End(const absl::Status& status) {
  const std::string code = absl::StatusCodeToString(status.code());
  const std::string message(status.message());
  metrics_.NoteCall(method_, code, std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count());
  const LogLevel level = status.ok() ? LogLevel::kDebug : absl::IsInternal(status) ? LogLevel::kError : LogLevel::kInfo;
  Log(level, absl::StrCat(method_, " ended"), {{"job", job_id_}, {"peer", peer_}, {"code", code}, {"error", message}});
  return ToGrpcStatus(status);
}

absl::Status Serialize(const google::protobuf::Message& message, grpc::ByteBuffer& bytes) {
  bool owned = false;
  bytes.Clear();
  return Wire::Serialize(message, &bytes, &owned).ok() ? absl::OkStatus()
                                                       : absl::InternalError("cannot serialise a message");
}

}  // namespace tumble::server
