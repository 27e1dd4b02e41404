#include "server/app/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "proto/common/try.h"
#include "proto/common/wire.h"
#include "server/jobs/folder_store.h"
#include "server/observe/log.h"
#include "server/rpc/bake_service.h"

namespace tumble::server {
namespace {

// Keepalive pings detect a client that vanished without closing its connection, so that its attached job ends.
constexpr int kKeepaliveMilliseconds = 60'000;

// This health service reports SERVING until the server drains or is cut off from its farm. A full server must not be
// restarted or taken out of service, because clients still need to fetch and delete its jobs.
constexpr const char* kAliveService = "alive";

constexpr int kFarmSenders = 16;  // Each may be waiting for the object store.

absl::StatusOr<Backend> OpenBackend(const ServerOptions& options) {
  if (options.open_farm) return options.open_farm();
  TUMBLE_TRY_ASSIGN(std::unique_ptr<DataFolder> folder,
                    options.data_dir.empty() ? DataFolder::OpenTemporary() : DataFolder::Open(options.data_dir));
  return OpenFolderBackend(std::move(folder));
}

void Configure(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kLargestRequest);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Otherwise two servers could silently share a port.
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

absl::StatusOr<Address> ParseListenAddress(const std::string& text) {
  std::optional<Address> address = ParseAddress(text);
  if (!address) {
    return absl::InvalidArgumentError("cannot listen on \"" + text + "\": use HOST:PORT, such as 127.0.0.1:50051");
  }
  // gRPC succeeds if it can bind either of localhost's two addresses, so two servers could share the port.
  if (address->host == "localhost") address->host = "127.0.0.1";
  return *address;
}

absl::Status CannotListen(const std::string& address) {
  return absl::UnavailableError("cannot listen on " + address +
                                ": the port is in use or not allowed, or the host is not this machine");
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options, Metrics& metrics) {
  std::unique_ptr<Server> server(new Server);
  TUMBLE_TRY_ASSIGN(server->authenticator_, Authenticator::Open(options.access));
  Address address;
  std::shared_ptr<grpc::ServerCredentials>& credentials = server->credentials_;
  if (!options.listen.empty()) {
    TUMBLE_TRY_ASSIGN(address, ParseListenAddress(options.listen));
    TUMBLE_TRY_ASSIGN(credentials,
                      MakeCredentials(*server->authenticator_, options.access.allow_insecure, address, metrics));
    EnableHealthAndReflection();
  }
  std::optional<Address> health;
  if (!options.health_listen.empty()) {
    TUMBLE_TRY_ASSIGN(health, ParseListenAddress(options.health_listen));
  }

  TUMBLE_TRY_ASSIGN(Backend backend, OpenBackend(options));
  TUMBLE_TRY_ASSIGN(server->jobs_, JobManager::Open(std::move(backend), options.jobs, metrics));
  server->open_calls_ = std::make_unique<OpenCalls>(server->jobs_->limits(), metrics.open_calls);
  const int senders = std::max(options.open_farm ? kFarmSenders : 2, options.jobs.threads);
  server->service_ = MakeBakeService(*server->jobs_, *server->authenticator_, *server->open_calls_, metrics, senders);

  grpc::ServerBuilder builder;
  Configure(builder);
  builder.RegisterService(server->service_.get());
  if (credentials != nullptr) builder.AddListeningPort(address.ToString(), credentials, &address.port);
  if (health) builder.AddListeningPort(health->ToString(), MakeHealthCredentials(metrics), &health->port);
  server->grpc_server_ = builder.BuildAndStart();
  if (!server->grpc_server_) return CannotListen(options.listen + (health ? " or " + options.health_listen : ""));
  if (health) Log(LogLevel::kInfo, "serving health checks", {{"address", health->ToString()}});
  if (credentials != nullptr) server->address_ = address.ToString();
  TUMBLE_TRY(server->jobs_->Start([checks = server->grpc_server_->GetHealthCheckService()](JobManager::Health now) {
    if (checks == nullptr) return;
    checks->SetServingStatus(kAliveService, now.alive);
    for (const char* name : {"", "tumble.v1.BakeService"}) checks->SetServingStatus(name, now.serving);
  }));
  return server;
}

Server::~Server() {
  if (grpc_server_ == nullptr) return;  // Start() failed.
  jobs_->Stop();
  // The waiting streams get this long to send their error. gRPC then cancels the remaining calls.
  grpc_server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(500));
}

void Server::StartDraining() {
  jobs_->StartDraining();
  if (auto* health = grpc_server_->GetHealthCheckService()) health->Shutdown();
  if (jobs_->in_farm()) jobs_->HandOver();
}

void Server::ReloadCredentials() {
  if (authenticator_->Reload()) jobs_->WakeStreams();  // Each then checks its own.
}

bool Server::IsDrained() const { return open_calls() == 0 && !jobs_->IsHandingOver(); }

bool Server::IsIdle() const { return open_calls() == 0 && jobs_->IsIdle(); }

std::shared_ptr<grpc::Channel> Server::InProcessChannel() { return grpc_server_->InProcessChannel({}); }

int Server::open_calls() const { return open_calls_->count(); }

}  // namespace tumble::server
