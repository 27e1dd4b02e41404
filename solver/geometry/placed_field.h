// What fields and keyed gravity do at one moment. Bodies and bones both use this.
#pragma once

#include <span>

#include "solver/geometry/placement.h"
#include "solver/geometry/silhouette.h"
#include "tumble/scene.h"

namespace tumble {

// What a field needs to know of the thing that it acts on.
struct FieldProbe {
  Vec3 position;
  Vec3 velocity;
  double charge = 0;                       // C/kg.
  double inverse_mass = 0;                 // 1/kg, or 0 for a bone.
  const Silhouette* silhouette = nullptr;  // Without one, a field that acts by area does nothing.
  Quat orientation = kNoRotation;
  std::span<const Vec3> hidden_faces;  // As for Silhouette::AreaAlong().
};

// dv/dt = acceleration + v × gyration - drag v, and dω/dt = -angular_drag ω.
struct FieldEffect {
  Vec3 acceleration{};
  Vec3 gyration{};
  double drag = 0;
  double angular_drag = 0;
};

inline bool ActsByArea(const Field& field) {
  return (field.wind && field.wind->air_density) || (field.radial && field.radial->pressure);
}

// A field where its keys and its carrier have it at one time. The field must outlive it, and a vortex must have an
// axis.
class PlacedField {
 public:
  // `carrier` is the origin and the axes of the carrier's placement, or of the world.
  PlacedField(const Field& field, double time, const ColliderPose& carrier);

  FieldEffect At(const FieldProbe& probe) const;

  // Whether the same field has the same effect in both.
  bool IsSameAs(const PlacedField& other) const;

 private:
  FieldEffect FullEffectAt(const FieldProbe& probe) const;

  const Field* field_;
  Vec3 origin_;
  Mat3 axes_;
  double factor_ = 1;
  double phase_ = 0;  // Of a turbulence: how many sets of eddies have come and gone.
};

// The gravity at a time. There must be keys.
Vec3 GravityAt(std::span<const GravityKey> keys, double time);

}  // namespace tumble
