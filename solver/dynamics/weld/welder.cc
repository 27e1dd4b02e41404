#include "solver/dynamics/weld/welder.h"

#include <algorithm>
#include <cmath>

#include "solver/dynamics/island/rest_tracker.h"
#include "solver/dynamics/joint/joint_frames.h"
#include "solver/dynamics/weld/touches.h"

namespace tumble {
namespace {

// Whether a body's locks, if it has any, keep it in a plane and do nothing else. Such locks suit a whole cluster.
bool IsFreeOrPlanar(const Bodies& bodies, int body) {
  if (!bodies.has_properties()) return true;
  const auto& [position, rotation] = bodies.allowed_axes[body];
  const double free_axes = Dot(position, position) + Dot(rotation, rotation);
  return free_axes == 6 || (Dot(position, position) == 2 && LengthSquared(position + rotation - Replicate(1)) == 0);
}

}  // namespace

bool Welder::IsJoinedToKeys(std::span<const int> members) const {
  const auto is_to_keys = [this](int index) {
    const auto [a, b] = joints_.traits[index].members;
    return joints_.broken[index] == 0 &&
           (bodies_.traits[a].role == Role::kKeyed || bodies_.traits[b].role == Role::kKeyed);
  };
  return std::ranges::any_of(members,
                             [&](int member) { return std::ranges::any_of(joints_.of_member[member], is_to_keys); });
}

bool Welder::CanMerge(int index) const {
  const JointTraits& joint = joints_.traits[index];
  if (joints_.merged[index] != 0 || joints_.broken[index] != 0 || !joint.layout.IsWeld()) return false;
  auto [a, b] = joint.members;
  if (!bodies_.IsSimulated(a)) std::swap(a, b);
  if (!bodies_.IsSimulated(a) || bodies_.traits[b].role == Role::kKeyed || !IsFreeOrPlanar(bodies_, a)) return false;
  if (bodies_.IsConveyor(a) || bodies_.IsConveyor(b)) return false;  // A carrier has only one surface velocity.
  if (bodies_.IsSimulated(b)) {
    return !bodies_.has_properties() ||
           (IsFreeOrPlanar(bodies_, b) &&
            LengthSquared(bodies_.allowed_axes[a].position - bodies_.allowed_axes[b].position) == 0);
  }
  // Keys could not pull on an anchored cluster, since neither would be active.
  const auto is_keyed = [this](int body) { return bodies_.traits[body].role == Role::kKeyed; };
  bool joined_to_keys = false;
  joints_.ForEachJoinedTo(clusters_.CarrierOf(a),
                          [&](int other) { joined_to_keys = joined_to_keys || is_keyed(other); });
  return !joined_to_keys;
}

// A breakable weld whose bodies move against each other is left to its mechanism, which finds out whether it holds.
// Bonds are too many for that.
bool Welder::IsClosedAndQuiet(int index) const {
  const JointTraits& joint = joints_.traits[index];
  if (joints_.states[index].has_yielded) return false;
  const JointFrames frames(joint, bodies_.CurrentPose(joint.a), bodies_.CurrentPose(joint.b),
                           joints_.states[index].twist);
  const Velocity& a = bodies_.motion[joint.a].velocity;
  const Velocity& b = bodies_.motion[joint.b].velocity;
  const double curvature =
      (LengthSquared(a.angular) * Length(frames.arm_a()) + LengthSquared(b.angular) * Length(frames.arm_b())) *
      context_.settings.step;
  for (int i = 0; i < joint.layout.locked; ++i) {
    const Jacobian row = frames.Measure(joint.layout.coordinates[i]);
    const double metres = IsLinear(joint.layout.coordinates[i]) ? 1 : joint.size;
    if (std::abs(row.value - joint.layout.locked_at[i]) * metres > tuning::kJointTolerance * joint.size) return false;
    const double speed =
        Dot(row.linear, a.linear - b.linear) + Dot(row.about_a, a.angular) - Dot(row.about_b, b.angular);
    if (joint.IsBreakable() && joints_.BondOf(index) == nullptr &&
        std::abs(speed) * metres > tuning::kRelaxSpeed + curvature)
      return false;
  }
  return true;
}

void Welder::MarkIfReady(int joint, std::vector<int>& members) {
  if (!CanMerge(joint) || !IsClosedAndQuiet(joint)) return;
  joints_.merged[joint] = 1;
  for (const int member : joints_.traits[joint].members) {
    if (bodies_.IsSimulated(member)) members.push_back(member);
  }
}

void Welder::Merge(bool at_first_frame) {
  at_first_frame_ = at_first_frame;
  std::vector<int> members;
  for (int joint = 0; joint < joints_.size(); ++joint) MarkIfReady(joint, members);
  if (!members.empty()) Regroup(std::move(members));
  at_first_frame_ = false;
}

void Welder::MergeAmong(std::span<const int> joints) {
  std::vector<int> members;
  for (const int joint : joints) MarkIfReady(joint, members);
  if (!members.empty()) Regroup(std::move(members));
}

void Welder::Unmerge(int body) {
  if (clusters_.IndexOf(body) == kNone) return;
  for (const int joint : joints_.of_member[body]) joints_.merged[joint] = 0;
  Regroup({body});
}

void Welder::BreakTornWelds(int body) {
  for (const int index : joints_.of_member[body]) {
    const JointTraits& joint = joints_.traits[index];
    const bool can_tear = joints_.BondOf(index) != nullptr || (joint.layout.IsWeld() && joint.IsBreakable());
    // The ends of a weld do not follow a keyed scale.
    const bool deforms = bodies_.DeformerOf(joint.a) != nullptr || bodies_.DeformerOf(joint.b) != nullptr;
    if (!can_tear || deforms || !joints_.Holds(index)) continue;
    const Pose a = FrameOn(bodies_.CurrentPose(joint.a), joint.on_a);
    const Pose b = FrameOn(bodies_.CurrentPose(joint.b), joint.on_b);
    const double angle = Length(ToRotationVector(Conjugate(a.orientation) * b.orientation));
    if (std::max(Length(b.position - a.position) / joint.size, angle) <= tuning::kTornWeld) continue;
    joints_.Break(bodies_, index, static_cast<double>(context_.steps + 1), 0);
  }
}

std::vector<int> Welder::Split(std::span<const int> clusters, const std::map<int, Velocity>& deflecting) {
  std::vector<int> members;
  for (const int index : clusters) members.push_back(clusters_[index].members[0]);
  return Regroup(std::move(members), deflecting);
}

// Another cluster may have rested on a member that has come loose.
void Welder::RecheckSupported(int member) {
  if (!any_supported_) return;
  for (const int other : FindAnchoredNear(bodies_, pairs_, member, tuning::kMaxMargin * bodies_.traits[member].size)) {
    const int index = clusters_.IndexOf(other);
    if (index != kNone && clusters_[index].supported != 0) clusters_[index].allowance = -1;
  }
}

// Takes a body out of the broad phase and the awake set. What rested on it will be put in balance again.
void Welder::Retire(int body) {
  contacts_.ForEachOf(body, [&](int, int other) {
    if (bodies_.IsActive(other) && !bodies_.InMechanism(other)) awake_set_.Restart(other);
  });
  updater_.Remove(body);
  bodies_.activity[body] = {};
  bodies_.jointed[body] = {};
}

Welder::Legacy Welder::LegacyOf(int member) const {
  const int carrier = clusters_.CarrierOf(member);
  Legacy legacy = {bodies_.activity[carrier], bodies_.state[carrier].settled_since,
                   bodies_.traits[carrier].role == Role::kAnchored};
  if (legacy.was_anchored)
    legacy.activity = {.frozen = static_cast<std::uint8_t>(clusters_[clusters_.IndexOf(carrier)].dormant)};
  if (const int index = clusters_.IndexOf(member); index != kNone) legacy.history = clusters_[index];
  return legacy;
}

// Unmerges the broken welds of the sorted `members`. Returns the places in it of each piece that the others hold.
Lists Welder::FindPieces(std::span<const int> members) {
  const int count = static_cast<int>(members.size());
  UnionFind sets(count);
  for (int place = 0; place < count; ++place) {
    for (const int joint : joints_.of_member[members[place]]) {
      if (!joints_.IsIntactWeld(joint)) joints_.merged[joint] = 0;
      const auto [a, b] = joints_.traits[joint].members;
      if (joints_.merged[joint] != 0 && a == members[place] && bodies_.IsSimulated(b))
        sets.Unite(place, static_cast<int>(std::ranges::lower_bound(members, b) - members.begin()));
    }
  }
  std::vector<Lists::Entry> by_root(count);
  for (int place = 0; place < count; ++place) by_root[place] = {sets.Root(place), place};
  return {count, by_root};
}

// Dissolves the clusters of `members`, and forms new ones along the welds that are merged and not broken.
std::vector<int> Welder::Regroup(std::vector<int> members, const std::map<int, Velocity>& deflecting) {
  std::vector<int> old(members.size());
  std::ranges::transform(members, old.begin(), [this](int member) { return clusters_.IndexOf(member); });
  SortUnique(old);
  std::erase(old, kNone);
  for (const int index : old) {
    members.insert(members.end(), clusters_[index].members.begin(), clusters_[index].members.end());
    if (!clusters_[index].IsAnchored()) clusters_.UpdateMembers(clusters_[index].body);
  }
  SortUnique(members);

  std::vector<Legacy> legacies(members.size());
  std::ranges::transform(members, legacies.begin(), [this](int member) { return LegacyOf(member); });
  const Lists pieces = FindPieces(members);
  for (const int index : old) {
    const int carrier = clusters_[index].body;
    if (carrier != kNone) Retire(carrier);
    clusters_.Dissolve(index);
    if (carrier != kNone) awake_set_.Reset(carrier);
  }

  any_supported_ =
      std::ranges::any_of(clusters_.InUse(), [this](int index) { return clusters_[index].supported != 0; });
  std::vector<int> started;
  for (int root = 0; root < std::ssize(members); ++root) {
    std::vector<int> piece;
    std::vector<Legacy> its_legacies;
    for (const int place : pieces[root]) {
      piece.push_back(members[place]);
      its_legacies.push_back(legacies[place]);
      if (const auto found = deflecting.find(members[place]); found != deflecting.end())
        its_legacies.back().deflecting = found->second;
    }
    if (piece.empty()) continue;
    const int body = FormPiece(piece, its_legacies);
    if (body != kNone) started.push_back(body);
    if (body == kNone) started.insert(started.end(), piece.begin(), piece.end());
  }
  clusters_.AttachJoints(members);
  for (const int body : started) {
    if (bodies_.IsAwake(body)) joints_.ForEachJoinedTo(body, [&](int other) { awake_set_.Join(body, other); });
  }
  if (!at_first_frame_) regrouped_.insert(regrouped_.end(), members.begin(), members.end());
  return started;
}

// Returns whether a piece is anchored. If it cannot be, its welds to passive bodies become ordinary joints.
bool Welder::Anchor(std::span<const int> members) {
  std::vector<int> anchors;
  for (const int member : members) {
    for (const int joint : joints_.of_member[member]) {
      const auto [a, b] = joints_.traits[joint].members;
      if (joints_.merged[joint] != 0 && !(bodies_.IsSimulated(a) && bodies_.IsSimulated(b))) anchors.push_back(joint);
    }
  }
  const bool anchored = !anchors.empty() && !IsJoinedToKeys(members);
  for (const int joint : anchors) joints_.merged[joint] = anchored ? 1 : 0;
  return anchored;
}

// Returns the active body that the piece is, or kNone if it is anchored.
int Welder::FormPiece(std::span<const int> members, std::span<const Legacy> legacies) {
  const bool anchored = Anchor(members);
  Legacy whole = legacies[0];
  for (int i = 0; i < std::ssize(members); ++i) {
    const Activity& activity = legacies[i].activity;
    whole.activity.multiplier = std::max(whole.activity.multiplier, activity.multiplier);
    whole.activity.wanted_multiplier = std::max(whole.activity.wanted_multiplier, activity.wanted_multiplier);
    whole.activity.frozen &= activity.frozen;
    whole.activity.has_started |= activity.has_started;
    whole.settled_since = std::max(whole.settled_since, legacies[i].settled_since);
    if (anchored && legacies[i].was_anchored) continue;
    if (legacies[i].was_anchored) {
      bodies_.motion[members[i]].velocity = legacies[i].deflecting;
      RecheckSupported(members[i]);
    }
    if (bodies_.traits[members[i]].role != Role::kWelded) Retire(members[i]);
  }
  if (members.size() == 1 && !anchored) {
    clusters_.MakeActive(members[0]);
    Start(members[0], whole);
    return members[0];
  }
  Cluster& cluster = clusters_.Form(members, anchored);
  if (anchored || whole.history.is_pushed != 0) cluster.overloaded_for = whole.history.overloaded_for;
  if (members.size() >= kLargeCluster) static_cast<CheckHistory&>(cluster) = whole.history;
  for (int i = 0; i < std::ssize(members); ++i) {
    awake_set_.Reset(members[i]);
    if (!anchored || legacies[i].was_anchored) continue;
    bodies_.motion[members[i]].velocity = bodies_.free_velocity[members[i]] = Velocity{};
    bodies_.UpdateSurfaceSpeed(members[i]);
    RequestContacts(members[i]);
  }
  if (anchored) cluster.dormant = whole.activity.frozen != 0 && whole.activity.has_started == 0 ? 1 : 0;
  if (!anchored) Start(cluster.body, whole);
  return cluster.body;
}

// Only a piece that is formed at the first frame can be frozen.
void Welder::Start(int body, const Legacy& legacy) {
  bodies_.activity[body] = {.wanted_multiplier = legacy.activity.wanted_multiplier,
                            .multiplier = legacy.activity.multiplier,
                            .frozen = at_first_frame_ ? legacy.activity.frozen : std::uint8_t{0}};
  bodies_.free_velocity[body] = bodies_.motion[body].velocity;
  bodies_.UpdateSurfaceSpeed(body);
  bodies_.state[body].settled_since = bodies_.state[body].still_since = legacy.settled_since;
  StartTrackingRest(bodies_, body);
  bodies_.island_loads[body] = {};
  if (bodies_.has_properties()) bodies_.velocity_jumps[body] = {};
  awake_set_.Reset(body);
  if (at_first_frame_) return;
  awake_set_.KeepAwake(body);
  journal_.RecordDrive(body, context_.steps, Journal::kAnySpeed);  // The energy that it starts with is no gain.
  RequestContacts(body);
}

void Welder::RequestContacts(int body) {
  const std::span<const int> own = joints_.of_member[clusters_.MembersOf(body)[0]];
  const bool was_glued = !own.empty() && joints_.BondOf(own.back()) != nullptr;
  updater_.RequestAfterSplit(body, was_glued || clusters_.crumbles_until[body] > 0);
}

}  // namespace tumble
