#include "server/app/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <utility>

#include "proto/common/try.h"
#include "proto/common/wire.h"
#include "server/jobs/job_manager.h"
#include "server/observe/log.h"
#include "server/rpc/bake_service.h"

namespace tumble::server {
namespace {

// A client that vanishes without closing its connection must not keep its job for ever.
constexpr int kKeepaliveMilliseconds = 60'000;

// It is serving until the server drains. A full server is not to be restarted, and its jobs can still be fetched.
constexpr const char* kAliveService = "alive";

void Configure(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kLargestRequest);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Or two servers silently share a port.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10 * kKeepaliveMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kKeepaliveMilliseconds / 6);
}

void EnableHealthAndReflection() {
  static std::once_flag once;
  std::call_once(once, [] {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });
}

}  // namespace

struct Server::Parts {
  std::unique_ptr<JobManager> jobs;
  std::optional<BakeService> service;
  std::unique_ptr<grpc::Server> server;
  std::string address;
};

absl::StatusOr<Address> ParseListenAddress(const std::string& text) {
  std::optional<Address> address = ParseAddress(text);
  if (!address) {
    return absl::InvalidArgumentError("cannot listen on \"" + text + "\": give HOST:PORT, such as 127.0.0.1:50051");
  }
  // gRPC is content with either of localhost's two addresses, so two servers would share the port.
  if (address->host == "localhost") address->host = "127.0.0.1";
  return *address;
}

absl::Status CannotListen(const std::string& address) {
  return absl::UnavailableError("cannot listen on " + address +
                                ": the port is in use or not allowed, or the host is not this machine");
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options, Metrics& metrics) {
  Address address;
  std::shared_ptr<grpc::ServerCredentials> credentials;
  if (!options.listen.empty()) {
    TUMBLE_TRY_ASSIGN(address, ParseListenAddress(options.listen));
    TUMBLE_TRY_ASSIGN(credentials, MakeCredentials(options.access, address, metrics));
    EnableHealthAndReflection();
  }
  std::optional<Address> health;
  if (!options.health_listen.empty()) {
    TUMBLE_TRY_ASSIGN(health, ParseListenAddress(options.health_listen));
  }

  auto parts = std::make_unique<Parts>();
  TUMBLE_TRY_ASSIGN(std::unique_ptr<DataFolder> folder,
                    options.data_dir.empty() ? DataFolder::OpenTemporary() : DataFolder::Open(options.data_dir));
  TUMBLE_TRY_ASSIGN(parts->jobs, JobManager::Open(std::move(folder), options.jobs, metrics));
  parts->service.emplace(*parts->jobs, std::max(2, options.jobs.threads), metrics);

  grpc::ServerBuilder builder;
  Configure(builder);
  builder.RegisterService(&parts->service->service());
  if (credentials != nullptr) builder.AddListeningPort(address.ToString(), credentials, &address.port);
  if (health) builder.AddListeningPort(health->ToString(), MakeHealthCredentials(metrics), &health->port);
  parts->server = builder.BuildAndStart();
  if (parts->server == nullptr) return CannotListen(options.listen + (health ? " or " + options.health_listen : ""));
  if (health) Log(LogLevel::kInfo, "serving health checks", {{"address", health->ToString()}});
  if (credentials != nullptr) parts->address = address.ToString();
  parts->jobs->Start([checks = parts->server->GetHealthCheckService()](bool serving) {
    if (checks == nullptr) return;
    checks->SetServingStatus(kAliveService, true);
    for (const char* name : {"", BakeService::Name()}) checks->SetServingStatus(name, serving);
  });
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() {
  parts_->jobs->Stop();
  // Long enough for the calls that waited to be told why. Then gRPC cancels what is left.
  constexpr auto kGrace = std::chrono::milliseconds(500);
  parts_->server->Shutdown(std::chrono::system_clock::now() + kGrace);
}

const std::string& Server::address() const { return parts_->address; }

std::shared_ptr<grpc::Channel> Server::InProcessChannel() { return parts_->server->InProcessChannel({}); }

void Server::StartDraining() {
  parts_->jobs->Close();
  if (auto* health = parts_->server->GetHealthCheckService()) health->Shutdown();
}

int Server::open_calls() const { return parts_->service->open_calls(); }

}  // namespace tumble::server
