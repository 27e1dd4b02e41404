#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <stop_token>
#include <string>

#include "client/sdk/bake_assembler.h"
#include "client/sdk/bake_receiver.h"
#include "tumble/v1/bake_service.pb.h"

namespace grpc {
class Channel;
}

namespace tumble::client {

// A channel to HOST:PORT. Connects on first use. Fails with kInvalidArgument if the address has another form.
absl::StatusOr<std::shared_ptr<grpc::Channel>> Connect(const std::string& address);

// Bakes, and hands each frame to `receiver` as it arrives. Fails with the service's status, the receiver's, or with
// kCancelled once `stop` fires.
absl::StatusOr<BakeOutcome> Bake(const std::shared_ptr<grpc::Channel>& channel, v1::BakeRequest request,
                                 BakeReceiver& receiver, const std::stop_token& stop = {});

}  // namespace tumble::client
