// What every call has in common. Requests arrive as bytes, and are read and answered on threads of our own: a large
// scene or a slow disk would hold one of gRPC's few threads for seconds, and with it every stream and cancellation.
#pragma once

#include <absl/status/status.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include <chrono>
#include <stop_token>
#include <string>

#include "server/admission/limits.h"
#include "server/observe/metrics.h"

namespace google::protobuf {
class Message;
}

namespace grpc {
class CallbackServerContext;
}

namespace tumble::server {

class Call {
 public:
  // Takes the bytes out of `request`.
  Call(const char* method, grpc::ByteBuffer& request, const grpc::CallbackServerContext& context, const Limits& limits,
       Metrics& metrics);

  // Call once. Fails with kInvalidArgument if the request is malformed or past a limit, or has an unknown field outside
  // its scene.
  absl::Status Parse(google::protobuf::Message& request);

  // Logs and counts the call's end.
  grpc::Status End(const absl::Status& status);

  void Cancel() { stop_.request_stop(); }
  std::stop_token stop() const { return stop_.get_token(); }
  std::int64_t request_bytes() const { return static_cast<std::int64_t>(request_.Length()); }  // Until Parse().
  const std::string& peer() const { return peer_; }
  const std::string& route() const { return route_; }  // Empty if the client sent none.
  Metrics& metrics() const { return metrics_; }

  // For the log.
  void NoteJob(const std::string& id) { job_id_ = id; }

 private:
  const char* method_;
  grpc::ByteBuffer request_;
  std::string peer_;
  std::string route_;
  const Limits& limits_;
  Metrics& metrics_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::stop_source stop_;
  std::string job_id_;
};

absl::Status Serialize(const google::protobuf::Message& message, grpc::ByteBuffer& bytes);

}  // namespace tumble::server
