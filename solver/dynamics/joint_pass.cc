#include "solver/dynamics/joint_pass.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

namespace tumble {
namespace {

constexpr int kJointsPerBlock = 32;

// Greedy. A body's joints past the 64th each take a colour above all that it has.
std::vector<int> Colour(const World& world) {
  constexpr int kBits = 64;
  std::vector<bool> may_move(world.bodies.size());
  for (int body = 0; body < world.bodies.size(); ++body) may_move[body] = world.bodies.IsActive(body);
  for (const Release& release : world.releases) may_move[release.body] = true;
  std::vector<std::uint64_t> used(world.bodies.size());
  std::vector<int> first_free(world.bodies.size(), kBits);
  std::vector<int> colours;
  for (const JointTraits& joint : world.joints.traits) {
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

JointPass::JointPass(World& world, Roster& roster) : world_(world), roster_(roster), order_(world.joints.size()) {
  if (order_.empty()) return;
  colours_ = Colour(world);
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {},
                           [&](int joint) { return std::tie(colours_[joint], world.joints.traits[joint].layout); });
}

void JointPass::Refresh() {
  if (std::exchange(roster_changes_, roster_.changes()) == roster_.changes()) return;
  for (Level& level : levels_) {
    level.joints.clear();
    level.batches.clear();
    level.colour_ends.clear();
    level.tumblers.clear();
  }
  const Bodies& bodies = world_.bodies;
  const Joints& joints = world_.joints;
  for (int body = 0; body < bodies.size(); ++body) {
    const Vec3& inverse = bodies.mass[body].inverse_inertia;
    if (!bodies.IsAwake(body) || joints.of_body[body].empty() || Largest(inverse) == Smallest(inverse)) continue;
    levels_[bodies.activity[body].level].tumblers.push_back(body);
  }
  for (const int joint : order_) {
    const JointTraits& traits = joints.traits[joint];
    const int body = bodies.IsAwake(traits.a) ? traits.a : traits.b;
    if (joints.broken[joint] != 0 || !bodies.IsAwake(body) || traits.layout.count == 0) continue;
    Level& level = levels_[bodies.activity[body].level];
    const bool new_colour = level.joints.empty() || colours_[level.joints.back()] != colours_[joint];
    if (new_colour) level.colour_ends.emplace_back();
    if (new_colour || level.batches.back().count == world_.kernel.width ||
        joints.traits[level.joints.back()].layout != traits.layout) {
      level.batches.push_back({static_cast<int>(level.joints.size()), 0});
    }
    level.joints.push_back(joint);
    ++level.batches.back().count;
    level.colour_ends.back() = static_cast<int>(level.batches.size());
  }
}

void JointPass::Run(int level) {
  if (order_.empty()) return;
  Refresh();
  const Level& awake = levels_[level];
  const JointInput input = {&world_.bodies, &world_.joints, world_.settings.step / level, level,
                            world_.settings.guided};
  overloaded_.clear();
  int begin = 0;
  for (const int end : awake.colour_ends) {
    collector_.Collect(world_.pool, end - begin, kJointsPerBlock / world_.kernel.width, overloaded_,
                       [&](int index, std::vector<int>& overloaded) {
                         const Batch& batch = awake.batches[begin + index];
                         solve_(input, std::span(awake.joints).subspan(batch.begin, batch.count), overloaded);
                       });
    begin = end;
  }
  for (const int joint : overloaded_) Break(joint);
}

// The bodies keep what the joint gave them in this step, and carry none of it on.
void JointPass::Break(int joint) {
  Joints& joints = world_.joints;
  const auto let_go = [&](int body, const Velocity& kick) {
    if (!world_.bodies.IsActive(body)) return;
    world_.bodies.coasting[body] += kick;
    roster_.KeepAwake(body);
  };
  let_go(joints.traits[joint].a, joints.states[joint].kick_a);
  let_go(joints.traits[joint].b, joints.states[joint].kick_b);
  joints.broken[joint] = 1;
  const JointBreak event = {static_cast<double>(world_.steps + 1), joint};
  const auto key = [](const JointBreak& other) { return std::pair(other.at, other.joint); };
  joints.breaks.insert(std::ranges::upper_bound(joints.breaks, key(event), {}, key), event);
  roster_changes_ = -1;
}

}  // namespace tumble
