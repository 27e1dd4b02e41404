// Imports the motions, colliders, materials and collision filters of KHR_physics_rigid_bodies.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "client/io/gltf/import/context.h"
#include "client/io/gltf/import/shapes.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

constexpr int kNoFilter = -1;
constexpr double kMaxFriction = 1e6;  // The most that a scene allows. The extension has no limit.

std::string LayerOf(int filter) { return filter == kNoFilter ? "no filter" : "filter " + std::to_string(filter); }

bool ShareAny(const Json& some, const Json& others) {
  return std::find_first_of(some.begin(), some.end(), others.begin(), others.end()) != some.end();
}

// Whether `filter` allows collisions with `other`. The extension's text asks for a subset of the systems, but its
// sample files only work if one shared system is enough.
bool AllowsCollision(const Json& filter, const Json& other) {
  const Json& systems = Member(other, "collisionSystems");
  if (ShareAny(systems, Member(filter, "notCollideWithSystems"))) return false;
  return systems.empty() || !filter.contains("collideWithSystems") || ShareAny(systems, filter["collideWithSystems"]);
}

v1::Combine CombineOf(const Json& word) {
  if (word == "average") return v1::COMBINE_AVERAGE;
  if (word == "minimum") return v1::COMBINE_MIN;
  if (word == "maximum") return v1::COMBINE_MAX;
  return word == "multiply" ? v1::COMBINE_MULTIPLY : v1::COMBINE_UNSPECIFIED;
}

// Maps each collision filter in use, including kNoFilter, to the layers that it collides with. Each filter is a layer.
std::map<int, std::vector<std::string>> LayersByFilter(const ImportContext& context) {
  std::map<int, std::vector<std::string>> collides_with;
  for (const int node : context.graph.scene_nodes()) {
    const Json& physics = context.PhysicsOf(node);
    if (physics.contains("collider")) collides_with[physics["collider"].value("collisionFilter", kNoFilter)];
  }
  const Json none = Json::object();
  const auto filter = [&](int i) -> const Json& {
    return i == kNoFilter ? none : context.Shared("collisionFilters")[i];
  };
  for (auto& [own, layers] : collides_with) {
    for (const auto& [other, unused] : collides_with) {
      if (AllowsCollision(filter(own), filter(other)) && AllowsCollision(filter(other), filter(own)))
        layers.push_back(LayerOf(other));
    }
  }
  return collides_with;
}

void ApplyMaterial(ImportContext& context, int node, v1::Part& part) {
  const Json& collider = context.PhysicsOf(node)["collider"];
  if (!collider.contains("physicsMaterial")) return;
  const Json& material = context.Shared("physicsMaterials")[collider["physicsMaterial"].get<int>()];
  part.set_friction(material.value("dynamicFriction", kGltfFriction));
  // The extension's default is a constant, whereas ours is the sliding friction.
  const double static_friction = std::min(material.value("staticFriction", kGltfFriction), kMaxFriction);
  if (static_friction != part.friction()) part.set_static_friction(static_friction);
  const double restitution = material.value("restitution", 0.0);
  if (restitution > 1) context.Warn(node, "has a restitution above 1, which counts as 1");
  part.set_bounce(std::min(restitution, 1.0));
  part.set_friction_combine(CombineOf(Member(material, "frictionCombine")));
  part.set_bounce_combine(CombineOf(Member(material, "restitutionCombine")));
}

constexpr double kInfiniteMass = 1e12;       // kg. Stands in for an infinite mass.
constexpr double kInfiniteInertia = 1e8;     // Stands in for an infinite moment, as a multiple of the largest one.
constexpr double kPlaceholderInertia = 0.1;  // m². A placeholder's inertia over its mass, as for a ball 1 m across.

Vec3 VectorIn(const Json& object, const char* key) { return Vec3At(object.value(key, Vector{})); }

// A body's initial velocities in world space: m/s and rad/s.
struct InitialVelocity {
  Vec3 linear;
  Vec3 angular;

  bool IsZero() const { return LengthSquared(linear) + LengthSquared(angular) == 0; }
};

InitialVelocity InitialVelocityOf(const Json& motion, const Mat3& linear) {
  const Mat3 axes = {{Normalized(linear[0]), Normalized(linear[1]), Normalized(linear[2])}};
  return {axes * VectorIn(motion, "linearVelocity"),
          axes * VectorIn(motion, "angularVelocity") * SignOf(Determinant(linear))};
}

// Returns the keys of a passive body: its constant velocities if it has any, and otherwise its animation.
Keys KinematicKeys(ImportContext& context, int node, const Json& motion) {
  const Affine start = context.graph.Placement(node);
  const InitialVelocity velocity = InitialVelocityOf(motion, start.linear);
  const Vec3 pivot = start * VectorIn(motion, "centerOfMass");
  const auto path = [&](double time) {
    const double angle = std::remainder(Length(velocity.angular) * time, 2 * std::numbers::pi);
    const Mat3 rotation = ToMatrix(FromRotationVector(NormalizedOr(velocity.angular, {}) * angle));
    return Affine{rotation * start.linear, pivot + velocity.linear * time + rotation * (start.origin - pivot)};
  };
  return velocity.IsZero() ? context.AnimationOf(node) : context.Sample(node, path, kLongestLength);
}

// In the extension, a mass or a moment of 0 means infinite. A lock models that exactly, but cannot be used for a body
// that starts in motion, which gets a huge value instead.
void SetMass(const Json& motion, const InitialVelocity& velocity, v1::Body& body) {
  if (!motion.contains("mass")) return;
  if (motion["mass"] == 0 && LengthSquared(velocity.linear) == 0) {
    return body.mutable_lock()->mutable_position()->Resize(3, true);
  }
  body.clear_density();
  body.set_mass(motion["mass"] == 0 ? kInfiniteMass : motion["mass"].get<double>());
  if (motion["mass"] == 0) body.set_gravity_scale(0);
}

void SetInertia(const Json& motion, const InitialVelocity& velocity, bool placeholder, v1::Body& body) {
  if (!motion.contains("inertiaDiagonal")) {
    if (placeholder) body.mutable_inertia()->Resize(3, kPlaceholderInertia * (body.has_mass() ? body.mass() : 1));
    return;
  }
  Vec3 moments = VectorIn(motion, "inertiaDiagonal");
  if (Largest(moments) == 0 && LengthSquared(velocity.angular) == 0) {
    return body.mutable_lock()->mutable_rotation()->Resize(3, true);
  }
  const double infinite = kInfiniteInertia * (Largest(moments) > 0 ? Largest(moments) : std::max(body.mass(), 1e4));
  for (int i = 0; i < 3; ++i) moments[i] = moments[i] > 0 ? moments[i] : infinite;
  const Symmetric3 t = RotateDiagonal(ToMatrix(QuatAt(motion.value("inertiaOrientation", Quaternion{}))), moments);
  Assign(body.mutable_inertia(), std::array{t.xx, t.xy, t.xz, t.xy, t.yy, t.yz, t.xz, t.yz, t.zz});
}

void SetMotion(const Json& motion, bool placeholder, v1::Body& body) {
  const InitialVelocity velocity = InitialVelocityOf(motion, AffineAt(body.matrix()).linear);
  if (motion.contains("linearVelocity")) Assign(body.mutable_velocity(), ListOf(velocity.linear));
  if (motion.contains("angularVelocity")) Assign(body.mutable_angular_velocity(), ListOf(velocity.angular));
  if (motion.contains("centerOfMass")) Assign(body.mutable_center_of_mass(), ListOf(VectorIn(motion, "centerOfMass")));
  if (motion.contains("gravityFactor")) body.set_gravity_scale(motion["gravityFactor"]);
  SetMass(motion, velocity, body);
  SetInertia(motion, velocity, placeholder, body);
}

// The periods in which an animated `isKinematic` is true.
std::vector<v1::Period> KinematicPeriods(const Curve& curve) {
  std::vector<v1::Period> periods;
  bool was_kinematic = false;
  std::vector<double> times = {0};
  std::ranges::copy_if(curve.times(), std::back_inserter(times), [](double time) { return time > 0; });
  for (const double time : times) {
    const bool is_kinematic = curve.At(time)[0] != 0;
    if (is_kinematic && !was_kinematic) periods.emplace_back().set_start(time);
    if (!is_kinematic && was_kinematic) periods.back().set_duration(time - periods.back().start());
    was_kinematic = is_kinematic;
  }
  return periods;
}

class BodyImporter {
 public:
  explicit BodyImporter(ImportContext& context)
      : context_(context), graph_(context.graph), layers_by_filter_(LayersByFilter(context)) {}

  absl::Status Run() {
    std::map<int, std::vector<int>> colliders_of;
    for (const int node : graph_.scene_nodes()) {
      const Json& physics = context_.PhysicsOf(node);
      if (physics.contains("trigger"))
        context_.Warn(node, "has a trigger, which is skipped because it does not affect the motion");
      if (!physics.contains("motion") && !physics.contains("collider")) continue;
      if (IsDegenerate(graph_.Placement(node).linear)) {
        context_.Warn(node, "has a scale of 0 at the start, and is left out");
        continue;
      }
      std::vector<int>& colliders = colliders_of[OwnerOf(node)];
      if (physics.contains("collider")) colliders.push_back(node);
    }
    for (const auto& [node, colliders] : colliders_of) TUMBLE_TRY(Add(node, colliders));
    return absl::OkStatus();
  }

 private:
  const Json& MotionOf(int node) const { return Member(context_.PhysicsOf(node), "motion"); }
  bool IsAnimated(int node) const { return graph_.MovesUntil(node, graph_.Parent(node)) > 0; }

  const Curve* KinematicCurve(int node) const {
    return context_.UseCurve(absl::StrCat("/nodes/", node, "/extensions/", kPhysicsExtension, "/motion/isKinematic"));
  }

  bool IsSimulated(int node) const {
    if (!context_.PhysicsOf(node).contains("motion")) return false;
    const Curve* curve = KinematicCurve(node);
    if (curve == nullptr) return !MotionOf(node).value("isKinematic", false) && !IsAnimated(node);
    const std::vector<v1::Period> periods = KinematicPeriods(*curve);
    return periods.empty() ? !IsAnimated(node) : periods[0].start() > 0 || periods[0].has_duration();
  }

  Keys KeysOf(int node) {
    return IsAnimated(node) ? context_.AnimationOf(node) : KinematicKeys(context_, node, MotionOf(node));
  }

  // While it is kinematic, a body follows its keys. One without animation has none to return to, so it is held still.
  void AddKinematicPeriods(int node, const Curve& curve, v1::Body& body) {
    for (const v1::Period& period : KinematicPeriods(curve)) {
      if (period.start() == 0) {
        body.set_release_time(period.duration());
        *body.mutable_keys() = KeysOf(node);
        body.clear_velocity();
        body.clear_angular_velocity();
      } else if (IsAnimated(node)) {
        *body.add_animated() = period;
        if (body.keys().empty()) *body.mutable_keys() = KeysOf(node);
      } else {
        v1::Joint& hold = *context_.scene.add_joints();
        hold.set_id(absl::StrCat(body.id(), " (kinematic at ", period.start(), " s)"));
        hold.set_type(v1::JOINT_TYPE_FIXED);
        hold.set_a(body.id());
        hold.set_start(period.start());
        if (period.has_duration()) hold.set_duration(period.duration());
      }
    }
  }

  // Returns the node whose body a collider belongs to: normally its nearest ancestor with a motion. A collider that is
  // animated relative to an animated or stationary passive body becomes a body of its own.
  int OwnerOf(int node) {
    const int owner = graph_.FindUpwards(node, [&](int above) { return context_.PhysicsOf(above).contains("motion"); });
    if (owner == kNoNode) return node;
    if (graph_.MovesUntil(node, owner) == 0) return owner;
    if (!IsSimulated(owner) && (IsAnimated(owner) || InitialVelocityOf(MotionOf(owner), kUnitMatrix).IsZero()))
      return node;
    context_.Warn(node, "is animated inside a rigid body; its collider stays where it is at the start");
    return owner;
  }

  void ApplyFilter(int node, const std::string& body_id, v1::Part& part) const {
    const int filter = context_.PhysicsOf(node)["collider"].value("collisionFilter", kNoFilter);
    const std::vector<std::string>& layers = layers_by_filter_.at(filter);
    if (layers.empty()) return Isolate(body_id, part);
    part.add_layers(LayerOf(filter));
    if (layers.size() < layers_by_filter_.size()) part.mutable_collides_with()->Add(layers.begin(), layers.end());
  }

  absl::Status Add(int node, const std::vector<int>& colliders) {
    v1::Body& body = context_.AddBody(node, IsSimulated(node) ? v1::KIND_ACTIVE : v1::KIND_PASSIVE);
    std::vector<v1::Part> parts;
    for (const int collider : colliders) {
      TUMBLE_TRY_ASSIGN(v1::Part part, ColliderShape(context_, collider, body.kind()));
      if (!part.has_shape()) {
        context_.Warn(collider, "has a collider with no triangles, which is left out");
        continue;
      }
      if (collider != node) {
        const Affine own = part.matrix().empty() ? Affine() : AffineAt(part.matrix());
        Assign(part.mutable_matrix(), MatrixOf(graph_.Placement(collider, 0, node) * own));
      }
      ApplyMaterial(context_, collider, part);
      ApplyFilter(collider, body.id(), part);
      parts.push_back(std::move(part));
    }
    const bool placeholder = parts.empty();
    SetBodyShape(context_, std::move(parts), body);
    if (IsSimulated(node)) {
      SetMotion(MotionOf(node), placeholder, body);
      if (const Curve* curve = KinematicCurve(node)) AddKinematicPeriods(node, *curve, body);
    } else {
      *body.mutable_keys() = KeysOf(node);
    }
    return absl::OkStatus();
  }

  ImportContext& context_;
  const GltfSceneGraph& graph_;
  std::map<int, std::vector<std::string>> layers_by_filter_;
};

}  // namespace

absl::Status AddPhysicsBodies(ImportContext& context) { return BodyImporter(context).Run(); }

}  // namespace tumble::client
