#include "solver/inspection/conflict_monitor.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

constexpr double kClosing = 0.99;  // A joint whose strain falls below this fraction in a frame is closing.

}  // namespace

void ConflictMonitor::Update(int frame_index) {
  for (int joint = 0; joint < joints_.first_bond(); ++joint) {
    const JointTraits& traits = joints_.traits[joint];
    const JointState& state = joints_.states[joint];
    Record& record = records_[joint];
    const bool solved = joints_.Holds(joint) && (bodies_.IsAwake(traits.a) || bodies_.IsAwake(traits.b));
    const double strain = solved ? std::max(state.gap / traits.size, state.angle_error) : 0;
    const double before = std::exchange(record.strain, strain);
    if (record.frame == kNone && before > tuning::kYieldStrain && strain > kClosing * before)
      record.frame = frame_index - 1;
    if (record.frame == kNone || !solved) continue;
    record.gap = std::max(record.gap, state.gap);
    record.angle = std::max(record.angle, state.angle_error);
  }
}

void ConflictMonitor::AddTo(Report& report) const {
  for (int joint = 0; joint < joints_.first_bond(); ++joint) {
    const auto& [strain, frame, gap, angle] = records_[joint];
    if (frame != kNone) report.joint_conflicts.push_back({joint, static_cast<int>(frame), gap, angle});
  }
  std::ranges::stable_sort(report.joint_conflicts, {}, &Report::JointConflict::frame);
}

}  // namespace tumble
