#include "server/rpc/call.h"

#include <absl/strings/str_cat.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "proto/common/field_error.h"
#include "proto/common/route.h"
#include "proto/common/try.h"
#include "proto/convert/unknown_fields.h"
#include "server/admission/check_limits.h"
#include "server/observe/log.h"

namespace tumble::server {

using Serializer = grpc::SerializationTraits<google::protobuf::Message>;

absl::Status OpenCalls::Add(std::int64_t request_bytes) {
  // A small request is always accepted, and so is a request of any size while only a few bytes are waiting.
  constexpr std::int64_t kSmall = std::int64_t{1} << 20U;
  const MutexLock lock(mutex_);
  if (count_ >= limits_.open_calls) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server is at its limit of ", count_, " open calls (--max-open-calls); try again later"));
  }
  if (request_bytes > kSmall && bytes_ > kSmall && bytes_ + request_bytes > limits_.waiting_request_bytes) {
    return absl::ResourceExhaustedError("the server has too many large scenes waiting to be parsed; try again later");
  }
  bytes_ += request_bytes;
  metrics_.open_calls.Set(++count_);
  return absl::OkStatus();
}

void OpenCalls::Subtract(int calls, std::int64_t request_bytes) {
  const MutexLock lock(mutex_);
  count_ -= calls;
  bytes_ -= request_bytes;
  TUMBLE_ASSERT(count_ >= 0 && bytes_ >= 0 && (count_ > 0 || bytes_ == 0));
  metrics_.open_calls.Set(count_);
}

int OpenCalls::count() const {
  const MutexLock lock(mutex_);
  return count_;
}

Call::Call(const char* method, grpc::ByteBuffer& request, const grpc::CallbackServerContext& context,
           const Limits& limits, Metrics& metrics, OpenCalls* open_calls)
    : method_(method),
      request_bytes_(static_cast<std::int64_t>(request.Length())),
      peer_(context.peer()),
      limits_(limits),
      metrics_(metrics),
      open_calls_(open_calls) {
  request_.Swap(&request);
  const auto route = context.client_metadata().find(kRouteKey);
  if (route != context.client_metadata().end()) route_.assign(route->second.data(), route->second.size());
  if (open_calls_ != nullptr) refusal_ = open_calls_->Add(request_bytes_);
}

Call::~Call() {
  if (open_calls_ != nullptr && refusal_.ok()) open_calls_->Subtract(1, request_bytes_);
}

absl::Status Call::Parse(google::protobuf::Message& request) {
  constexpr std::int64_t kMaxBytesWithoutScene = std::int64_t{64} << 10U;
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  const google::protobuf::FieldDescriptor* scene = type.FindFieldByName("scene");
  if (scene != nullptr) {
    grpc::ProtoBufferReader bytes(&request_);
    TUMBLE_TRY(CheckRequestLimits(bytes, request_bytes_, type, limits_));
  }
  const bool too_large = scene == nullptr && request_bytes_ > kMaxBytesWithoutScene;
  if (too_large || !Serializer::Deserialize(&request_, &request).ok()) {
    return absl::InvalidArgumentError("the request is not a " + type.full_name() + ", or has text that is not UTF-8");
  }
  FirstFault faults;
  FindUnknownFields(request, faults, scene);  // Skips the scene. ConvertScene() checks it, with a scene file's paths.
  return ToAbslStatus(faults.status(), "");
}

grpc::Status Call::End(const absl::Status& status) {
  const std::string code = absl::StatusCodeToString(status.code());
  const std::string message(status.message());
  metrics_.RecordCall(method_, code, std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count());
  const LogLevel level = status.ok() ? LogLevel::kDebug : absl::IsInternal(status) ? LogLevel::kError : LogLevel::kInfo;
  Log(level, absl::StrCat(method_, " ended"), {{"job", job_id_}, {"peer", peer_}, {"code", code}, {"error", message}});
  return ToGrpcStatus(status);
}

absl::Status Serialize(const google::protobuf::Message& message, grpc::ByteBuffer& bytes) {
  bool owned = false;
  bytes.Clear();
  if (Serializer::Serialize(message, &bytes, &owned).ok()) return absl::OkStatus();
  return absl::InternalError("cannot serialise a message");
}

}  // namespace tumble::server
