#include "solver/dynamics/joint/joint_solver.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

namespace tumble {
namespace {

constexpr int kJointsPerBlock = 32;

// Greedy colouring. Once the first 64 colours are taken, a joint gets a colour above all that its bodies have.
std::vector<int> ColourJoints(const Bodies& bodies, const Joints& joints) {
  constexpr int kBits = 64;
  std::vector<bool> may_move(bodies.size());
  for (int body = 0; body < bodies.size(); ++body) may_move[body] = bodies.IsActive(body);
  for (const Release& release : bodies.releases) may_move[release.body] = true;
  std::vector<std::uint64_t> used(bodies.size());
  std::vector<int> first_free(bodies.size(), kBits);
  std::vector<int> colours;
  for (const JointTraits& joint : joints.traits) {
    TUMBLE_ASSERT(joint.a != joint.b);
    int colour = std::countr_one(used[joint.a] | used[joint.b]);
    if (colour == kBits) colour = std::max(first_free[joint.a], first_free[joint.b]);
    for (const int body : {joint.a, joint.b}) {
      if (may_move[body] && colour < kBits) used[body] |= 1ULL << colour;
      if (may_move[body] && colour >= kBits) first_free[body] = colour + 1;
    }
    colours.push_back(colour);
  }
  return colours;
}

}  // namespace

JointSolver::JointSolver(const StepContext& context, Bodies& bodies, Joints& joints, AwakeSet& awake_set)
    : context_(context), bodies_(bodies), joints_(joints), awake_set_(awake_set), order_(joints.size()) {
  if (order_.empty()) return;
  colours_ = ColourJoints(bodies, joints);
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {},
                           [&](int joint) { return std::tie(colours_[joint], joints.traits[joint].layout); });
}

// Rebuilds the batches if the awake set has changed.
void JointSolver::Refresh() {
  if (std::exchange(awake_changes_, awake_set_.changes()) == awake_set_.changes()) return;
  for (MultiplierGroup& group : groups_) {
    group.joints.clear();
    group.batches.clear();
    group.colour_ends.clear();
    group.gyroscopic.clear();
  }
  for (int body = 0; body < bodies_.size(); ++body) {
    const Vec3& inverse = bodies_.mass[body].inverse_inertia;
    if (!bodies_.IsAwake(body) || joints_.of_body[body].empty() || Largest(inverse) == Smallest(inverse)) continue;
    groups_[bodies_.activity[body].multiplier].gyroscopic.push_back(body);
  }
  for (const int joint : order_) {
    const JointTraits& traits = joints_.traits[joint];
    const int body = bodies_.IsAwake(traits.a) ? traits.a : traits.b;
    if (joints_.broken[joint] != 0 || !bodies_.IsAwake(body) || traits.layout.count == 0) continue;
    MultiplierGroup& group = groups_[bodies_.activity[body].multiplier];
    const bool new_colour = group.joints.empty() || colours_[group.joints.back()] != colours_[joint];
    if (new_colour) group.colour_ends.emplace_back();
    if (new_colour || group.batches.back().count == width_ ||
        joints_.traits[group.joints.back()].layout != traits.layout) {
      group.batches.push_back({static_cast<int>(group.joints.size()), 0});
    }
    group.joints.push_back(joint);
    ++group.batches.back().count;
    group.colour_ends.back() = static_cast<int>(group.batches.size());
  }
}

void JointSolver::Run(int multiplier) {
  TUMBLE_ASSERT(multiplier >= 1 && multiplier <= tuning::kMaxMultiplier);
  Refresh();
  const MultiplierGroup& awake = groups_[multiplier];
  const StepSettings& settings = context_.settings;
  const JointInput input = {&bodies_, &joints_, settings.step / multiplier, multiplier, settings.locks_or_rolling};
  breaking_.clear();
  int begin = 0;
  for (const int end : awake.colour_ends) {
    const auto solve_batch = [&](int index, std::vector<int>& breaking) {
      const Batch& batch = awake.batches[begin + index];
      solve_(input, std::span(awake.joints).subspan(batch.begin, batch.count), breaking);
    };
    collector_.Collect(context_.pool, end - begin, kJointsPerBlock / width_, breaking_, solve_batch);
    begin = end;
  }
  for (const int joint : breaking_) Break(joint);
}

// The bodies keep the velocity that the joint just gave them, but it leaves their warm start.
void JointSolver::Break(int joint) {
  TUMBLE_ASSERT(joints_.broken[joint] == 0);
  const auto detach = [&](int body, const Velocity& delta_v) {
    if (!bodies_.IsActive(body)) return;
    bodies_.free_velocity[body] += delta_v;
    awake_set_.KeepAwake(body);
  };
  detach(joints_.traits[joint].a, joints_.states[joint].warm_start_a);
  detach(joints_.traits[joint].b, joints_.states[joint].warm_start_b);
  joints_.broken[joint] = 1;
  const JointBreak event = {static_cast<double>(context_.steps + 1), joint};
  const auto key = [](const JointBreak& other) { return std::pair(other.at, other.joint); };
  joints_.breaks.insert(std::ranges::upper_bound(joints_.breaks, key(event), {}, key), event);
  awake_changes_ = -1;
}

}  // namespace tumble
