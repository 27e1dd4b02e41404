#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "client/io/common/recording.h"
#include "client/io/takes/keeps.h"
#include "client/sdk/bake_receiver.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::client {

// Receives a take, checks that it fits the scene, and turns the motion of the kept bodies into replays. It remembers no
// other motion. Errors are kInvalidArgument, or kCancelled after a stop.
class ReplayBuilder final : public BakeReceiver {
 public:
  // `scene` must be plain. Where several rules have a body, the last applies. Both must outlive the builder.
  ReplayBuilder(const Scene& scene, std::span<const KeepRule> rules, std::stop_token stop);

  absl::Status Begin(const BakeInfo& info) override;
  absl::Status Receive(const Frame& frame) override;
  absl::Status End(const BakeInfo& info) override;

  // Call it after End(). It replaces any replays that the message already has for the same bodies.
  absl::Status AddTo(v1::Scene& message, std::vector<std::string>& warnings) const;

 private:
  struct Kept {
    int body;    // In the scene.
    int column;  // In the take.
    std::optional<int> until;
    std::optional<int> release;  // The recorded sample at which it is let go.
    // At the release, or else in the latest sample, if the take has them.
    std::optional<Vector> velocity;
    std::optional<Vector> spin;
  };

  absl::Status CheckTime(const Frame& frame) const;
  absl::Status CheckStart(const Frame& frame) const;
  double SnapToSample(double time);
  absl::Status Record(const Frame& frame, double time);
  bool Moves(const Kept& kept, int sample) const;
  bool FollowsOwnKeys(const Kept& kept) const;
  int AddRelease(Kept kept, v1::Replay& replay) const;

  const Scene& scene_;
  std::span<const KeepRule> rules_;
  std::stop_token stop_;
  double end_time_;  // Of the scene's last sample.
  int first_frame_ = 0;
  int nearest_sample_ = 0;   // The scene's sample that is nearest to the take's latest.
  std::vector<Kept> kept_;   // In order of body.
  std::vector<int> redone_;  // The bodies that are let go at the first frame, which is not to keep them at all.
  std::vector<Matrix> matrices_;
  Recording recording_;  // In the scene's order. Only the kept bodies move in it.
  std::int64_t changes_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace tumble::client
