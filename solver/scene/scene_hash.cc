// The fixed layout in which a scene's first-release fields are encoded. Never change it, and add nothing to it:
// stored bakes are found by digests of these bytes. A new field needs no code here; see added_fields.h.

#include <variant>

#include "solver/scene/added_fields.h"
#include "solver/scene/archive.h"
#include "solver/scene/derived.h"

namespace tumble {
namespace {

class FixedLayout {
 public:
  explicit FixedLayout(const ByteSink& sink) : sink_(sink) {}

  void WriteMotion(const Scene& scene) {
    has_glue_ = !scene.glue.empty();
    Put(scene.settings, std::uint64_t{scene.bodies.size()});
    for (const Body& body : scene.bodies) {
      Put(body);
      Flush();
    }
    Put(scene.forces, scene.impulses, scene.fields, scene.joints, scene.rigs, std::uint64_t{scene.shapes.size()});
    for (const auto& [name, shape] : scene.shapes) Put(name, shape);
    if (const std::string added = AddedFields<LastFixedField>::Encode(scene); !added.empty()) Put(added);
    Flush();
  }

 private:
  void Flush() {
    sink_(write_.bytes());
    write_.bytes().clear();
  }

  void Put(const auto&... values) { (Write(values), ...); }

  // Most structs are their fixed fields in order of number.
  template <class T>
  void Write(const T& value) {
    if constexpr (Described<T>) {
      constexpr int kLast = LastFixedField(Fields<T>::kName);
      const auto visit = [this](const FieldSpec& spec, const auto& member) {
        if (spec.number <= kLast) Write(member);
      };
      Fields<T>::ForEach(visit, value);
    } else {
      write_(value);
    }
  }

  template <class T>
  void Write(const std::optional<T>& value) {
    write_(value.has_value());
    if (value) Write(*value);
  }

  template <Described T>
  void Write(const std::vector<T>& items) {
    write_(std::uint64_t{items.size()});
    for (const T& item : items) Write(item);
  }

  void Write(const Shape& shape) {
    write_(std::uint64_t{shape.index()});
    std::visit([this](const auto& choice) { Write(choice); }, shape);
  }

  // The rest have an order of their own. EncodeScene() writes the settings that do not change the motion.
  void Write(const Settings& settings) {
    const Vec3 gravity = GravityOf(settings);
    Put(settings.fps, settings.from_time, settings.substeps, settings.up_axis);
    Put(gravity.x + 0.0, gravity.y + 0.0, gravity.z + 0.0);  // Adding 0 turns -0 into 0.
    Put(settings.ground, settings.freeze, settings.settle);
    Put(settings.linear_damping, settings.angular_damping, settings.max_speed, settings.max_spin);
  }

  void Write(const Body& body) {
    // These shapes weigh 1 kg by default, unless they or their glue have a material. The others may have masses of
    // their own, or no volume.
    const bool plain = std::holds_alternative<Box>(body.shape) || std::holds_alternative<Sphere>(body.shape) ||
                       std::holds_alternative<Bounds>(body.shape);
    const std::optional<double> mass =
        plain && !body.density && !body.material && !has_glue_ ? body.mass.value_or(1) : body.mass;
    Put(body.id, body.kind, body.matrix, body.keys, body.release_time, body.shape);
    Put(mass, body.density, body.center_of_mass, body.inertia);
    Put(body.friction, body.bounce, body.rolling_friction, body.friction_combine, body.bounce_combine);
    Put(body.layers, body.collides_with, body.velocity, body.angular_velocity, body.gravity_scale, body.charge);
    Put(body.linear_damping, body.angular_damping, body.max_speed, body.max_spin, body.lock);
    Put(body.freeze, body.start_frozen);
  }

  // A threshold that is left out has the bytes of its default. If that leaves no sign that one was given, a mark does.
  void WriteThresholds(const std::optional<double>& speed, const std::optional<double>& spin) {
    constexpr double kGiven = -1;  // No threshold is negative.
    const std::array both = {speed.value_or(kDefaultRestSpeed), spin.value_or(kDefaultRestSpin)};
    if ((speed || spin) && both == std::array{kDefaultRestSpeed, kDefaultRestSpin}) Put(kGiven);
    Put(both[0], both[1]);
  }

  void Write(const Freeze& freeze) {
    Put(freeze.enabled);
    WriteThresholds(freeze.speed, freeze.spin);
    Put(freeze.frames);
  }

  void Write(const Settle& settle) {
    WriteThresholds(settle.speed, settle.spin);
    Put(settle.hold);
  }

  void Write(const Field& field) {
    Put(field.electric, field.magnetic, field.wind, field.start, field.duration, field.radial);
  }

  void Write(const Radial& radial) { Put(radial.center, radial.strength.value_or(0), radial.radius, radial.falloff); }

  void Write(const Spring& spring) {
    constexpr double kLongForm = -1;  // No stiffness is negative.
    if (spring.speed != 0 || spring.slack != 0 || spring.max_force || spring.per_mass) {
      Put(kLongForm, spring.speed, spring.slack, spring.max_force, spring.per_mass);
    }
    Put(spring.stiffness, spring.damping, spring.rest);
  }

  void Write(const JointAxis& axis) {
    Put(axis.limits, axis.spring.has_value(), axis.motor.has_value());
    if (axis.spring) Put(*axis.spring);
    if (axis.motor) Put(*axis.motor);
  }

  void Write(const Joint& joint) {
    Put(joint.id, joint.type, joint.a, joint.b, joint.anchor, joint.axis, joint.anchor_a, joint.frame_a, joint.frame_b);
    Put(joint.twist_limits, joint.break_force, joint.break_torque, joint.collide);
    Put(JointAxis{joint.limits, joint.spring, joint.motor});
    for (const std::optional<JointAxis>& axis : joint.axes) Put(axis);
  }

  void Write(const Rig& rig) {
    Put(rig.id, rig.internal_strength, rig.gravity_scale, rig.spring, rig.damper, rig.spring_range, rig.damper_range);
    Put(rig.bones);
  }

  const ByteSink& sink_;
  Writer write_;
  bool has_glue_ = false;
};

}  // namespace

void EncodeScene(const Scene& scene, const ByteSink& sink) {
  const Settings& settings = scene.settings;
  Writer write;
  write(settings.to_time, settings.first_frame);
  sink(write.bytes());
  FixedLayout(sink).WriteMotion(scene);

  const Record& record = settings.record;
  if (!settings.until_settled && !record.velocities && !record.impacts) return;
  write.bytes().clear();
  write(settings.until_settled, record.velocities, record.impacts, record.impacts ? record.min_impact_speed : 0);
  sink(write.bytes());
}

}  // namespace tumble
