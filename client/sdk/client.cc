#include "client/sdk/client.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <grpcpp/grpcpp.h>

#include "tumble/v1/bake_service.grpc.pb.h"

namespace tumble::client {
namespace {

// A server that vanishes without closing the connection is noticed within about two of these.
constexpr int kKeepaliveMilliseconds = 30'000;

// gRPC refuses more with the status of a full server, which would be retried for ever.
constexpr std::size_t kLargestRequest = std::size_t{1} << 30U;

bool IsLoopback(const std::string& host) {
  return host == "localhost" || host == "[::1]" || absl::StartsWith(host, "127.");
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::Channel>> Connect(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string::npos || colon == 0 || absl::StrContains(address, '/') ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 1 || port > 65535) {
    return absl::InvalidArgumentError("\"" + address +
                                      "\" is not a server's address: give HOST:PORT, such as 127.0.0.1:50051");
  }
  grpc::ChannelArguments arguments;
  if (IsLoopback(address.substr(0, colon)))
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // http_proxy would capture it.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMilliseconds);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

absl::StatusOr<BakeOutcome> Bake(const std::shared_ptr<grpc::Channel>& channel, v1::BakeRequest request,
                                 BakeReceiver& receiver, const std::stop_token& stop) {
  request.mutable_stream()->set_matrix_encoding(v1::MATRIX_ENCODING_BYTES);
  if (request.ByteSizeLong() > kLargestRequest) {
    return absl::InvalidArgumentError("is over the limit of 1 GiB as a message; bake it in parts, or with fewer keys");
  }
  grpc::ClientContext context;
  const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
  const auto stub = v1::BakeService::NewStub(channel);
  const auto stream = stub->Bake(&context, request);
  request.Clear();

  BakeAssembler assembler(receiver);
  absl::Status taken;
  for (v1::BakeResponse response; stream->Read(&response);) {
    if (taken.ok()) taken = assembler.Take(response);
    if (!taken.ok()) context.TryCancel();
  }
  const grpc::Status ended = stream->Finish();
  if (!taken.ok()) return taken;
  if (!ended.ok()) return absl::Status(static_cast<absl::StatusCode>(ended.error_code()), ended.error_message());
  return assembler.Finish();
}

}  // namespace tumble::client
