// Validates a scene's fractures, glue and weakening.
#include <algorithm>
#include <variant>

#include "solver/scene/presets.h"
#include "solver/scene/validate.h"

namespace tumble {
namespace {

constexpr std::size_t kMaxFracturedIdBytes = 1000;  // Leaves room for a piece's number.

void CheckFracture(const Scene& scene, const Body& body, const Fracture& fracture, Checker& check) {
  if (body.kind == Kind::kPassive)
    check.Fail("", "a passive body cannot break; make it active, and glue it to an anchor");
  if (body.center_of_mass || body.inertia)
    check.Fail("", "the pieces share the mass by volume, so the body cannot have a center_of_mass or an inertia");
  if (body.id.size() > kMaxFracturedIdBytes)
    check.Fail("", "needs an id of at most " + std::to_string(kMaxFracturedIdBytes) + " bytes; shorten the body's");
  const auto has_points = [&](const auto& self, const Shape& shape) -> bool {
    if (const auto* ref = std::get_if<Ref>(&shape)) return self(self, scene.shapes.at(ref->name));
    const auto* compound = std::get_if<Compound>(&shape);
    if (compound == nullptr) return std::holds_alternative<PointMasses>(shape);
    return std::ranges::any_of(compound->parts, [&](const Part& part) {
      return self(self, part.shape) || part.mass == 0 || part.density == 0;
    });
  };
  if (has_points(has_points, body.shape))
    check.Fail("", "cannot cut point_masses, or a part with no mass; use a hull, with a mass above 0");

  const std::optional<Preset> material = OwnMaterialOf(body);
  const Pattern pattern = fracture.pattern.value_or(material ? ValuesOf(*material).pattern : Pattern::kConcrete);
  if (fracture.focus && pattern == Pattern::kBricks) check.Fail("focus", "has no effect on bricks; remove it");
  if (fracture.focus_radius && !fracture.focus && pattern != Pattern::kGlass)
    check.FailMissing("focus", "give the point that focus_radius is measured from");
  if (fracture.grain && pattern != Pattern::kWood) check.Fail("grain", "is only for the wood pattern; remove it");
  if (fracture.grain && Length(ToVec3(*fracture.grain)) < kShortestLength) check.Fail("grain", "has zero length");
  const bool describes_glue =
      fracture.shear_strength || fracture.compression_strength || fracture.toughness || fracture.bend > 0;
  if (describes_glue && !fracture.strength && !material)
    check.FailMissing("strength", "give it in Pa, or give a material; without either, the pieces are not glued");
}

// No other body or bone may have an id that looks like a piece's.
void CheckPieceIds(const Scene& scene, const IndexById& bodies, Checker& check) {
  const auto check_id = [&](std::string_view id) {
    for (std::size_t slash = id.find('/'); slash != std::string_view::npos && slash + 1 < id.size();
         slash = id.find('/', slash + 1)) {
      const auto whole = bodies.find(id.substr(0, slash));
      if (id[slash + 1] < '0' || id[slash + 1] > '9' || whole == bodies.end() || !scene.bodies[whole->second].fracture)
        continue;
      check.Fail("id", "is like the ids of the pieces of " + Quote(whole->first) + "; rename one of the two");
    }
  };
  check.InEach("bodies", scene.bodies, [&](const Body& body) {
    check.About(body.id);
    check_id(body.id);
  });
  check.InEach("rigs", scene.rigs, [&](const Rig& rig) {
    check.InEach("bones", rig.bones, [&](const Bone& bone) { check_id(OutputId(rig, bone)); });
  });
}

void CheckGlue(const Settings& settings, const Glue& glue, Checker& check) {
  if (glue.bodies.empty()) check.FailMissing("bodies", "give the ids or patterns of the bodies to bond");
  if (!glue.strength && !glue.material) check.FailMissing("strength", "give it in Pa, or give a material");
  if (glue.ground && !settings.ground.enabled) check.Fail("ground", "there is no ground; enable it, or remove this");
}

void CheckWeaken(const Weaken& weaken, Checker& check) {
  if (weaken.center && !weaken.radius) check.FailMissing("radius", "give the size of the region, in m");
  if (!weaken.center && (weaken.radius || weaken.end || weaken.speed || weaken.bodies.empty()))
    check.FailMissing("center", "give the middle of the region, or else only bodies");
}

}  // namespace

void CheckPatterns(const Scene& scene, Checker& check) {
  if (scene.glue.empty() && scene.weaken.empty()) return;
  const BodyMatcher matcher(scene.bodies);
  const auto check_entry = [&](const auto& entry) {
    check.InEach("bodies", entry.bodies, [&](const std::string& pattern) {
      if (matcher.Match({&pattern, 1}).empty()) check.Fail("", "no body has an id that matches " + Quote(pattern));
    });
  };
  check.InEach("glue", scene.glue, check_entry);
  check.InEach("weaken", scene.weaken, check_entry);
}

void CheckDestruction(const Scene& scene, const IndexById& bodies, Checker& check) {
  bool any_fracture = false;
  check.InEach("bodies", scene.bodies, [&](const Body& body) {
    if (!body.fracture) return;
    any_fracture = true;
    check.About(body.id);
    check.In("fracture", [&] { CheckFracture(scene, body, *body.fracture, check); });
  });
  if (any_fracture) CheckPieceIds(scene, bodies, check);
  check.InEach("glue", scene.glue, [&](const Glue& glue) { CheckGlue(scene.settings, glue, check); });
  check.InEach("weaken", scene.weaken, [&](const Weaken& weaken) { CheckWeaken(weaken, check); });
  if (!any_fracture && check.ok()) CheckPatterns(scene, check);  // Otherwise they may name pieces.
}

}  // namespace tumble
