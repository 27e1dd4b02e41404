#include "solver/dynamics/joint/chain.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "solver/dynamics/tuning.h"

namespace tumble {
namespace {

constexpr int kMinLinks = 3;  // A shorter chain would leave most lanes empty.
// The blocks are inverted by cofactors, which lose about as many digits as a joint's drag is above its links' masses.
constexpr double kMaxBlockCondition = 1e9;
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

// A node in its place in the line, with the joints above and below it, or kNone.
struct PlaceInLine {
  int node;
  int upper;
  int lower;
};

// Empty unless the joints form a single line, which then starts from an end that is held, if there is one.
std::vector<PlaceInLine> FindLine(int links, std::span<const Edge> nodes) {
  std::vector<std::array<int, 2>> joints_at(links, {kNone, kNone});
  for (int end = 0; end < 2 * std::ssize(nodes); ++end) {
    const int node = nodes[end / 2][end % 2];
    if (node == kNone) continue;
    if (joints_at[node][1] != kNone) return {};
    joints_at[node] = {end / 2, joints_at[node][0]};
  }
  const auto held = std::ranges::find(nodes, kNone, [](const Edge& edge) { return std::ranges::min(edge); });
  const auto free = std::ranges::find(joints_at, kNone, [](const std::array<int, 2>& joints) { return joints[1]; });
  if (held == nodes.end() && free == joints_at.end()) return {};  // It is a ring.
  int joint = held == nodes.end() ? kNone : static_cast<int>(held - nodes.begin());
  int node = held == nodes.end() ? static_cast<int>(free - joints_at.begin()) : std::ranges::max(*held);
  std::vector<PlaceInLine> line;
  while (node != kNone) {
    const int next = joints_at[node][0] + joints_at[node][1] - joint;
    line.push_back({node, joint, next});
    node = next == kNone ? kNone : nodes[next][0] + nodes[next][1] - node;
    joint = next;
  }
  TUMBLE_ASSERT(std::ssize(line) == links);
  return line;
}

// The gap that a joint may have, in metres. A link may be thin, but its length sets the scale on which a gap is seen.
double ToleranceOfJoint(const JointTraits& traits, const Edge& nodes) {
  const auto length = [&](int side, Vec3 anchor) { return nodes[side] == kNone ? kUnlimited : 2 * Length(anchor); };
  const double shorter = std::min(length(0, traits.on_a.anchor), length(1, traits.on_b.anchor));
  return tuning::kJointTolerance * std::clamp(shorter, traits.size, kMaxLength * traits.size);
}

std::optional<Chain::TopOf<double>> AsTop(Vec3 inertia, const Chain::EndsOf<double>& anchors) {
  constexpr double kTolerance = 1e-6;
  if (Largest(inertia) - Smallest(inertia) <= kTolerance * Smallest(inertia)) return {{inertia.y, 1 / inertia.y, 0, 0}};
  const Vec3 between = anchors.upper - anchors.lower;
  const int axis = LargestAxis(Abs(between));
  const double across = inertia[(axis + 1) % 3];
  if (std::abs(inertia[(axis + 2) % 3] - across) > kTolerance * across ||
      LeversOf(anchors.upper)[axis] + LeversOf(anchors.lower)[axis] >= kTolerance * Length(between))
    return std::nullopt;
  const double squared = LengthSquared(between);
  return {{across, 1 / across, (1 / inertia[axis] - 1 / across) / squared, (inertia[axis] / across - 1) / squared}};
}

}  // namespace

std::unique_ptr<Chain> Chain::From(const StepContext& context, Bodies& bodies, std::span<const int> body_ids,
                                   std::span<const JointConstraint> constraints, std::span<const Edge> nodes) {
  const int links = static_cast<int>(body_ids.size());
  if (links < kMinLinks || !std::ranges::all_of(constraints, IsPlainBall) ||
      !std::ranges::all_of(body_ids, [&](int body) { return IsPlainLink(bodies, body); }))
    return nullptr;
  const std::vector<PlaceInLine> line = FindLine(links, nodes);
  if (line.empty()) return nullptr;

  auto chain = std::make_unique<Chain>(context, bodies, links);
  Data& data = chain->data_;
  data.first_joint = line.front().upper == kNone ? 1 : 0;
  data.last_joint = line.back().lower == kNone ? links - 1 : links;
  double min_compliance = 0;
  for (int link = 1; const auto [node, upper, lower] : line) {
    const Mass& mass = bodies.mass[body_ids[node]];
    EndsOf<double> anchors{};
    double tolerance = kUnlimited;
    for (const auto& [index, joint, anchor] :
         {std::tuple(upper, link - 1, &anchors.upper), std::tuple(lower, link, &anchors.lower)}) {
      if (index == kNone) continue;
      const JointConstraint& constraint = constraints[index];
      const bool is_a = nodes[index][0] == node;
      *anchor = (is_a ? constraint.traits().on_a : constraint.traits().on_b).anchor;
      chain->SetJoint(joint, constraint, nodes[index], is_a == (joint == link));
      tolerance = std::min(tolerance, data.joint_constants[joint].gap);
      const double inverse_mass = mass.inverse_mass + LengthSquared(*anchor) * Largest(mass.inverse_inertia);
      if (constraint.LinearWeights().locked * inverse_mass > kMaxBlockCondition) return nullptr;
      min_compliance = std::max(min_compliance, inverse_mass / kMaxBlockCondition);
    }
    const std::optional<TopOf<double>> top = AsTop(mass.inertia, anchors);
    data.are_tops = data.are_tops && top.has_value();
    data.constants.Set(link, {1 / mass.inverse_mass,
                              mass.inverse_mass,
                              mass.inertia,
                              mass.inverse_inertia,
                              anchors,
                              {LeversOf(anchors.upper), LeversOf(anchors.lower)},
                              Scale(Cross(mass.inertia, Replicate(1)), mass.inverse_inertia),
                              tolerance,
                              std::max(Length(anchors.upper), Length(anchors.lower)),
                              top.value_or(TopOf<double>{})});
    data.body_ids[link] = body_ids[node];
    data.nodes[link] = node;
    chain->links_of_nodes_[node] = link++;
  }
  for (Joint& each : data.joints) each.impact_compliance = std::max(each.impact_compliance, min_compliance);
  return chain;
}

void Chain::SetJoint(int joint, const JointConstraint& constraint, const Edge& nodes, bool a_is_above) {
  data_.joints[joint] = {&constraint, 1 / constraint.LinearWeights().rigid};
  data_.states[joint] = &constraint.state();
  data_.joint_constants.Set(joint, {1 / constraint.LinearWeights().locked, ToleranceOfJoint(constraint.traits(), nodes),
                                    a_is_above ? 1.0 : -1.0});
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
  may_be_open_ = may_be_open_ && std::ranges::any_of(data_.states, &JointState::has_initial_error);
  if (may_be_open_) return false;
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
    energy.gain += LengthSquared(data_.work->impulses[j]) * data_.joint_constants[j].compliance;
  return energy;
}

}  // namespace tumble
