#include "solver/dynamics/joint/joint_solver.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

namespace tumble {
namespace {

constexpr int kJointsPerBlock = 32;

// Greedy. A body's joints past the 64th each take a colour above all that it has.
std::vector<int> Colour(const Bodies& bodies, const Joints& joints) {
  constexpr int kBits = 64;
  std::vector<bool> may_move(bodies.size());
  for (int body = 0; body < bodies.size(); ++body) may_move[body] = bodies.IsActive(body);
  for (const Release& release : bodies.releases) may_move[release.body] = true;
  std::vector<std::uint64_t> used(bodies.size());
  std::vector<int> first_free(bodies.size(), kBits);
  std::vector<int> colours;
  for (const JointTraits& joint : joints.traits) {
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
  colours_ = Colour(bodies, joints);
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {},
                           [&](int joint) { return std::tie(colours_[joint], joints.traits[joint].layout); });
}

void JointSolver::Refresh() {
  if (std::exchange(awake_changes_, awake_set_.changes()) == awake_set_.changes()) return;
  for (MultiplierGroup& multiplier : multipliers_) {
    multiplier.joints.clear();
    multiplier.batches.clear();
    multiplier.colour_ends.clear();
    multiplier.gyroscopic.clear();
  }
  for (int body = 0; body < bodies_.size(); ++body) {
    const Vec3& inverse = bodies_.mass[body].inverse_inertia;
    if (!bodies_.IsAwake(body) || joints_.of_body[body].empty() || Largest(inverse) == Smallest(inverse)) continue;
    multipliers_[bodies_.activity[body].multiplier].gyroscopic.push_back(body);
  }
  for (const int joint : order_) {
    const JointTraits& traits = joints_.traits[joint];
    const int body = bodies_.IsAwake(traits.a) ? traits.a : traits.b;
    if (joints_.broken[joint] != 0 || !bodies_.IsAwake(body) || traits.layout.count == 0) continue;
    MultiplierGroup& multiplier = multipliers_[bodies_.activity[body].multiplier];
    const bool new_colour = multiplier.joints.empty() || colours_[multiplier.joints.back()] != colours_[joint];
    if (new_colour) multiplier.colour_ends.emplace_back();
    if (new_colour || multiplier.batches.back().count == width_ ||
        joints_.traits[multiplier.joints.back()].layout != traits.layout) {
      multiplier.batches.push_back({static_cast<int>(multiplier.joints.size()), 0});
    }
    multiplier.joints.push_back(joint);
    ++multiplier.batches.back().count;
    multiplier.colour_ends.back() = static_cast<int>(multiplier.batches.size());
  }
}

void JointSolver::Run(int multiplier) {
  if (order_.empty()) return;
  Refresh();
  const MultiplierGroup& awake = multipliers_[multiplier];
  const JointInput input = {&bodies_, &joints_, context_.settings.step / multiplier, multiplier,
                            context_.settings.locks_or_rolling};
  overloaded_.clear();
  int begin = 0;
  for (const int end : awake.colour_ends) {
    collector_.Collect(context_.pool, end - begin, kJointsPerBlock / width_, overloaded_,
                       [&](int index, std::vector<int>& overloaded) {
                         const Batch& batch = awake.batches[begin + index];
                         solve_(input, std::span(awake.joints).subspan(batch.begin, batch.count), overloaded);
                       });
    begin = end;
  }
  for (const int joint : overloaded_) Break(joint);
}

// The bodies keep what the joint gave them in this step, and carry none of it on.
void JointSolver::Break(int joint) {
  const auto let_go = [&](int body, const Velocity& kick) {
    if (!bodies_.IsActive(body)) return;
    bodies_.free_velocity[body] += kick;
    awake_set_.KeepAwake(body);
  };
  let_go(joints_.traits[joint].a, joints_.states[joint].kick_a);
  let_go(joints_.traits[joint].b, joints_.states[joint].kick_b);
  joints_.broken[joint] = 1;
  const JointBreak event = {static_cast<double>(context_.steps + 1), joint};
  const auto key = [](const JointBreak& other) { return std::pair(other.at, other.joint); };
  joints_.breaks.insert(std::ranges::upper_bound(joints_.breaks, key(event), {}, key), event);
  awake_changes_ = -1;
}

}  // namespace tumble
