#pragma once

#include <absl/status/status.h>

#include <span>
#include <string>
#include <vector>

#include "tumble/scene.h"

namespace tumble::client {

// What will arrive of a bake.
struct BakeInfo {
  std::vector<std::string> ids;
  int first_frame = 0;  // Its number.
  int frame_count = 0;
  std::vector<std::string> warnings;
};

struct Frame {
  int number;
  double time;
  std::span<const Matrix> matrices;  // In the order of BakeInfo::ids.
};

// Takes in a bake as it arrives: Begin() once, then each whole frame in order. A failure stops the bake.
class BakeReceiver {
 public:
  virtual ~BakeReceiver() = default;
  virtual absl::Status Begin(const BakeInfo& info) = 0;
  virtual absl::Status Receive(const Frame& frame) = 0;

  // The stream dropped, and is being called again.
  virtual void NoteDrop(const absl::Status& /*cause*/) {}
};

}  // namespace tumble::client
