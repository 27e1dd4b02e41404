#include "server/app/server.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <chrono>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "server/jobs/scheduler.h"
#include "server/rpc/bake_service.h"

namespace tumble::server {
namespace {

constexpr int kLargestRequest = 1 << 30;

// A client that vanishes without closing its connection must not keep its job for ever.
constexpr int kKeepaliveMilliseconds = 60'000;

std::filesystem::path TempFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

absl::StatusOr<std::pair<std::string, int>> SplitAddress(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  int port = -1;
  if (colon == std::string::npos || colon == 0 || !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 ||
      port > 65535) {
    return absl::InvalidArgumentError("cannot listen on \"" + address + "\": give HOST:PORT, such as 127.0.0.1:50051");
  }
  // gRPC is content with either of localhost's two addresses, so two servers would share the port.
  const std::string host = address.substr(0, colon);
  return std::pair(host == "localhost" ? "127.0.0.1" : host, port);
}

}  // namespace

struct Server::Parts {
  explicit Parts(const ServerOptions& options)
      : scheduler({options.workers, options.threads, options.queue_length, TempFolder()}) {}

  Scheduler scheduler;
  BakeService service{scheduler};
  std::unique_ptr<grpc::Server> server;
  std::string address;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  // Better now than on the first bake.
  if (const auto log = FrameLog::Create(TempFolder()); !log.ok()) return log.status();

  std::string host;
  int port = 0;
  if (!options.listen.empty()) {
    const auto parts = SplitAddress(options.listen);
    if (!parts.ok()) return parts.status();
    std::tie(host, port) = *parts;
    static std::once_flag once;
    std::call_once(once, [] {
      grpc::EnableDefaultHealthCheckService(true);
      grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    });
  }

  auto parts = std::make_unique<Parts>(options);
  grpc::ServerBuilder builder;
  builder.RegisterService(&parts->service);
  builder.SetMaxReceiveMessageSize(kLargestRequest);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Or two servers silently share a port.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10 * kKeepaliveMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kKeepaliveMilliseconds / 6);
  if (!host.empty()) builder.AddListeningPort(absl::StrCat(host, ":", port), grpc::InsecureServerCredentials(), &port);
  parts->server = builder.BuildAndStart();
  if (parts->server == nullptr) {
    return absl::UnavailableError("cannot listen on " + options.listen +
                                  ": the port is in use or not allowed, or the host is not this machine");
  }
  if (!host.empty()) {
    parts->address = absl::StrCat(host, ":", port);
    parts->server->GetHealthCheckService()->SetServingStatus(v1::BakeService::service_full_name(), true);
  }
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() {
  parts_->scheduler.AbandonAll();
  // Long enough for the abandoned calls to be told why. Then gRPC cancels what is left.
  constexpr auto kGrace = std::chrono::milliseconds(500);
  parts_->server->Shutdown(std::chrono::system_clock::now() + kGrace);
}

const std::string& Server::address() const { return parts_->address; }

std::shared_ptr<grpc::Channel> Server::InProcessChannel() { return parts_->server->InProcessChannel({}); }

void Server::StartDraining() {
  parts_->scheduler.Close();
  if (auto* health = parts_->server->GetHealthCheckService()) health->Shutdown();
}

int Server::open_streams() const { return parts_->service.open_streams(); }

}  // namespace tumble::server
