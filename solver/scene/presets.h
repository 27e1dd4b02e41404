// What each material stands for. Header only, because proto/convert uses it too.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "solver/scene/body_matcher.h"

namespace tumble {

struct Strengths {
  double tension;  // These three are in pascals.
  double shear;
  double compression;
  double toughness;  // J/m².

  bool operator==(const Strengths&) const = default;
};

struct PresetValues {
  double density;  // kg/m³.
  double friction;
  Strengths strengths;
  Pattern pattern;
};

// The densities and strengths are typical handbook values. Wood's lie between those along and across its grain. Each
// toughness is above a clean crack's, because it also stands for the dust and the chips that are not simulated.
inline const PresetValues& ValuesOf(Preset preset) {
  static constexpr std::array<PresetValues, 4> kValues = {{{2400, 0.7, {3e6, 6e6, 30e6, 600}, Pattern::kConcrete},
                                                           {1900, 0.7, {0.4e6, 0.6e6, 8e6, 100}, Pattern::kBricks},
                                                           {2500, 0.4, {40e6, 80e6, 800e6, 15}, Pattern::kGlass},
                                                           {500, 0.5, {20e6, 8e6, 35e6, 3000}, Pattern::kWood}}};
  return kValues[static_cast<int>(preset)];
}

// What is left out keeps its proportion to the tensile strength. `glue` must have a strength or a material.
inline Strengths StrengthsOf(const Glue& glue) {
  const Strengths usual = glue.material ? ValuesOf(*glue.material).strengths : Strengths{1, 2, 10, 2e-4};
  const double scale = glue.strength.value_or(usual.tension) / usual.tension;
  return {usual.tension * scale, glue.shear_strength.value_or(usual.shear * scale),
          glue.compression_strength.value_or(usual.compression * scale),
          glue.toughness.value_or(usual.toughness * scale)};
}

inline std::optional<Preset> OwnMaterialOf(const Body& body) {
  return body.fracture && body.fracture->material ? body.fracture->material : body.material;
}

// For each body, its own material, or if it is active and has none, that of the last glue that lists it and has one.
inline std::vector<std::optional<Preset>> MaterialsOf(const Scene& scene) {
  std::vector<std::optional<Preset>> materials(scene.bodies.size());
  std::ranges::transform(scene.bodies, materials.begin(), OwnMaterialOf);
  if (scene.glue.empty()) return materials;
  const BodyMatcher matcher(scene.bodies);
  for (const Glue& glue : scene.glue) {
    for (const int body : glue.material ? matcher.Match(glue.bodies) : std::vector<int>()) {
      if (scene.bodies[body].kind == Kind::kActive && !OwnMaterialOf(scene.bodies[body]))
        materials[body] = glue.material;
    }
  }
  return materials;
}

}  // namespace tumble
