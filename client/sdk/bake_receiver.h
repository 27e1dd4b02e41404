#pragma once

#include <absl/status/status.h>

#include <span>
#include <string>
#include <vector>

#include "tumble/report.h"
#include "tumble/scene.h"

namespace tumble::client {

// Describes the frames that a receiver will get.
struct BakeInfo {
  std::vector<std::string> ids;
  int first_frame = 0;  // The frame number, as the scene counts them.
  int frame_count = 0;  // An upper bound until the stream has ended.
  bool has_velocities = false;
  bool has_impacts = false;
  std::vector<std::string> warnings;
  int samples = 1;  // For each frame but the last, which has one.

  int SampleCount() const { return frame_count == 0 ? 0 : (frame_count - 1) * samples + 1; }
};

// The angular velocity of a body that turns by more than kMaxPlainTurn until the next sample, or since the last.
struct Spin {
  int body;                 // An index into BakeInfo::ids.
  Vector angular_velocity;  // rad/s on the scene's clock, in world space.
};

// One sample of a frame.
struct Frame {
  int number;
  double time;                               // What it shows, on the scene's clock.
  std::span<const Matrix> matrices;          // In the order of BakeInfo::ids.
  std::span<const BodyVelocity> velocities;  // In the same order. Empty unless they were recorded.
  std::span<const ImpactEvent> impacts;      // The impacts since the previous sample.
  int sample = 0;                            // From 0 to BakeInfo::samples - 1.
  std::span<const Spin> spins;               // In order of body. Bakes from before solver revision 5 have none.
};

// Receives a bake as it arrives: Begin(), then Receive() for each sample in order, then End(). An error stops the
// stream.
class BakeReceiver {
 public:
  virtual ~BakeReceiver() = default;
  virtual absl::Status Begin(const BakeInfo& info) = 0;
  virtual absl::Status Receive(const Frame& frame) = 0;

  // `info` has the actual number of frames.
  virtual absl::Status End(const BakeInfo& /*info*/) { return absl::OkStatus(); }

  // Called when the stream has dropped, before the client reconnects.
  virtual void OnStreamDropped(const absl::Status& /*cause*/) {}
};

}  // namespace tumble::client
