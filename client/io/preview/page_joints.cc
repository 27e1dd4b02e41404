#include "client/io/preview/page_joints.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>

#include "client/io/common/baked_masses.h"
#include "solver/geometry/key_track.h"
#include "solver/scene/derived.h"

namespace tumble::client {
namespace {

constexpr int kWorld = -1;

class JointDrawer {
 public:
  JointDrawer(const FinishedBake& bake, Vec3 origin)
      : scene_(bake.input.scene), times_(bake.recording.times()), origin_(origin), masses_(scene_, bake.recording) {
    for (const Body& body : scene_.bodies) indices_.emplace(body.id, indices_.size());
    for (const v1::Break& event : bake.outcome.breaks) break_times_.emplace(event.joint(), event.time());
  }

  nlohmann::json Draw(const Joint& joint) {
    const std::array bodies = {indices_.at(joint.a), joint.b ? indices_.at(*joint.b) : kWorld};
    const std::array<Vec3, 2> anchors = AnchorsOf(joint, bodies);
    const double start = joint.start.value_or(scene_.settings.from_time);
    // A joint that starts late is where its active body has carried it.
    const bool is_carried = start > scene_.settings.from_time && joint.type != JointType::kDistance;
    const int carrier = bodies[IsActive(bodies[0]) ? 0 : 1];
    nlohmann::json points = nlohmann::json::array();
    for (const int side : {0, 1}) points.push_back(PointOn(is_carried ? carrier : bodies[side], anchors[side]));
    if (IsActive(bodies[0])) points.insert(points.begin(), PointOn(bodies[0], CentreOf(bodies[0])));
    if (IsActive(bodies[1])) points.push_back(PointOn(bodies[1], CentreOf(bodies[1])));
    double end = start + joint.duration.value_or(kLongestLength);
    if (break_times_.contains(joint.id)) end = break_times_.at(joint.id);
    return {{"points", points},
            {"anchor", IsActive(bodies[0]) ? 1 : 0},
            {"from", SampleFrom(start)},
            {"until", SampleFrom(end)}};
  }

 private:
  bool IsActive(int body) const { return body != kWorld && scene_.bodies[body].kind == Kind::kActive; }

  Affine FirstPlacement(int body) const {
    return body == kWorld ? Affine() : ToAffine(PlacementAt(scene_.bodies[body], scene_.settings.from_time));
  }

  Vec3 CentreOf(int body) { return FirstPlacement(body) * masses_.CentreOf(body); }

  // In world space at the first frame, with the defaults of joint.proto.
  std::array<Vec3, 2> AnchorsOf(const Joint& joint, std::array<int, 2> bodies) {
    const auto in_world = [&](const JointFrame& frame, int side) {
      return FirstPlacement(bodies[side]) * ToVec3(frame.position);
    };
    if (joint.frame_a)
      return {in_world(*joint.frame_a, 0), joint.frame_b ? in_world(*joint.frame_b, 1) : in_world(*joint.frame_a, 0)};
    if (joint.frame_b) return {in_world(*joint.frame_b, 1), in_world(*joint.frame_b, 1)};
    const Vec3 on_b = joint.anchor ? ToVec3(*joint.anchor) : CentreOf(bodies[joint.b ? 1 : 0]);
    if (joint.type == JointType::kDistance)
      return {joint.anchor_a ? ToVec3(*joint.anchor_a) : CentreOf(bodies[0]), on_b};
    const Vec3 both = joint.anchor ? on_b : (CentreOf(bodies[0]) + on_b) / 2;
    return {both, both};
  }

  nlohmann::json PointOn(int body, Vec3 in_world) const {
    const Vec3 own =
        body == kWorld ? in_world - origin_ : RelativeTo(FirstPlacement(body), {kUnitMatrix, in_world}).origin;
    return {body, own.x, own.y, own.z};
  }

  std::ptrdiff_t SampleFrom(double time) const {
    return std::ranges::lower_bound(times_, time - kTimeTolerance) - times_.begin();
  }

  const Scene& scene_;
  const std::vector<double>& times_;
  Vec3 origin_;
  BakedMasses masses_;
  std::unordered_map<std::string_view, int> indices_;
  std::unordered_map<std::string_view, double> break_times_;
};

}  // namespace

nlohmann::json PageJoints(const FinishedBake& bake, Vec3 origin) {
  nlohmann::json joints = nlohmann::json::array();
  if (bake.input.scene.joints.empty()) return joints;
  JointDrawer drawer(bake, origin);
  for (const Joint& joint : bake.input.scene.joints) joints.push_back(drawer.Draw(joint));
  return joints;
}

}  // namespace tumble::client
