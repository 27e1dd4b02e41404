// The motions and colliders of KHR_physics_rigid_bodies.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "client/io/gltf/import/draft.h"
#include "client/io/gltf/import/shapes.h"
#include "client/io/gltf/import/surfaces.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

constexpr double kEndlessMass = 1e12;    // Kilograms.
constexpr double kEndlessInertia = 1e8;  // Times the largest moment that is not.
constexpr double kGhostGyration = 0.1;   // m²: inertia over mass, as of a ball 1 m across.

Vec3 VectorIn(const Json& object, const char* key) { return Vec3At(object.value(key, Vector{})); }

// In world space.
struct Launch {
  Vec3 linear;
  Vec3 angular;

  bool IsStill() const { return LengthSquared(linear) + LengthSquared(angular) == 0; }
};

Launch LaunchOf(const Json& motion, const Mat3& linear) {
  const Mat3 axes = {{Normalized(linear[0]), Normalized(linear[1]), Normalized(linear[2])}};
  return {axes * VectorIn(motion, "linearVelocity"),
          axes * VectorIn(motion, "angularVelocity") * SignOf(Determinant(linear))};
}

Keys SteadyKeys(Draft& draft, int node, const Json& motion) {
  const Affine start = draft.stage.Placement(node);
  const Launch launch = LaunchOf(motion, start.linear);
  const Vec3 pivot = start * VectorIn(motion, "centerOfMass");
  const auto path = [&](double time) {
    const double angle = std::remainder(Length(launch.angular) * time, 2 * std::numbers::pi);
    const Mat3 turn = ToMatrix(FromRotationVector(NormalizedOr(launch.angular, {}) * angle));
    return Affine{turn * start.linear, pivot + launch.linear * time + turn * (start.origin - pivot)};
  };
  return launch.IsStill() ? draft.AnimationOf(node) : draft.Sample(node, path, kLongestLength);
}

// A mass or a moment of 0 is an endless one. A lock gives that exactly, unless the body starts in motion.
void SetMass(const Json& motion, const Launch& launch, v1::Body& body) {
  if (!motion.contains("mass")) return;
  if (motion["mass"] == 0 && LengthSquared(launch.linear) == 0) {
    return body.mutable_lock()->mutable_position()->Resize(3, true);
  }
  body.clear_density();
  body.set_mass(motion["mass"] == 0 ? kEndlessMass : motion["mass"].get<double>());
  if (motion["mass"] == 0) body.set_gravity_scale(0);
}

void SetInertia(const Json& motion, const Launch& launch, bool ghost, v1::Body& body) {
  if (!motion.contains("inertiaDiagonal")) {
    if (ghost) body.mutable_inertia()->Resize(3, kGhostGyration * (body.has_mass() ? body.mass() : 1));
    return;
  }
  Vec3 moments = VectorIn(motion, "inertiaDiagonal");
  if (Largest(moments) == 0 && LengthSquared(launch.angular) == 0) {
    return body.mutable_lock()->mutable_rotation()->Resize(3, true);
  }
  const double endless = kEndlessInertia * (Largest(moments) > 0 ? Largest(moments) : std::max(body.mass(), 1e4));
  for (int i = 0; i < 3; ++i) moments[i] = moments[i] > 0 ? moments[i] : endless;
  const Symmetric3 t = RotateDiagonal(ToMatrix(QuatAt(motion.value("inertiaOrientation", Quaternion{}))), moments);
  Assign(body.mutable_inertia(), std::array{t.xx, t.xy, t.xz, t.xy, t.yy, t.yz, t.xz, t.yz, t.zz});
}

void SetMotion(const Json& motion, bool ghost, v1::Body& body) {
  const Launch launch = LaunchOf(motion, AffineAt(body.matrix()).linear);
  if (motion.contains("linearVelocity")) Assign(body.mutable_velocity(), ListOf(launch.linear));
  if (motion.contains("angularVelocity")) Assign(body.mutable_angular_velocity(), ListOf(launch.angular));
  if (motion.contains("centerOfMass")) Assign(body.mutable_center_of_mass(), ListOf(VectorIn(motion, "centerOfMass")));
  if (motion.contains("gravityFactor")) body.set_gravity_scale(motion["gravityFactor"]);
  SetMass(motion, launch, body);
  SetInertia(motion, launch, ghost, body);
}

class BodyMaker {
 public:
  explicit BodyMaker(Draft& draft) : draft_(draft), stage_(draft.stage), surfaces_(draft) {}

  absl::Status Run() {
    std::map<int, std::vector<int>> colliders_of;
    for (const int node : stage_.shown()) {
      const Json& physics = draft_.PhysicsOf(node);
      if (physics.contains("trigger")) draft_.Warn(node, "has a trigger, which is skipped: it pushes nothing");
      if (!physics.contains("motion") && !physics.contains("collider")) continue;
      if (IsFlat(stage_.Placement(node).linear)) {
        draft_.Warn(node, "has a scale of 0 at the start, and is left out");
        continue;
      }
      std::vector<int>& colliders = colliders_of[OwnerOf(node)];
      if (physics.contains("collider")) colliders.push_back(node);
    }
    for (const auto& [node, colliders] : colliders_of) TUMBLE_TRY(Add(node, colliders));
    return absl::OkStatus();
  }

 private:
  const Json& MotionOf(int node) const { return Member(draft_.PhysicsOf(node), "motion"); }
  bool IsAnimated(int node) const { return stage_.MovesUntil(node, stage_.Parent(node)) > 0; }

  bool IsSimulated(int node) const {
    return draft_.PhysicsOf(node).contains("motion") && !MotionOf(node).value("isKinematic", false) &&
           !IsAnimated(node);
  }

  // A collider that is animated within a body that follows its animation can be a body of its own.
  int OwnerOf(int node) {
    const int owner = stage_.FindUpwards(node, [&](int above) { return draft_.PhysicsOf(above).contains("motion"); });
    if (owner == kNoNode) return node;
    if (stage_.MovesUntil(node, owner) == 0) return owner;
    if (IsAnimated(owner) || (!IsSimulated(owner) && LaunchOf(MotionOf(owner), kUnitMatrix).IsStill())) return node;
    draft_.Warn(node, "is animated inside a rigid body; it collides as it is at the start");
    return owner;
  }

  absl::Status Add(int node, const std::vector<int>& colliders) {
    v1::Body& body = draft_.AddBody(node, IsSimulated(node) ? v1::KIND_ACTIVE : v1::KIND_PASSIVE);
    std::vector<v1::Part> parts;
    for (const int collider : colliders) {
      TUMBLE_TRY_ASSIGN(v1::Part part, ColliderShape(draft_, collider));
      if (!part.has_shape()) {
        draft_.Warn(collider, "has a collider with no triangles, which is left out");
        continue;
      }
      if (collider != node) {
        const Affine own = part.matrix().empty() ? Affine() : AffineAt(part.matrix());
        Assign(part.mutable_matrix(), MatrixOf(stage_.Placement(collider, 0, node) * own));
      }
      surfaces_.Apply(collider, body.id(), part);
      parts.push_back(std::move(part));
    }
    const bool ghost = parts.empty();
    Assemble(draft_, std::move(parts), body);
    if (IsSimulated(node)) {
      SetMotion(MotionOf(node), ghost, body);
    } else {
      *body.mutable_keys() = IsAnimated(node) ? draft_.AnimationOf(node) : SteadyKeys(draft_, node, MotionOf(node));
    }
    return absl::OkStatus();
  }

  Draft& draft_;
  const GltfStage& stage_;
  Surfaces surfaces_;
};

}  // namespace

absl::Status AddPhysicsBodies(Draft& draft) { return BodyMaker(draft).Run(); }

}  // namespace tumble::client
