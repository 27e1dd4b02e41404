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

// A client of tumble.v1.BakeService. Calls fail with the server's status, or with kUnauthenticated if the TLS handshake
// fails. A call that finds the port closed, or that an exiting server drops, is repeated for a few seconds.
class Client {
 public:
  explicit Client(Connection connection) : connection_(std::move(connection)) {}

  // These two pass each frame to `receiver` once, in order. If an accepted stream drops, they reconnect and continue
  // from the next frame. They can also fail with the receiver's status, or with kCancelled when `stop` is requested.
  absl::StatusOr<BakeOutcome> Bake(v1::BakeRequest request, BakeReceiver& receiver,
                                   const std::stop_token& stop = {}) const;
  absl::StatusOr<BakeOutcome> StreamJob(v1::StreamJobRequest request, BakeReceiver& receiver,
                                        const std::stop_token& stop = {}) const;

  // Watches the job until it has ended. If the stream drops or the server is full, it tries again for the retry time.
  absl::StatusOr<v1::Job> WaitForJob(const std::string& id) const;

  absl::StatusOr<v1::Job> SubmitJob(const v1::SubmitJobRequest& request, const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::Job> GetJob(const std::string& id, const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::Scene> GetScene(const std::string& id, const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::ListJobsResponse> ListJobs(const v1::ListJobsRequest& request) const;
  absl::StatusOr<v1::Job> CancelJob(const std::string& id) const;
  absl::Status DeleteJob(const std::string& id) const;
  absl::StatusOr<v1::ValidateSceneResponse> ValidateScene(const v1::ValidateSceneRequest& request,
                                                          const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::ServerInfo> GetServerInfo(const std::stop_token& stop = {}) const;

  // Returns OK if the server accepts work, and otherwise kUnavailable with the reason.
  absl::Status CheckHealth(double timeout_seconds) const;

 private:
  Connection connection_;
};

}  // namespace tumble::client
