#pragma once

#include <cstdint>
#include <vector>

#include "solver/dynamics/joint/joints.h"
#include "tumble/report.h"

namespace tumble {

// Finds the joints that are forced open. A joint counts once it is open in two frames running, and has not begun to
// close between them. So neither a jolt nor a joint that is being pulled into place is reported. It only reads.
class ConflictMonitor {
 public:
  ConflictMonitor(const Bodies& bodies, const Joints& joints)
      : bodies_(bodies), joints_(joints), records_(joints.first_bond()) {}

  void Update(int frame_index);
  void AddTo(Report& report) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(records_);
  }

 private:
  struct Record {
    double strain = 0;           // In the last frame, in body thicknesses or radians.
    std::int64_t frame = kNone;  // The index of the first frame of a conflict.
    double gap = 0;              // The largest since then.
    double angle = 0;
  };

  const Bodies& bodies_;
  const Joints& joints_;
  std::vector<Record> records_;  // For each joint.
};

}  // namespace tumble
