// How one try at a call ended, in the terms that decide whether to make another.
#pragma once

#include <absl/status/status.h>

#include <cstdint>

#include "client/sdk/connection.h"

namespace grpc {
class ClientContext;
class Status;
}  // namespace grpc

namespace tumble::client {

// Why a call got no real answer.
enum class Loss : std::uint8_t {
  kNone,         // It was answered, or a repeat would fail in the same way.
  kUnreachable,  // It was never sent.
  kHungUp,       // It was never sent, because the peer closed the new connection without a word.
  kDropped,      // The server exited or the connection broke, so the call may have been carried out.
};

struct Attempt {
  absl::Status status;
  Loss loss = Loss::kNone;
  bool accepted = false;    // The server began the stream.
  bool progressed = false;  // The stream delivered something new.
  bool busy = false;        // The server had no room for the stream.
};

// These convert gRPC's status, and clarify it. gRPC reports a TLS mismatch as an unreachable server, and a server that
// shuts down as a cancelled call.
Attempt EndOfCall(const grpc::Status& result, const grpc::ClientContext& context, const Connection& connection);
Attempt EndOfStream(const grpc::Status& result, const grpc::ClientContext& context, const Connection& connection);

}  // namespace tumble::client
