// gRPC reactors that do each call's work on a WorkerPool. A reactor deletes itself when its call is done.
#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/support/server_callback.h>

#include "server/jobs/worker_pool.h"
#include "server/rpc/call.h"

namespace tumble::server {

// Produces a stream's messages, one at a time.
class MessageSource {
 public:
  enum class Step : std::uint8_t { kMessage, kWait, kEnd };

  virtual ~MessageSource() = default;

  // After kWait, this is called again only once the source has called its Wake function.
  virtual absl::StatusOr<Step> Next(grpc::ByteBuffer& message) = 0;
};

using Wake = std::function<void()>;
using SourceOrError = absl::StatusOr<std::unique_ptr<MessageSource>>;
using UnaryHandler = std::function<absl::Status(Call& call, grpc::ByteBuffer& response)>;
using StreamHandler = std::function<SourceOrError(Call& call, Wake wake)>;

// Runs `handler` on `pool`, and sends its response.
grpc::ServerUnaryReactor* StartUnary(std::unique_ptr<Call> call, WorkerPool& pool, UnaryHandler handler,
                                     grpc::ByteBuffer& response);

// Runs `handler` on `pool`, and then produces the source's messages on `senders`. Only one write is in flight at a
// time, so a slow client costs one message of memory and no thread. The source is destroyed on `closers`.
grpc::ServerWriteReactor<grpc::ByteBuffer>* StartStream(std::unique_ptr<Call> call, WorkerPool& pool,
                                                        StreamHandler handler, WorkerPool& senders,
                                                        WorkerPool& closers);

}  // namespace tumble::server
