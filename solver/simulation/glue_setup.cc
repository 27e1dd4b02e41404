// Builds the solver's bonds from the scene's glue, and the timeline of all joints.
#include <algorithm>
#include <cmath>

#include "solver/scene/presets.h"
#include "solver/simulation/joint_rules.h"
#include "solver/simulation/setup.h"
#include "tumble/text.h"

namespace tumble {
namespace {

// Lists when a joint starts and ends, in whole substeps.
void ScheduleInterval(const Settings& settings, const std::optional<double>& start,
                      const std::optional<double>& duration, JointEvent event, Joints& joints) {
  const double from = start.value_or(settings.from_time);
  const double first = std::max(std::round(StepsAt(settings, from)), 0.0);
  const double last = duration ? std::round(StepsAt(settings, from + *duration)) : kUnlimited;
  joints.broken[event.joint] = first > 0 || last <= first ? 1 : 0;
  if (last <= first) return;
  if (first > 0) joints.events.push_back({first, event.joint, JointEvent::Type::kStart, 1, event.takes_length});
  if (duration) joints.events.push_back({last, event.joint, JointEvent::Type::kEnd});
}

// When a weakening reaches a point, on the scene's clock.
std::optional<double> ArrivalOf(const Settings& settings, const Weaken& weaken, Vec3 point) {
  const double start = weaken.start.value_or(settings.from_time);
  if (!weaken.center) return start;
  const Vec3 offset = point - ToVec3(*weaken.center);
  const Vec3 line = ToVec3(weaken.end.value_or(*weaken.center)) - ToVec3(*weaken.center);
  const double along = std::clamp(Dot(offset, NormalizedOr(line, {})), 0.0, Length(line));
  if (Length(offset - NormalizedOr(line, {}) * along) > weaken.radius.value_or(0)) return std::nullopt;
  return start + (weaken.speed ? (weaken.end ? along : Length(offset)) / *weaken.speed : 0);
}

void ScheduleWeakening(const Scene& scene, const Bodies& bodies, Joints& joints, SetupIssues& issues) {
  if (scene.weaken.empty()) return;
  std::vector<Vec3> anchors;
  anchors.reserve(joints.traits.size());
  for (const JointTraits& joint : joints.traits) {
    anchors.push_back(FrameOn(bodies.CurrentPose(joint.a), joint.on_a).position);
  }
  const BodyMatcher matcher(scene.bodies);
  for (std::size_t index = 0; index < scene.weaken.size(); ++index) {
    const Weaken& weaken = scene.weaken[index];
    const std::vector<int> chosen = matcher.Match(weaken.bodies);
    const auto is_chosen = [&](int body) { return weaken.bodies.empty() || std::ranges::binary_search(chosen, body); };
    const std::size_t before = joints.events.size();
    for (int joint = 0; joint < joints.size(); ++joint) {
      const std::optional<double> time = ArrivalOf(scene.settings, weaken, anchors[joint]);
      if (!time || !joints.traits[joint].IsBreakable() || std::ranges::none_of(joints.traits[joint].members, is_chosen))
        continue;
      joints.events.push_back(
          {std::max(std::round(StepsAt(scene.settings, *time)), 0.0), joint, JointEvent::Type::kWeaken, weaken.factor});
    }
    const std::string name = "weaken[" + std::to_string(index) + "]";
    if (joints.events.size() == before) {
      issues.joints.push_back(name + " has no effect because there is no bond or breakable joint in its region");
    } else if (weaken.start.value_or(scene.settings.from_time) > EndTime(scene.settings)) {
      issues.joints.push_back(name + " has no effect because it starts " + AfterLastFrameText(scene.settings));
    }
  }
}

// The ids of a fractured body's pieces stand for that body.
std::string NameOf(const Glue& glue) {
  std::string name = glue.bodies[0];
  const std::string pieces = PiecesPattern("");
  if (name.ends_with(pieces)) name.resize(name.size() - pieces.size());
  return name;
}

// A warning for each entry that bonds nothing, or that lists anchors and bonds nothing to them. A bond that a later
// entry has taken over still counts.
std::vector<std::string> FindIdleGlue(const Scene& scene, const Joints& joints) {
  std::vector<std::string> idle;
  if (scene.glue.empty()) return idle;
  const BodyMatcher matcher(scene.bodies);
  const auto is_anchor = [&](int body) {
    return body >= std::ssize(scene.bodies) || scene.bodies[body].kind == Kind::kPassive;
  };
  for (const Glue& glue : scene.glue) {
    const std::vector<int> chosen = matcher.Match(glue.bodies);
    const bool has_anchors = glue.ground || std::ranges::any_of(chosen, is_anchor);
    const auto is_bonded = [&](int body) {
      return std::ranges::any_of(joints.of_member[body], [&](int joint) {
        const int other = joints.OtherMember(joint, body);
        return joint >= joints.first_bond() && (!has_anchors || is_anchor(other)) &&
               (other >= std::ssize(scene.bodies) ? glue.ground : std::ranges::binary_search(chosen, other));
      });
    };
    if ((chosen.size() == 1 && !glue.ground) || std::ranges::any_of(chosen, is_bonded)) continue;
    idle.push_back("the glue for " + Quote(NameOf(glue)) +
                   (has_anchors ? " bonds nothing to an anchor, because none of its active bodies touches one"
                                : " bonds nothing, because none of its bodies touches another of them") +
                   "; move them together, or raise its gap");
  }
  return idle;
}

// The entries with strengths of their own that later ones replace wholly, with other strengths.
std::vector<std::string> FindReplacedGlue(const Scene& scene, std::span<const BondSite> sites) {
  std::vector<bool> is_used(scene.glue.size());
  for (const BondSite& site : sites) is_used[site.glue] = true;
  std::vector<std::string> replaced;
  std::optional<BodyMatcher> matcher;
  for (std::size_t index = 0; index < scene.glue.size(); ++index) {
    const Glue& own = scene.glue[index];
    const bool has_strengths =
        own.strength || own.shear_strength || own.compression_strength || own.toughness || own.bend > 0;
    if (is_used[index] || !has_strengths) continue;
    const std::vector<int> chosen = (matcher ? *matcher : matcher.emplace(scene.bodies)).Match(own.bodies);
    const auto first = std::ranges::lower_bound(
        sites, chosen[0], {}, [](const BondSite& site) { return site.b == kNone ? site.a : std::min(site.a, site.b); });
    const auto site = std::find_if(first, sites.end(), [&](const BondSite& of) {
      return std::ranges::binary_search(chosen, of.a) && std::ranges::binary_search(chosen, of.b);
    });
    if (site == sites.end()) continue;
    const Glue& later = scene.glue[site->glue];
    if (StrengthsOf(later) != StrengthsOf(own) || later.bend != own.bend) replaced.push_back(NameOf(own));
  }
  return replaced;
}

}  // namespace

void AddBonds(const Scene& scene, std::span<const BondSite> sites, const Bodies& bodies, Joints& joints) {
  UnionFind structures(bodies.size());
  for (const BondSite& site : sites) {
    if (site.b != kNone && bodies.IsActive(site.a) && bodies.IsActive(site.b)) structures.Unite(site.a, site.b);
  }
  std::vector<double> areas(bodies.size());
  const auto largest = [&](int a, int b) -> double& {
    return areas[structures.Root(bodies.IsActive(a) || b == kNone ? a : b)];
  };
  for (const BondSite& site : sites) largest(site.a, site.b) = std::max(largest(site.a, site.b), site.section.area);
  const JointLayout layout = RulesOf(Joint(), 0).layout;
  joints.traits.reserve(joints.traits.size() + sites.size());
  for (const auto& [a, b_or_none, glue, centre, axes, section] : sites) {
    const int b = b_or_none == kNone ? bodies.ground() : b_or_none;
    const Strengths strengths = StrengthsOf(scene.glue[glue]);
    const Bond& bond = joints.bonds.emplace_back(Bond{section, strengths, strengths.tension / tuning::kBondStrain,
                                                      scene.glue[glue].bend, section.area / largest(a, b_or_none)});
    const Pose frame = {centre, ToQuat(axes)};
    const std::array ends = {ToBodyFrame(bodies, a, frame), ToBodyFrame(bodies, b, frame)};
    joints.traits.push_back({a,
                             b,
                             ends[0],
                             ends[1],
                             layout,
                             static_cast<int>(joints.free_axes.size()),
                             true,
                             PairSize(bodies.traits[b], bodies.traits[a]),
                             bond.BreakingForce(),
                             bond.BreakingTorque(),
                             {a, b},
                             ends});
    for (int axis = 0; axis < kBendingAxes && bond.bend > 0; ++axis) {
      const double friction = tuning::kBendingShare * (axis < 3 ? bond.BreakingForce() : bond.BreakingTorque());
      joints.free_axes.push_back({.low = -kUnlimited, .high = kUnlimited, .friction = friction});
    }
  }
  joints.states.resize(joints.size());
  joints.axis_states.resize(joints.free_axes.size());
}

void LimitCrushing(const Scene& scene, std::span<const BondSite> sites, Bodies& bodies) {
  for (const BondSite& site : sites) {
    const double strength = std::max(StrengthsOf(scene.glue[site.glue]).compression, tuning::kMinCrushingStrength);
    for (const int body : {site.a, site.b}) {
      if (body == kNone || scene.bodies[body].kind == Kind::kPassive) continue;
      Traits& traits = bodies.traits[body];
      const double so_far = traits.crushing_force < kInfiniteDistance ? traits.crushing_force : 0;
      traits.crushing_force =
          std::max(so_far, tuning::kPointLoadShare * strength * traits.size * Width(traits.collider));
    }
  }
}

void ScheduleJoints(const Scene& scene, std::span<const BondSite> sites, const Bodies& bodies, Joints& joints,
                    SetupIssues& issues) {
  for (int index = 0; index < joints.first_bond(); ++index) {
    const Joint& joint = scene.joints[index];
    const bool has_length = joint.spring ? joint.spring->rest.has_value() : joint.limits || joint.motor;
    ScheduleInterval(scene.settings, joint.start, joint.duration,
                     {.joint = index, .takes_length = joint.type == JointType::kDistance && !has_length}, joints);
  }
  for (int index = joints.first_bond(); const BondSite& site : sites) {
    ScheduleInterval(scene.settings, scene.glue[site.glue].start, scene.glue[site.glue].duration, {.joint = index++},
                     joints);
  }
  issues.idle_glue = FindIdleGlue(scene, joints);
  issues.replaced_glue = FindReplacedGlue(scene, sites);
  ScheduleWeakening(scene, bodies, joints, issues);
  // A joint that was weakened to nothing does not start.
  std::ranges::stable_sort(joints.events, {}, [](const JointEvent& event) { return std::pair(event.at, event.type); });
  std::vector<bool> is_gone(joints.size());
  std::erase_if(joints.events, [&](const JointEvent& event) {
    const bool was_gone = is_gone[event.joint];
    is_gone[event.joint] = was_gone || (event.type == JointEvent::Type::kWeaken && event.factor == 0);
    return was_gone;
  });
}

}  // namespace tumble
