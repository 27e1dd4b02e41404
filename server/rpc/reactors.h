#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <cstdint>
#include <functional>
#include <memory>

#include "server/jobs/worker_pool.h"
#include "server/rpc/call.h"

namespace tumble::server {

// Makes a stream's messages, one at a time.
class Source {
 public:
  enum class Step : std::uint8_t { kMessage, kWait, kEnd };

  virtual ~Source() = default;

  // After kWait, it is asked again once it has woken the stream.
  virtual absl::StatusOr<Step> Next(grpc::ByteBuffer& message) = 0;
};

using Wake = std::function<void()>;
using Answer = std::function<absl::Status(Call& call, grpc::ByteBuffer& response)>;
using OpenSource = std::function<absl::StatusOr<std::unique_ptr<Source>>(Call& call, Wake wake)>;

struct CallPlan {
  Call call;
  WorkerPool& pool;                    // Reads the request.
  absl::Status refusal;                // If not OK, the call ends with it at once.
  std::shared_ptr<void> hold;          // Kept until gRPC is done with the call.
  std::shared_ptr<void> request_hold;  // The same, but a stream lets go once it has read its request.
};

// Each reactor frees itself when its call is done.
grpc::ServerUnaryReactor* StartUnary(CallPlan plan, grpc::ByteBuffer& response, Answer answer);

// Keeps one write in flight, so a reader holds one message in memory and no thread. `senders` make the messages.
grpc::ServerWriteReactor<grpc::ByteBuffer>* StartStream(CallPlan plan, grpc::CallbackServerContext& context,
                                                        WorkerPool& senders, OpenSource open);

}  // namespace tumble::server
