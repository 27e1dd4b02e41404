#include "solver/rigs/bone_chain.h"

#include <algorithm>
#include <cmath>

namespace tumble {
namespace {

// These are weights in the Linkage, where a unit mass has a weight of 1.
constexpr double kMaxSpringWeight = 1e4;  // More looks no stiffer, and would drown softer bones in rounding error.
constexpr double kPinWeight = 1e6;        // A multiple of the stiffest spring's weight.

// A bone that is shorter than this fraction of its chain's longest does not turn, because its direction is mere noise.
constexpr double kNegligibleLength = 1e-4;

// How far from its pin a bone may end in the output, as a fraction of its length or a tenth of the longest bone's.
constexpr double kPinTolerance = 1e-4;
constexpr double kMaxPinError = 1e-3;

// Normalised linear interpolation, the short way round.
Quat Blend(const Quat& from, const Quat& to, double fraction) {
  const double share = fraction * SignOf(Dot(from.v, to.v) + from.w * to.w);
  return Normalized(Quat{from.v * (1 - fraction) + to.v * share, from.w * (1 - fraction) + to.w * share});
}

}  // namespace

BoneChain::BoneChain(int first_bone, const Skeleton& skeleton, const RigDynamics& dynamics, const RigidPose& earlier,
                     const RigidPose& pose)
    : bones_{first_bone}, gravity_scale_(dynamics.gravity_scale) {
  TUMBLE_ASSERT(!skeleton.IsRigid(first_bone) && skeleton.IsRigid(skeleton.ParentOf(first_bone)));
  linkage_.links.push_back({.parent = kNone});
  for (int index = 0; index < std::ssize(bones_); ++index) AddMember(index, skeleton, dynamics, pose);
  for (const Point& point : points_) {
    const Vec3 velocity = (TargetOf(point, pose) - TargetOf(point, earlier)) / kRigStep;
    before_.push_back({TargetOf(point, earlier), {}, velocity});
    now_.push_back({TargetOf(point, pose), {}, velocity});
  }
  links_before_.resize(bones_.size());
  links_now_.resize(bones_.size());
}

// Also appends the bone's children to `bones_`.
void BoneChain::AddMember(int index, const Skeleton& skeleton, const RigDynamics& dynamics, const RigidPose& pose) {
  const int bone = bones_[index];
  double reach = 0;
  for (const int child : skeleton.ChildrenOf(bone)) {
    reach = std::max(reach, Length(pose.StartOf(child) - pose.StartOf(bone)));
    if (skeleton.IsRigid(child)) {
      pins_.push_back({index, child});
    } else {
      bones_.push_back(child);
      linkage_.links.push_back({.parent = index});
    }
  }
  const bool is_fork = linkage_.links[index].is_fork = skeleton.ChildrenOf(bone).size() > 1;
  members_.push_back({dynamics.springs[bone], dynamics.InternalSpringOf(bone), static_cast<int>(points_.size())});
  points_.push_back({index, 0, {}, 0});
  points_.push_back({index, 1, {}, is_fork ? 0.0 : 1.0});
  if (!is_fork) return;
  const Vec3 axis = NormalizedOr(pose.EndOf(bone) - pose.StartOf(bone), {0, 0, 1});
  const Vec3 u = Perpendicular(axis) * (reach / 2);
  const Vec3 v = Cross(axis, u);
  const Mat3 to_local = Inverse(Linear(pose.matrices[bone]));
  for (const Vec3 across : {u, v, -u, -v}) points_.push_back({index, 1, to_local * across, 0.25});
}

Vec3 BoneChain::ArmOf(const Point& point, const RigidPose& pose) const {
  const int bone = bones_[point.link];
  return (pose.EndOf(bone) - pose.StartOf(bone)) * point.along + Linear(pose.matrices[bone]) * point.across;
}

Vec3 BoneChain::TargetOf(const Point& point, const RigidPose& pose) const {
  return pose.StartOf(bones_[point.link]) + ArmOf(point, pose);
}

// Gives the links the dimensions of `pose`, which keys may have changed.
void BoneChain::FitLinks(const RigidPose& pose, std::span<Link> links) const {
  const auto reach_squared = [&](int index) {
    const int outermost = members_[index].first_point + (links[index].is_fork ? 2 : 1);
    return LengthSquared(ArmOf(points_[outermost], pose));
  };
  double longest_squared = 0;
  for (int i = 0; i < std::ssize(links); ++i) longest_squared = std::max(longest_squared, reach_squared(i));
  for (int i = 0; i < std::ssize(links); ++i) {
    Link& link = links[i];
    const Vec3 start = pose.StartOf(bones_[i]);
    const double least_squared =
        std::max(Square(kNegligibleLength) * longest_squared, 1e-24 * LengthSquared(start) + 1e-60);
    link.turns = reach_squared(i) > least_squared;
    link.attachment = link.parent == kNone ? Vec3{} : start - pose.StartOf(bones_[link.parent]);
    link.arm = pose.EndOf(bones_[i]) - start;
    link.direction = LengthSquared(link.arm) > least_squared ? Normalized(link.arm) : Vec3{};
  }
}

void BoneChain::AddPins(const RigidPose& pose, double weight, Linkage& linkage) const {
  for (const auto& [link, bone] : pins_)
    linkage.pulls.push_back({link, pose.StartOf(bone) - pose.StartOf(bones_[link]), weight, {}});
}

void BoneChain::BeginStep(const RigidPose& pose, const FieldLoad& fields) {
  const BackwardDifference formula = Formula();
  const double h = formula.h();
  FitLinks(pose, linkage_.links);

  // On its own, each mass would end the step at `goal`. Its weight is how strongly it resists ending anywhere else.
  linkage_.pulls.clear();
  double stiffest = 1;
  for (std::size_t i = 0; i < points_.size(); ++i) {
    const Point& point = points_[i];
    if (point.mass == 0) continue;
    const auto [spring, damper] = members_[point.link].own;
    const Vec3 target = TargetOf(point, pose);
    const Vec3 predicted = formula.Predict(before_[i].offset, now_[i].offset);
    const Vec3 target_velocity = formula.RateAt(before_[i].target, now_[i].target, target);
    const Vec3 lag = formula.Predict(before_[i].velocity, now_[i].velocity) - target_velocity;
    const FieldEffect effect = fields.At(target + predicted, target_velocity + lag);
    const Vec3 acceleration =
        fields.gravity * gravity_scale_ + effect.acceleration - target_velocity * effect.drag - predicted * spring;
    const double weight = 1 + (spring * h + damper + effect.drag) * h;
    const Vec3 goal = predicted + (lag + acceleration * h) * (h / weight);
    stiffest = std::max(stiffest, std::min(weight, kMaxSpringWeight));
    linkage_.pulls.push_back({point.link, ArmOf(point, pose), point.mass * std::min(weight, kMaxSpringWeight), goal});
  }
  AddPins(pose, kPinWeight * stiffest, linkage_);
  contact_weight_ = BoneContact::kWeight * stiffest;

  for (std::size_t i = 0; i < members_.size(); ++i) {
    Link& link = linkage_.links[i];
    const LinkState& before = links_before_[i];
    const LinkState& now = links_now_[i];
    // The first guess is that it turns as in the last step.
    link.tension = now.tension;
    link.rotation = now.rotation;
    const Quat last_turn = now.rotation * Conjugate(before.rotation);
    Vec3 turn = last_turn.v * (2 * last_turn.w);
    const Vec3 axis = link.Turned(link.direction);
    if (!link.is_fork) turn -= axis * Dot(turn, axis);
    link.rotation = link.turns ? Nudged(now.rotation, turn) : kNoRotation;
    if (link.parent == kNone) continue;

    // The internal spring pulls the bend towards 0, and its damper towards the predicted bend.
    const auto [spring, damper] = members_[i].bend;
    const double weight = (spring * h + damper) * h;
    const double length_squared = std::min(LengthSquared(link.arm), LengthSquared(linkage_.links[link.parent].arm));
    link.bend_weight = std::min(weight, kMaxSpringWeight) * length_squared;
    link.bend_goal = weight > 0 ? formula.Predict(before.bend, now.bend) * (damper * h / weight) : Vec3{};
  }
}

// If a contact acted, the velocity is the mean over the step, because the second order would overshoot.
void BoneChain::EndStep(const RigidPose& pose, bool pushed) {
  const BackwardDifference formula = pushed ? BackwardDifference(true) : Formula();
  for (std::size_t i = 0; i < points_.size(); ++i) {
    const Vec3 target = TargetOf(points_[i], pose);
    const Vec3 offset = linkage_.links[points_[i].link].OffsetAt(ArmOf(points_[i], pose));
    const Vec3 velocity = formula.RateAt(before_[i].target, now_[i].target, target) +
                          formula.RateAt(before_[i].offset, now_[i].offset, offset);
    before_[i] = now_[i];
    now_[i] = {target, FlushToZero(offset), FlushToZero(velocity)};
  }
  links_before_.swap(links_now_);
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const Link& link = linkage_.links[i];
    links_now_[i] = {link.rotation, linkage_.BendOf(link), link.tension};
  }
  pushed_ = pushed;
}

bool BoneChain::SpinsFasterThan(int index, double spin) const {
  const auto turns = [&](int from, int to) {
    return TurnsFasterThan(now_[to].Position() - now_[from].Position(), now_[to].velocity - now_[from].velocity, spin);
  };
  const Link& link = linkage_.links[index];
  const int end = members_[index].first_point + 1;
  if (link.is_fork) return link.turns && (turns(end, end + 1) || turns(end, end + 2));
  return link.turns && turns(end - 1, end);
}

void BoneChain::Place(double fraction, const RigidPose& pose, std::span<Matrix> placements) const {
  Linkage linkage;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    linkage.links.push_back({.parent = linkage_.links[i].parent,
                             .is_fork = linkage_.links[i].is_fork,
                             .rotation = Blend(links_before_[i].rotation, links_now_[i].rotation, fraction)});
  }
  FitLinks(pose, linkage.links);
  linkage.UpdateOffsets();
  ClosePins(pose, linkage);
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const Link& link = linkage.links[i];
    const Matrix& rigid = pose.matrices[bones_[i]];
    SetPlacement(ToMatrix(link.rotation) * Linear(rigid), Origin(rigid) + link.offset, placements[bones_[i]]);
  }
}

// A pose that is interpolated between two steps can miss its pins. This moves it to the nearest one that meets them.
void BoneChain::ClosePins(const RigidPose& pose, Linkage& linkage) const {
  double longest = 0;
  for (const Link& link : linkage.links) longest = std::max(longest, Length(link.arm));
  const auto misses_by = [&](double tolerance) {
    return std::ranges::any_of(pins_, [&](const Pin& pin) {
      const Vec3 arm = pose.StartOf(pin.bone) - pose.StartOf(bones_[pin.link]);
      return Length(linkage.links[pin.link].OffsetAt(arm)) > tolerance * std::max(Length(arm), longest / 10);
    });
  };
  if (!misses_by(kPinTolerance)) return;
  for (const Point& point : points_) {
    const Vec3 arm = ArmOf(point, pose);
    if (point.mass > 0) linkage.pulls.push_back({point.link, arm, point.mass, linkage.links[point.link].OffsetAt(arm)});
  }
  AddPins(pose, kPinWeight, linkage);
  linkage.Solve({}, 0);

  // The solve can fail just after a jump in the keys. The rigid pose always meets the pins, so fall back towards it.
  constexpr int kMaxHalvings = 20;
  for (int i = 0; i < kMaxHalvings && misses_by(kMaxPinError); ++i) {
    for (Link& link : linkage.links) link.rotation = Blend(link.rotation, kNoRotation, 0.5);
    linkage.UpdateOffsets();
  }
}

}  // namespace tumble
