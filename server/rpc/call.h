// What all RPCs have in common. Requests arrive as raw bytes, and are parsed and answered on the server's own threads.
// On one of gRPC's few threads, a large scene or a slow disk would hold up every stream and cancellation for seconds.
#pragma once

#include <absl/status/status.h>
#include <google/protobuf/message.h>
#include <grpcpp/server_context.h>

#include <chrono>
#include <stop_token>

#include "server/access/authenticator.h"
#include "server/jobs/job_manager.h"
#include "server/observe/metrics.h"

namespace tumble::server {

// Limits the number of one kind of call, each account's share of them, and the total size of their requests.
// Thread-safe.
class OpenCalls {
 public:
  OpenCalls(const Limits& limits, Metrics::Gauge& gauge) : limits_(limits), gauge_(gauge) {}

  // Counts one call and its request. Fails with kResourceExhausted, and counts nothing, if that would exceed a limit.
  absl::Status Add(const std::string& account, std::int64_t request_bytes) ABSL_LOCKS_EXCLUDED(mutex_);
  void Subtract(const std::string& account, int calls, std::int64_t request_bytes) ABSL_LOCKS_EXCLUDED(mutex_);
  int count() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  const Limits& limits_;
  Metrics::Gauge& gauge_;
  mutable Mutex mutex_;
  int count_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, int> by_account_ ABSL_GUARDED_BY(mutex_);
  std::int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

// What a method asks of its callers.
struct Method {
  const char* name;
  Role least_role;
  OpenCalls* open_calls;  // Unless this is null, each call counts towards its limits.
};

// One RPC, from the arrival of its request until gRPC is done with it.
class Call {
 public:
  // Takes the bytes out of `request`.
  Call(Method method, grpc::ByteBuffer& request, grpc::CallbackServerContext& context,
       const Authenticator& authenticator, const Limits& limits, Metrics& metrics);
  Call(const Call&) = delete;
  ~Call();

  // Fails with kUnauthenticated if the caller's credentials have since been withdrawn or changed.
  absl::Status CheckCredentials();

  // Call once. Fails with kInvalidArgument if the request is malformed, exceeds a limit, or has an unknown field
  // outside its scene.
  absl::Status Parse(google::protobuf::Message& request);

  // Stops counting the request's bytes in OpenCalls. A stream calls this once it has parsed its request.
  void ReleaseRequest() { method_.open_calls->Subtract(origin_.caller.account, 0, std::exchange(request_bytes_, 0)); }

  // Logs the end of the call, updates the metrics, and returns the status to send.
  grpc::Status End(const absl::Status& status);

  void Cancel() { stop_.request_stop(); }
  void set_job_id(const std::string& id) { job_id_ = id; }  // For the log.

  const absl::Status& refusal() const { return refusal_; }  // If this is not OK, the call must end with it at once.
  std::stop_token stop() const { return stop_.get_token(); }
  std::int64_t request_bytes() const { return request_bytes_; }
  grpc::CallbackServerContext& context() const { return context_; }
  const Origin& origin() const { return origin_; }
  const std::string& call_id() const { return call_id_; }  // See kCallIdKey. Empty if the client sent none.
  Metrics& metrics() const { return metrics_; }

 private:
  absl::Status Admit();

  const Method method_;
  grpc::CallbackServerContext& context_;
  grpc::ByteBuffer request_;
  std::int64_t request_bytes_;
  const Authenticator& authenticator_;
  std::shared_ptr<const AccessRules> checked_rules_;  // Those that `credentials_` were last checked against.
  Credentials credentials_;
  Origin origin_;
  std::string call_id_;
  const Limits& limits_;
  Metrics& metrics_;
  absl::Status refusal_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::stop_source stop_;
  std::string job_id_;
};

absl::Status Serialize(const google::protobuf::Message& message, grpc::ByteBuffer& bytes);

}  // namespace tumble::server
