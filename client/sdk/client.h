#pragma once

#include <absl/status/statusor.h>

#include <stop_token>
#include <string>
#include <utility>

#include "client/sdk/bake_assembler.h"
#include "client/sdk/bake_receiver.h"
#include "client/sdk/connection.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::client {

// The calls of tumble.v1.BakeService. Each fails with the service's status; a failed TLS handshake is kUnauthenticated.
// A call that finds the port closed gives the server a few seconds to start.
class Client {
 public:
  explicit Client(Connection connection) : connection_(std::move(connection)) {}

  // These two hand each frame to `receiver` once, in order. If a stream that the server had accepted drops, they call
  // again from the next frame. They also fail with the receiver's status, or with kCancelled once `stop` fires.
  absl::StatusOr<BakeOutcome> Bake(v1::BakeRequest request, BakeReceiver& receiver,
                                   const std::stop_token& stop = {}) const;
  absl::StatusOr<BakeOutcome> StreamJob(v1::StreamJobRequest request, BakeReceiver& receiver,
                                        const std::stop_token& stop = {}) const;

  // Asks until the job has ended, through a restart too.
  absl::StatusOr<v1::Job> WaitForJob(const std::string& id) const;

  absl::StatusOr<v1::Job> SubmitJob(const v1::SubmitJobRequest& request) const;
  absl::StatusOr<v1::Job> GetJob(const std::string& id) const;
  absl::StatusOr<v1::Scene> GetScene(const std::string& id, const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::ListJobsResponse> ListJobs(const v1::ListJobsRequest& request) const;
  absl::StatusOr<v1::Job> CancelJob(const std::string& id) const;
  absl::Status DeleteJob(const std::string& id) const;
  absl::StatusOr<v1::ValidateSceneResponse> ValidateScene(const v1::ValidateSceneRequest& request,
                                                          const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::ServerInfo> GetServerInfo() const;

  // OK if the server takes work, and else kUnavailable with the reason.
  absl::Status CheckHealth(double timeout_seconds) const;

 private:
  Connection connection_;
};

}  // namespace tumble::client
