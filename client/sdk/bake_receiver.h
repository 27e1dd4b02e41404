#pragma once

#include <absl/status/status.h>

#include <span>
#include <string>
#include <vector>

#include "tumble/report.h"
#include "tumble/scene.h"

namespace tumble::client {

// What will arrive of a bake.
struct BakeInfo {
  std::vector<std::string> ids;
  int first_frame = 0;  // Its number.
  int frame_count = 0;  // Until the stream has ended, the most that there may be.
  bool has_velocities = false;
  bool has_impacts = false;
  std::vector<std::string> warnings;
};

struct Frame {
  int number;
  double time;
  std::span<const Matrix> matrices;          // In the order of BakeInfo::ids.
  std::span<const BodyVelocity> velocities;  // Likewise, if the bake has them.
  std::span<const ImpactEvent> impacts;      // Since the frame before.
};

// Takes in a bake as it arrives: Begin(), each whole frame in order, and End(). A failure stops the bake.
class BakeReceiver {
 public:
  virtual ~BakeReceiver() = default;
  virtual absl::Status Begin(const BakeInfo& info) = 0;
  virtual absl::Status Receive(const Frame& frame) = 0;

  // After the last frame, with the number that came.
  virtual absl::Status End(const BakeInfo& /*info*/) { return absl::OkStatus(); }

  // The stream dropped, and is being called again.
  virtual void NoteDrop(const absl::Status& /*cause*/) {}
};

}  // namespace tumble::client
