#include "solver/dynamics/joint/mechanism.h"

#include <algorithm>
#include <cmath>

#include "solver/dynamics/body/locks.h"
#include "solver/dynamics/tuning.h"

namespace tumble {
namespace {

// No drag may be more than this many times the inertia that it acts on, which would be lost in its rounding error.
constexpr double kMaxCondition = 1e11;
constexpr double kSameOverload = 0.99;  // Joints whose overloads have this ratio or more yield together.

Vec3 Along(const Mat3& axes, Vec3 diagonal, Vec3 vector) {
  return axes * Scale(TransposeTimes(axes, vector), diagonal);
}

// Of two numbers with one sign, the one nearer to 0. Otherwise 0.
inline Vec3 MinMod(Vec3 a, Vec3 b) { return Max(Min(a, b), Min(Max(a, b), {})); }

}  // namespace

Mechanism::Mechanism(const StepContext& context, Bodies& bodies, Joints& joints, std::span<const int> members)
    : context_(&context), bodies_(&bodies), joints_(&joints) {
  std::vector<int> sorted;
  for (const int joint : members) {
    constraints_.emplace_back(joints, joint);
    is_breakable_ = is_breakable_ || joints.traits[joint].IsBreakable();
    for (int axis = joints.traits[joint].first_free_axis; const FreeAxis& free_axis : joints.FreeAxesOf(joint)) {
      if (free_axis.NeedsMass()) axes_with_mass_.push_back(axis);
      ++axis;
    }
    for (const int body : {joints.traits[joint].a, joints.traits[joint].b}) {
      if (bodies.IsActive(body)) sorted.push_back(body);
    }
  }
  SortUnique(sorted);
  const auto index_of = [&](int body) {
    return bodies.IsActive(body) ? static_cast<int>(std::ranges::lower_bound(sorted, body) - sorted.begin()) : kNone;
  };
  std::vector<Edge> edges;
  for (const int joint : members) {
    const Edge ends = {index_of(joints.traits[joint].a), index_of(joints.traits[joint].b)};
    const JointTraits& traits = joints.traits[joint];
    links_.push_back(
        {.nodes = ends, .levers = {LeversOf(traits.on_a.anchor)}, .closed_lever = LeversOf(traits.on_b.anchor)});
    if (std::min(ends[0], ends[1]) != kNone) edges.push_back(ends);
  }
  floats_ = edges.size() == links_.size() &&
            std::ranges::none_of(sorted, [&](int body) { return bodies.traits[body].locked; });
  const int count = static_cast<int>(sorted.size());
  const std::vector<int> places = EliminationOrder(count, edges);
  const auto renumber = [&](Edge& edge) {
    for (int& node : edge) node = node == kNone ? kNone : places[node];
  };
  std::ranges::for_each(edges, renumber);
  matrix_ = BlockCholesky(count, edges);
  for (Link& link : links_) {
    renumber(link.nodes);
    link.block = matrix_.BlockOf(link.nodes[0], link.nodes[1]);
  }
  body_ids_.resize(count);
  nodes_.resize(count);
  for (int i = 0; i < count; ++i) {
    body_ids_[places[i]] = sorted[i];
    nodes_[places[i]].mass = 1 / bodies.mass[sorted[i]].inverse_mass;
    nodes_[places[i]].inertia = Reciprocal(bodies.mass[sorted[i]].inverse_inertia);
  }
  changes_.resize(count);
  orientations_.resize(count);
  impulses_.resize(count);
  SetWeights();
  std::vector<Edge> ends(links_.size());
  std::ranges::transform(links_, ends.begin(), &Link::nodes);
  chain_ = Chain::From(context, bodies, body_ids_, constraints_, ends);
}

void Mechanism::SetWeights() {
  double inertia = 0;
  for (int node = 0; node < std::ssize(nodes_); ++node) {
    mass_ += nodes_[node].mass;
    inertia += Largest(nodes_[node].inertia);
  }
  const auto for_each_active_end = [&](int link, const auto& visit) {
    const JointTraits& joint = constraints_[link].traits();
    for (const int side : {0, 1}) {
      const int node = links_[link].nodes[side];
      if (node != kNone) visit(node, LengthSquared((side == 0 ? joint.on_a : joint.on_b).anchor));
    }
  };
  double longest_squared = 0;
  for (int link = 0; link < std::ssize(links_); ++link)
    for_each_active_end(link, [&](int, double squared) { longest_squared = std::max(longest_squared, squared); });
  inertia += mass_ * longest_squared;

  const auto weights = [](double whole, double least) {
    const double limit = kMaxCondition * least;
    return JointWeights{whole, std::min(whole * tuning::kJointWeight, limit),
                        std::min(whole * tuning::kRigidJointWeight, limit)};
  };
  for (int link = 0; link < std::ssize(links_); ++link) {
    double least_mass = mass_;
    double least_inertia = inertia;
    for_each_active_end(link, [&](int node, double squared) {
      const double moment = Smallest(nodes_[node].inertia);
      least_mass = std::min(least_mass, 1 / (bodies_->mass[body_ids_[node]].inverse_mass + squared / moment));
      least_inertia = std::min(least_inertia, moment);
    });
    constraints_[link].SetWeights(weights(mass_, least_mass), weights(inertia, least_inertia));
  }
}

JointBody Mechanism::PassiveBody(int body) const {
  return {bodies_->CurrentPose(body), ToVec6(bodies_->motion[body].velocity), nullptr, false};
}

void Mechanism::Measure() {
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    const int body = body_ids_[i];
    const Motion& motion = bodies_->motion[body];
    const Quat& orientation = bodies_->state[body].orientation;
    const AllowedAxes* locks = bodies_->traits[body].locked ? &bodies_->allowed_axes[body] : nullptr;
    Node& node = nodes_[i];
    node.body = {{motion.displacement.position, orientation}, ToVec6(motion.velocity), locks, true};
    node.axes = ToMatrix(orientation);
    node.added_inertia = {};
    node.given = changes_[i] = {};
  }
  for (int link = 0; link < std::ssize(links_); ++link) {
    const auto [a, b] = links_[link].nodes;
    JointConstraint& constraint = constraints_[link];
    if (a != kNone && b != kNone) {
      constraint.Measure(nodes_[a].body, nodes_[b].body);
    } else {
      constraint.Measure(a != kNone ? nodes_[a].body : PassiveBody(constraint.traits().a),
                         b != kNone ? nodes_[b].body : PassiveBody(constraint.traits().b));
    }
  }
  is_factored_ = false;
}

// Finds the mass that each spring and motor moves. It changes only with the pose, so once a tick is enough.
void Mechanism::MeasureAxisMasses() {
  Measure();
  for (JointConstraint& constraint : constraints_) constraint.BeginImpact(false);
  Factor();
  for (int link = 0; link < std::ssize(links_); ++link) {
    const JointConstraint& constraint = constraints_[link];
    const JointLayout& layout = constraint.traits().layout;
    const auto [a, b] = links_[link].nodes;
    for (int i = layout.locked; i < layout.count && !constraint.rows().empty(); ++i) {
      const int axis = joints_->AxisIndex(constraint.joint(), i);
      if (!joints_->free_axes[axis].NeedsMass()) continue;
      if (a != kNone) changes_[a] = constraint.rows()[i].on_a;
      if (b != kNone) changes_[b] = constraint.rows()[i].on_b;
      double inverse_mass = 0;
      matrix_.SolveLower(a, b, changes_,
                         [&](int, const Vec6& y, const Vec6& scaled) { inverse_mass += Dot(y, scaled); });
      joints_->axis_states[axis].mass = 1 / std::max(inverse_mass, 1 / kUnlimited);
    }
  }
}

void Mechanism::BeginStep(int multiplier, bool rigid, std::unique_ptr<Chain::Workspace>* workspace) {
  multiplier_ = multiplier;
  step_ = context_->settings.step / multiplier;
  impact_at_ = -1;
  if (std::exchange(was_turned_, false)) kernel_.rotate({bodies_}, body_ids_);
  TUMBLE_ASSERT(std::ranges::all_of(body_ids_, [&](int body) {
    return LengthSquared(bodies_->motion[body].displacement.rotation - bodies_->state[body].displacement.rotation) ==
               0 ||
           bodies_->HasDiverged(body);
  }));
  chain_solves_ = chain_ != nullptr && !rigid && chain_->BeginStep(multiplier, workspace);
  if (!chain_solves_) BeginRows(rigid);
}

void Mechanism::AddFreeImpulses() {
  for (int i = 0; i < std::ssize(nodes_); ++i)
    AddImpulse(i,
               bodies_->MomentumOf(body_ids_[i], bodies_->FreeChange(body_ids_[i], context_->settings, multiplier_)));
}

void Mechanism::BeginRows(bool rigid) {
  revisions_ = remeasures_ = 0;
  const bool tick = context_->IndexInFrame() % context_->settings.tick_steps == 0;
  if (std::ranges::any_of(axes_with_mass_, [&](int axis) { return tick || joints_->axis_states[axis].mass == 0; }))
    MeasureAxisMasses();
  Measure();
  AddFreeImpulses();
  // All joints correct the same fraction of their errors, so that the forces of a contradiction still balance.
  double correction = 1;
  for (const JointConstraint& constraint : constraints_)
    correction = std::min(correction, constraint.MaxCorrection(step_));
  for (JointConstraint& constraint : constraints_) constraint.BeginStep(step_, correction, rigid);
  for (int i = 0; i < std::ssize(links_); ++i) {  // B's arm reaches to a's anchor, and so changes as the joint slides.
    const int b = links_[i].nodes[1];
    if (b != kNone && (!constraints_[i].traits().layout.HasCommonAnchor() || correction < 1)) {
      links_[i].levers[1] = LeversOf(TransposeTimes(nodes_[b].axes, constraints_[i].arm_b()));
    } else {
      links_[i].levers[1] = links_[i].closed_lever;
    }
  }
  UpdateGeometricStiffness(1);
  Remeasure(true, false);
}

void Mechanism::BeginImpact() {
  const bool is_first = std::exchange(impact_at_, context_->steps) != context_->steps;
  chain_solves_ = chain_ != nullptr;
  if (chain_solves_) {
    if (is_first) chain_->BeginImpact();
    return;
  }
  if (is_first) {
    Measure();
    for (JointConstraint& constraint : constraints_) constraint.BeginImpact(true);
  }
  if (!is_factored_) Factor();
}

void Mechanism::AddImpulse(int node, const Vec6& impulse) {
  impulses_[node] += impulse;
  has_impulses_ = true;
}

void Mechanism::ClearImpulses() {
  if (std::exchange(has_impulses_, false)) std::ranges::fill(impulses_, Vec6{});
}

// A locked axis keeps only its diagonal entry, and gets no impulse, so its velocity stays exactly as it is.
[[gnu::flatten]] void Mechanism::Factor() {
  matrix_.Clear();
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    const Node& node = nodes_[i];
    const double mass = node.mass;
    Symmetric3 inertia = RotateDiagonal(node.axes, node.inertia + node.added_inertia);
    if (node.body.locks != nullptr) {
      const Vec3 free = node.body.locks->rotation;
      inertia.xy *= free.x * free.y;
      inertia.xz *= free.x * free.z;
      inertia.yz *= free.y * free.z;
    }
    matrix_.Diagonal(i) = {Vec6(Vec3{mass, 0, 0}, {}),
                           Vec6(Vec3{0, mass, 0}, {}),
                           Vec6(Vec3{0, 0, mass}, {}),
                           Vec6({}, Vec3{inertia.xx, inertia.xy, inertia.xz}),
                           Vec6({}, Vec3{inertia.xy, inertia.yy, inertia.yz}),
                           Vec6({}, Vec3{inertia.xz, inertia.yz, inertia.zz})};
  }
  for (int link = 0; link < std::ssize(links_); ++link) {
    const auto [a, b] = links_[link].nodes;
    for (const JointConstraint::Row& row : constraints_[link].rows()) {
      if (row.drag > 0) matrix_.AddOuter(links_[link].block, a, row.on_a, b, row.on_b, row.drag);
    }
  }
  matrix_.Factor();
  is_factored_ = true;
}

[[gnu::flatten]] void Mechanism::SolveLinear() {
  if (!is_factored_) Factor();
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    const Node& node = nodes_[i];
    changes_[i] = impulses_[i] + node.given;
    if (LengthSquared(node.added_inertia) > 0) {
      // Inertia that is new in this step starts at rest, or it would bring energy with it.
      const Vec3 moving =
          Min(node.added_inertia, bodies_->jointed[body_ids_[i]].added_inertia) * (1 - tuning::kGeometricDamping);
      const Vec3 damping = Along(node.axes, node.added_inertia - moving, node.body.velocity.angular());
      changes_[i] -= Vec6({}, damping);
    }
    if (node.body.locks != nullptr) changes_[i] = Scale(changes_[i], ToVec6(*node.body.locks));
  }
  for (int link = 0; link < std::ssize(links_); ++link) {
    const auto [a, b] = links_[link].nodes;
    Vec6 on_a{};
    Vec6 on_b{};
    for (const JointConstraint::Row& row : constraints_[link].rows()) {
      const double impulse = row.push - row.drag * row.speed - row.given;
      on_a += row.on_a * impulse;
      on_b += row.on_b * impulse;
    }
    if (a != kNone) changes_[a] += on_a;
    if (b != kNone) changes_[b] += on_b;
  }
  matrix_.Solve(changes_);
  if (floats_) RestoreMomentum();
  const Vec6 none{};
  for (int link = 0; link < std::ssize(links_); ++link) {
    const auto [a, b] = links_[link].nodes;
    constraints_[link].SetChange(a == kNone ? none : changes_[a], b == kNone ? none : changes_[b]);
  }
}

// The drags are so large that their rounding errors would show in the momentum.
void Mechanism::RestoreMomentum() {
  Vec3 lost{};
  for (int i = 0; i < std::ssize(nodes_); ++i) lost += impulses_[i].linear() - changes_[i].linear() * nodes_[i].mass;
  for (Vec6& change : changes_) change += Vec6(lost / mass_, {});
}

// Whether the solve may have changed a joint's curvature noticeably since it was measured. Where the anchors coincide,
// that takes a change of spin. An angle's own curvature is that of an arm as long as the body is thick.
inline bool Mechanism::IsStale(int link) const {
  const JointTraits& joint = constraints_[link].traits();
  if (!joint.layout.HasCommonAnchor()) return true;
  double spin = 0;
  double change = 0;
  for (const int index : links_[link].nodes) {
    if (index == kNone) continue;
    spin = std::max(spin, LengthSquared((nodes_[index].body.velocity + changes_[index]).angular()));
    change = std::max(change, LengthSquared(changes_[index].angular() -
                                            links_[link].measured_spins[index == links_[link].nodes[0] ? 0 : 1]));
  }
  const double arm = std::max({Largest(links_[link].levers[0]), Largest(links_[link].levers[1]), joint.size});
  return (spin + change) * change * Square(2 * arm * step_ * step_) > Square(tuning::kJointTolerance * joint.size);
}

// Measures the curvature of all joints, or of the stale ones. Returns whether any has changed noticeably.
bool Mechanism::Remeasure(bool all, bool project) {
  stale_.clear();
  turning_.clear();
  rotations_.clear();
  for (Node& node : nodes_) node.turned = kNone;
  for (int link = 0; link < std::ssize(links_); ++link) {
    if (!all && !IsStale(link)) continue;
    stale_.push_back(link);
    for (const int side : {0, 1}) {
      const int node = links_[link].nodes[side];
      if (node == kNone) continue;
      links_[link].measured_spins[side] = changes_[node].angular();
      if (nodes_[node].turned != kNone) continue;
      nodes_[node].turned = static_cast<int>(turning_.size());
      turning_.push_back(body_ids_[node]);
      rotations_.push_back((nodes_[node].body.velocity + changes_[node]).angular() * step_);
    }
  }
  kernel_.turn(*bodies_, turning_, rotations_, orientations_);
  bool changed = false;
  for (const int link : stale_) changed = constraints_[link].Remeasure(EndPose(link, 0), EndPose(link, 1)) || changed;
  if (changed && project) Relinearise();
  return changed;
}

// Where a joint's body a (0) or b (1) will be after the step. Valid for the joints that Remeasure() has just reached.
inline Pose Mechanism::EndPose(int link, int side) const {
  if (const int index = links_[link].nodes[side]; index != kNone) {
    const Node& node = nodes_[index];
    return {node.body.pose.position + (node.body.velocity + changes_[index]).linear() * step_,
            orientations_[node.turned]};
  }
  const JointBody now = PassiveBody(side == 0 ? constraints_[link].traits().a : constraints_[link].traits().b);
  return {now.pose.position + now.velocity.linear() * step_,
          Rotated(now.pose.orientation, now.velocity.angular() * step_)};
}

// Keeps the impulses so far, and lets the joints add to them along the directions of the end of the step.
void Mechanism::Relinearise() {
  for (const int link : stale_) {
    const auto at_end = [&](int side) {
      const int node = links_[link].nodes[side];
      if (node == kNone) return JointBody{EndPose(link, side), {}, nullptr, false};
      return JointBody{EndPose(link, side), changes_[node], nodes_[node].body.locks, true};
    };
    const std::array<Vec6, 2> given = constraints_[link].Relinearise(at_end(0), at_end(1));
    for (const int side : {0, 1}) {
      if (links_[link].nodes[side] != kNone) nodes_[links_[link].nodes[side]].given += given[side];
    }
  }
  is_factored_ = false;
}

// A step is stable if the stiffness times the step squared is under 4 times the inertia, or 2 times the damping.
bool Mechanism::UpdateGeometricStiffness(double margin) {
  bool grew = false;
  for (Node& node : nodes_) node.stiffness = {};
  for (int link = 0; link < std::ssize(links_); ++link) {
    JointConstraint& constraint = constraints_[link];
    const double pull = Length(constraint.impulse()) * step_;
    const double twist =
        LengthSquared(constraint.angular_impulse()) > 0 ? Length(constraint.angular_impulse()) * step_ : 0;
    const auto [a, b] = links_[link].nodes;
    if (a != kNone) nodes_[a].stiffness += links_[link].levers[0] * pull + Replicate(twist);
    if (b != kNone) nodes_[b].stiffness += links_[link].levers[1] * pull + Replicate(twist);
    if (!constraint.HasTransverseMass()) continue;
    const double inverse_mass = (a == kNone ? 0 : 1 / nodes_[a].mass) + (b == kNone ? 0 : 1 / nodes_[b].mass);
    grew = constraint.UpdateTransverseMass(1 / inverse_mass, margin) || grew;
  }
  const auto is_unstable = [&](const Node& node) {
    return Largest(node.stiffness - node.inertia - (node.inertia + node.added_inertia) * margin) > 0;
  };
  if (std::ranges::none_of(nodes_, is_unstable)) return grew;
  for (Node& node : nodes_) node.added_inertia = Max(node.added_inertia, node.stiffness - node.inertia * 2);
  return true;
}

// The most overloaded joint goes first, since it may relieve the others.
bool Mechanism::UpdateYield(bool all) {
  if (!is_breakable_) return false;
  double worst = 1;
  for (const JointConstraint& constraint : constraints_) worst = std::max(worst, constraint.Overload(step_));
  if (worst == 1) return false;
  for (JointConstraint& constraint : constraints_) {
    if (constraint.Overload(step_) > (all ? 1 : std::max(1.0, worst * kSameOverload))) constraint.Yield();
  }
  return true;
}

// Returns whether the solution shows that the matrix must change. In the later revisions a bound may only be left. That
// cannot cycle, and a term that is past its bound for one step takes energy out rather than putting it in.
bool Mechanism::Revise() {
  if (revisions_ == tuning::kMaxMechanismRevisions) return false;
  const bool late = revisions_ >= tuning::kMaxMechanismRevisions / 2;
  bool changed = false;
  for (JointConstraint& constraint : constraints_)
    changed = (constraint.HasBounds() && constraint.UpdateBounds(!late)) || changed;
  if (!changed || late) changed = UpdateYield(late) || changed;
  if (!changed || late) changed = UpdateGeometricStiffness(tuning::kStiffnessMargin) || changed;
  if (changed) ++revisions_;
  return changed;
}

bool Mechanism::SolveStep() {
  bool differs = false;
  if (chain_solves_) {
    if (chain_->SolveStep(has_impulses_ ? impulses_ : std::span<const Vec6>(), differs)) return differs;
    chain_solves_ = false;
    BeginRows(false);
  }
  for (;; differs = true) {
    SolveLinear();
    if (Revise()) {
      is_factored_ = false;
      continue;
    }
    if (remeasures_ == tuning::kMaxMechanismRemeasures) break;
    const bool project = remeasures_ >= tuning::kExplicitRemeasures;
    if (!Remeasure(false, project)) break;
    ++remeasures_;
  }
  WriteVelocities();
  return differs;
}

void Mechanism::WriteVelocities() {
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    const Vec6 velocity = nodes_[i].body.velocity + changes_[i];
    bodies_->motion[body_ids_[i]].velocity = {velocity.linear(), velocity.angular()};
  }
}

bool Mechanism::SolveImpact(double speed) {
  TUMBLE_ASSERT(impact_at_ == context_->steps);
  if (chain_solves_) {
    chain_->SolveImpact(impulses_, changes_);
    ClearImpulses();
    return true;
  }
  SolveLinear();
  ClearImpulses();
  bool released = false;
  for (JointConstraint& constraint : constraints_) released = constraint.ReleasePullingLimits() || released;
  const auto overload = [&](const JointConstraint& constraint) {
    return constraint.Overload(YieldSeconds(constraint.traits(), speed));
  };
  const double worst = released ? 0 : overload(*std::ranges::max_element(constraints_, {}, overload));
  for (JointConstraint& constraint : constraints_) {
    if (worst > 1 && overload(constraint) > std::max(1.0, worst * kSameOverload)) constraint.Release();
  }
  is_factored_ = !released && worst <= 1;
  return is_factored_;
}

EnergyChange Mechanism::MeasureEnergy() const {
  EnergyChange energy;
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    const Node& node = nodes_[i];
    const Vec6 mean = node.body.velocity + changes_[i] * 0.5;
    const Vec6 mean_momentum = {mean.linear() * node.mass, Along(node.axes, node.inertia, mean.angular())};
    energy.gain += Dot(mean_momentum, changes_[i]) - Dot(impulses_[i], mean);
    energy.kinetic += Dot(mean_momentum, mean) / 2;
    energy.momentum += (node.body.velocity + changes_[i]).linear() * node.mass;
  }
  for (int link = 0; link < std::ssize(links_); ++link) {
    const auto start_of = [&](int side) {
      return links_[link].nodes[side] == kNone ? Vec6{} : nodes_[links_[link].nodes[side]].body.velocity;
    };
    if (constraints_[link].CanSupplyEnergy())
      energy.gain -= constraints_[link].SuppliedEnergy(start_of(0), start_of(1));
  }
  if (std::ranges::none_of(constraints_, &JointConstraint::is_keyed)) return energy;
  double absorbed = 0;  // Keys that force joints open supply nothing.
  for (const JointConstraint& constraint : constraints_) absorbed += constraint.AbsorbedEnergy();
  energy.gain += std::max(absorbed, 0.0);
  return energy;
}

// When a chain snaps straight, its links turn too fast for any step, and closing its joints can add energy. This keeps
// account of the work that the rigid parts of the joints do, and takes any gain out of the velocities again.
void Mechanism::RemoveExcessEnergy(const EnergyChange& energy) {
  double& excess = constraints_[0].state().excess_energy;
  const double tolerance = tuning::kEnergyTolerance * energy.kinetic;
  excess = std::max(excess + energy.gain, -tolerance);
  if (excess <= tolerance) return;
  if (chain_solves_) AddFreeImpulses();
  const Vec6 drift = {floats_ ? energy.momentum / mass_ : Vec3{}, {}};
  double removable = 0;
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    const Vec6 relative = ToVec6(bodies_->motion[body_ids_[i]].velocity) - drift;
    removable += Dot(bodies_->MomentumOf(body_ids_[i], {relative.linear(), relative.angular()}), relative) / 2;
  }
  const double kept = removable > excess - tolerance ? std::sqrt(1 - (excess - tolerance) / removable) : 0;
  excess = tolerance;
  for (int node = 0; const int body : body_ids_) {
    const Vec6 change = (drift - ToVec6(bodies_->motion[body].velocity)) * (1 - kept);
    bodies_->AddVelocity(body, {change.linear(), change.angular()});
    excess += Dot(impulses_[node++], change) / 2;  // The bodies have already moved at the higher velocity.
  }
}

[[gnu::flatten]] void Mechanism::MoveBodies() {
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    const int body = body_ids_[i];
    if (bodies_->loads_applied && !bodies_->properties[body].gravity_only) bodies_->LimitVelocity(body);
    Motion& motion = bodies_->motion[body];
    Displace(motion.velocity, step_, motion.displacement);
    const Velocity change = ChangeAt(i);
    bodies_->free_velocity[body] =
        motion.velocity - change + bodies_->FreeChange(body, context_->settings, multiplier_);
    // A change that only one of two steps had was a jolt, and does not go on.
    JointedState& jointed = bodies_->jointed[body];
    jointed.lag = Velocity{MinMod(change.linear, jointed.last_change.linear),
                           MinMod(change.angular, jointed.last_change.angular)} *
                  0.5;
    jointed.last_change = change;
    jointed.added_inertia = nodes_[i].added_inertia;
  }
}

[[gnu::flatten]] void Mechanism::EndStep(bool ends_step, std::vector<int>& breaking) {
  if (!chain_solves_) MoveBodies();
  RemoveExcessEnergy(chain_solves_ ? chain_->EndStep() : MeasureEnergy());
  ClearImpulses();
  if (!ends_step) {  // Else the Integrator rotates them.
    if (context_->settings.long_rows) RotateWithOneLock(*bodies_, body_ids_);
    kernel_.rotate({bodies_}, body_ids_);
  }
  if (chain_solves_) return;
  for (JointConstraint& constraint : constraints_) {
    if (constraint.EndStep()) breaking.push_back(constraint.joint());
  }
}

}  // namespace tumble
