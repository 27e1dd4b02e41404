// What all RPCs have in common. Requests arrive as raw bytes, and are parsed and answered on the server's own threads.
// On one of gRPC's few threads, a large scene or a slow disk would hold up every stream and cancellation for seconds.
#pragma once

#include <absl/status/status.h>
#include <google/protobuf/message.h>
#include <grpcpp/server_context.h>

#include <chrono>
#include <stop_token>

#include "server/admission/limits.h"
#include "server/jobs/mutex.h"
#include "server/observe/metrics.h"

namespace tumble::server {

// Limits the number of streams and calls with a scene, and the total size of their requests. Thread-safe.
class OpenCalls {
 public:
  OpenCalls(const Limits& limits, Metrics& metrics) : limits_(limits), metrics_(metrics) {}

  // Counts one call and its request. Fails with kResourceExhausted, and counts nothing, if that would exceed a limit.
  absl::Status Add(std::int64_t request_bytes) ABSL_LOCKS_EXCLUDED(mutex_);
  void Subtract(int calls, std::int64_t request_bytes) ABSL_LOCKS_EXCLUDED(mutex_);
  int count() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  const Limits& limits_;
  Metrics& metrics_;
  mutable Mutex mutex_;
  int count_ ABSL_GUARDED_BY(mutex_) = 0;
  std::int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

// One RPC, from the arrival of its request until gRPC is done with it.
class Call {
 public:
  // Takes the bytes out of `request`. Unless `open_calls` is null, the call counts towards its limits.
  Call(const char* method, grpc::ByteBuffer& request, const grpc::CallbackServerContext& context, const Limits& limits,
       Metrics& metrics, OpenCalls* open_calls);
  Call(const Call&) = delete;
  ~Call();

  // Call once. Fails with kInvalidArgument if the request is malformed, exceeds a limit, or has an unknown field
  // outside its scene.
  absl::Status Parse(google::protobuf::Message& request);

  // Stops counting the request's bytes in OpenCalls. A stream calls this once it has parsed its request.
  void ReleaseRequest() { open_calls_->Subtract(0, std::exchange(request_bytes_, 0)); }

  // Logs the end of the call, updates the metrics, and returns the status to send.
  grpc::Status End(const absl::Status& status);

  void Cancel() { stop_.request_stop(); }
  void set_job_id(const std::string& id) { job_id_ = id; }  // For the log.

  const absl::Status& refusal() const { return refusal_; }  // If this is not OK, the call must end with it at once.
  std::stop_token stop() const { return stop_.get_token(); }
  std::int64_t request_bytes() const { return request_bytes_; }
  const std::string& peer() const { return peer_; }
  const std::string& route() const { return route_; }  // Empty if the client sent none.
  Metrics& metrics() const { return metrics_; }

 private:
  const char* method_;
  grpc::ByteBuffer request_;
  std::int64_t request_bytes_;
  std::string peer_;
  std::string route_;
  const Limits& limits_;
  Metrics& metrics_;
  OpenCalls* open_calls_;
  absl::Status refusal_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::stop_source stop_;
  std::string job_id_;
};

absl::Status Serialize(const google::protobuf::Message& message, grpc::ByteBuffer& bytes);

}  // namespace tumble::server
