#include "solver/dynamics/joint/chain.h"

#include <algorithm>
#include <cmath>

#include "solver/dynamics/tuning.h"

namespace tumble {
namespace {

constexpr int kMinLinks = 3;  // A shorter chain would leave most lanes empty.
// The blocks are inverted by cofactors, which lose about as many digits as a joint's drag is above its links' masses.
constexpr double kMaxCondition = 1e9;
constexpr double kMaxLength = 4;  // A longer link counts as this long, in thicknesses.

bool IsPlainBall(const JointConstraint& constraint) {
  const JointTraits& joint = constraint.traits();
  const JointLayout& layout = joint.layout;
  return layout.count == 3 && layout.HasCommonAnchor() && !joint.IsBreakable() &&
         LengthSquared({layout.locked_at[0], layout.locked_at[1], layout.locked_at[2]}) == 0;
}

bool IsPlainLink(const Bodies& bodies, int body) {
  return !bodies.traits[body].locked && !(bodies.has_properties() && bodies.properties[body].HasSpeedLimit());
}

}  // namespace

std::unique_ptr<Chain> Chain::From(const StepContext& context, Bodies& bodies, std::span<const int> body_ids,
                                   std::span<const JointConstraint> constraints, std::span<const Edge> nodes) {
  const int links = static_cast<int>(body_ids.size());
  if (links < kMinLinks || !std::ranges::all_of(constraints, IsPlainBall) ||
      !std::ranges::all_of(body_ids, [&](int body) { return IsPlainLink(bodies, body); }))
    return nullptr;
  std::vector<std::array<int, 2>> joints_at(links, {kNone, kNone});
  int node = kNone;
  int joint = kNone;
  for (int i = 0; i < std::ssize(nodes); ++i) {
    for (const int end : nodes[i]) {
      if (end == kNone) continue;
      if (joints_at[end][1] != kNone) return nullptr;
      joints_at[end][joints_at[end][0] == kNone ? 0 : 1] = i;
    }
    if (joint == kNone && std::ranges::min(nodes[i]) == kNone) node = std::ranges::max(nodes[joint = i]);
  }
  for (int i = 0; i < links && node == kNone; ++i) node = joints_at[i][1] == kNone ? i : kNone;
  if (node == kNone) return nullptr;  // It is a ring.

  auto chain = std::make_unique<Chain>(context, bodies, links);
  Data& data = chain->data_;
  const auto tolerance_of = [&](int index) {
    if (index == kNone) return kUnlimited;
    // A link may be thin, but its length sets the scale on which a gap is seen.
    const JointTraits& traits = constraints[index].traits();
    double length = kUnlimited;
    for (const int side : {0, 1}) {
      if (nodes[index][side] != kNone)
        length = std::min(length, 2 * Length((side == 0 ? traits.on_a : traits.on_b).anchor));
    }
    return tuning::kJointTolerance * std::clamp(length, traits.size, kMaxLength * traits.size);
  };
  const auto set_joint = [&](int place, int index, bool a_is_above) {
    data.joints[place] = {&constraints[index], &constraints[index].state(),
                          1 / constraints[index].LinearWeights().rigid, a_is_above ? 1.0 : -1.0};
    data.tolerances.Set(place, {1 / constraints[index].LinearWeights().locked, tolerance_of(index)});
  };
  data.first_joint = joint == kNone ? 1 : 0;
  if (joint != kNone) set_joint(0, joint, nodes[joint][0] != node);
  double min_compliance = 0;
  for (int link = 1; link <= links; ++link) {
    const int next = joints_at[node][joints_at[node][0] == joint ? 1 : 0];
    const Mass& mass = bodies.mass[body_ids[node]];
    EndsOf<double> anchors{};
    for (const auto& [index, anchor] : {std::pair(joint, &anchors.upper), std::pair(next, &anchors.lower)}) {
      if (index == kNone) continue;
      const JointTraits& traits = constraints[index].traits();
      *anchor = (nodes[index][0] == node ? traits.on_a : traits.on_b).anchor;
      const double inverse_mass = mass.inverse_mass + LengthSquared(*anchor) * Largest(mass.inverse_inertia);
      if (constraints[index].LinearWeights().locked * inverse_mass > kMaxCondition) return nullptr;
      min_compliance = std::max(min_compliance, inverse_mass / kMaxCondition);
    }
    data.constants.Set(link, {1 / mass.inverse_mass,
                              mass.inverse_mass,
                              mass.inertia,
                              mass.inverse_inertia,
                              anchors,
                              {LeversOf(anchors.upper), LeversOf(anchors.lower)},
                              Scale(Cross(mass.inertia, Replicate(1)), mass.inverse_inertia),
                              std::min(tolerance_of(joint), tolerance_of(next)),
                              std::max(Length(anchors.upper), Length(anchors.lower))});
    data.body_ids[link] = body_ids[node];
    data.nodes[link] = node;
    chain->links_of_nodes_[node] = link;
    if (next == kNone) break;
    set_joint(data.last_joint = link, next, nodes[next][0] == node);
    node = nodes[next][nodes[next][0] == node ? 1 : 0];
    joint = next;
  }
  for (Joint& each : data.joints) each.impact_compliance = std::max(each.impact_compliance, min_compliance);
  return chain;
}

// Makes `link` the point to which a joint holds an end of the chain.
void Chain::PlaceSupport(int joint, int link) {
  Support& support = data_.supports[link == 0 ? 0 : 1];
  if (support.is_fixed || data_.joints[joint].constraint == nullptr) return;
  const JointTraits& traits = data_.joints[joint].constraint->traits();
  const bool is_a = !data_.bodies.IsActive(traits.a);
  const Pose pose = data_.bodies.CurrentPose(is_a ? traits.a : traits.b);
  const Velocity& velocity = data_.bodies.motion[is_a ? traits.a : traits.b].velocity;
  const Vec3 anchor = (is_a ? traits.on_a : traits.on_b).anchor;
  const Vec3 arm = Rotate(pose.orientation, anchor);
  Vec3 mean_velocity = velocity.linear;
  if (LengthSquared(velocity.angular) > 0)
    mean_velocity += (Rotate(Rotated(pose.orientation, velocity.angular * data_.step), anchor) - arm) / data_.step;
  support = {pose.position + arm, mean_velocity, data_.bodies.traits[is_a ? traits.a : traits.b].role == Role::kFixed};
}

// The kernel writes all that it reads of a workspace, but for what lies beyond the ends.
void Chain::Prepare(std::unique_ptr<Workspace>& workspace) {
  if (workspace == nullptr || workspace->links < data_.links) workspace = std::make_unique<Workspace>(data_.links);
  Workspace& work = *(data_.work = workspace.get());
  work.responses.Set(data_.links + 1, {});
  for (const int end : {0, data_.links}) {
    work.separations.Set(end, {});
    work.impulses.Set(end, {});
    work.pulls.Set(end, {});
  }
  PlaceSupport(0, 0);
  PlaceSupport(data_.links, data_.links + 1);
}

void Chain::BeginImpact() {
  Prepare(own_);
  kernel_.begin_impact(data_);
}

bool Chain::BeginStep(int multiplier, std::unique_ptr<Workspace>* borrowed) {
  data_.multiplier = multiplier;
  data_.step = data_.context.settings.step / multiplier;
  data_.revisions = data_.remeasures = 0;
  Prepare(borrowed != nullptr ? *borrowed : own_);
  return kernel_.begin(data_);
}

void Chain::SolveImpact(std::span<const Vec6> impulses, std::span<Vec6> changes) {
  kernel_.solve_impact(data_, impulses);
  for (int link = 1; link <= data_.links; ++link) changes[data_.nodes[link]] = ToVec6(data_.work->changes[link]);
}

// Keys that move a support supply energy, but none by forcing the joints open.
EnergyChange Chain::EndStep() {
  EnergyChange energy = kernel_.end(data_);
  const auto [first, last] = data_.supports;
  if (LengthSquared(first.velocity) + LengthSquared(last.velocity) == 0) return energy;
  energy.gain += Dot(data_.work->impulses[0], first.velocity) - Dot(data_.work->impulses[data_.links], last.velocity);
  for (int j = data_.first_joint; j <= data_.last_joint; ++j)
    energy.gain += LengthSquared(data_.work->impulses[j]) * data_.tolerances[j].compliance;
  return energy;
}

}  // namespace tumble
