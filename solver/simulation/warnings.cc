#include "solver/simulation/warnings.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <string_view>
#include <utility>

#include "solver/scene/clock.h"
#include "solver/simulation/convention_warnings.h"
#include "tumble/text.h"

namespace tumble {
namespace {

constexpr std::size_t kMaxOfAKind = 10;
constexpr double kNotableOverlap = 1e-3;  // Sizes. Less is the rounding of an export.
constexpr double kThinnest = 25;          // Times gravity and the square of the substep.
constexpr double kCoarsestRate = 100;     // Substeps a second.

// Adds describe(item) for the first few items, then a count of the others.
template <class Items, class Describe>
void AddSome(const Items& items, const Describe& describe, const char* others, std::vector<std::string>& warnings) {
  for (std::size_t i = 0; i < std::min(items.size(), kMaxOfAKind); ++i) warnings.push_back(describe(items[i]));
  if (items.size() > kMaxOfAKind) warnings.push_back(std::to_string(items.size() - kMaxOfAKind) + " more " + others);
}

std::string DescribeApproximation(const std::string& id, const Collider& collider, int child_index) {
  if (collider.compound != nullptr) {
    const ChildShape& child = collider.compound->children[child_index];
    return "body " + Quote(id) + " has a stretched sphere or capsule; it collides with a radius of " +
           FormatNumber(child.radius) + " m, and a whole length of " +
           FormatNumber(2 * (Length(child.linear[2]) + child.radius)) + " m";
  }
  if (collider.type == ColliderType::kSphere) {
    return "body " + Quote(id) + " is a stretched sphere; it collides as a sphere of radius " +
           FormatNumber(collider.half.x) + " m";
  }
  return "body " + Quote(id) + " is sheared; it collides as an unsheared box of " + FormatNumber(2 * collider.half.x) +
         " x " + FormatNumber(2 * collider.half.y) + " x " + FormatNumber(2 * collider.half.z) + " m";
}

// Contacts give by a length in proportion to gravity times the square of the substep.
void WarnOfThinBodies(const Scene& scene, const World& world, std::vector<std::string>& warnings) {
  const Bodies& bodies = world.bodies;
  const double limit = kThinnest * Length(world.context.settings.gravity) * Square(world.context.settings.step);
  const auto thickness = [&](int body) { return Thickness(bodies.traits[body].collider); };
  std::vector<int> thin;
  for (int body = 0; body < bodies.size(); ++body) {
    if (bodies.IsActive(body) && bodies.traits[body].flat == 0 && thickness(body) < limit) thin.push_back(body);
  }
  if (thin.size() < 2) return;
  const int thinnest = std::ranges::min(thin, {}, thickness);
  const double substeps = std::ceil(2 * scene.settings.substeps * std::sqrt(limit / thickness(thinnest)));
  warnings.push_back(std::to_string(thin.size()) + " bodies are too thin to stack well, such as " +
                     Quote(scene.bodies[thinnest].id) + " at " + FormatNumber(thickness(thinnest)) +
                     " m; thicken them, or raise settings.substeps to " + FormatNumber(substeps));
}

double Depth(const Contact& contact) { return std::ranges::max(contact.penetration_offsets); }

// A body below the ground has a warning of its own.
std::vector<Contact> DeepestFirst(const Scene& scene, const World& world) {
  std::vector<Contact> overlaps;
  for (const int index : world.contacts.depenetrating) {
    const Contact& contact = world.contacts[index];
    if (contact.a == world.bodies.ground() && StartsBelowGround(scene, world.bodies, contact.b)) continue;
    if (Depth(contact) > kNotableOverlap * contact.size) overlaps.push_back(contact);
  }
  std::ranges::stable_sort(overlaps, std::greater(), Depth);
  std::set<std::pair<int, int>> named;
  std::erase_if(overlaps, [&](const Contact& contact) { return !named.emplace(contact.a, contact.b).second; });
  return overlaps;
}

void WarnOfKeys(const Scene& scene, std::span<const KeyedBody> keyed, std::vector<std::string>& warnings) {
  const Settings& settings = scene.settings;
  std::vector<const Body*> deforming;
  std::vector<const Body*> never_released;
  std::vector<const Body*> just_late;
  for (const KeyedBody& keyed_body : keyed) {
    const Body& body = scene.bodies[keyed_body.body];
    if (keyed_body.track.Deforms()) deforming.push_back(&body);
    if (!body.release_time) continue;
    const auto moves_before = [&](double time) {
      const KeyTrack::Rate rate = keyed_body.track.RateBefore(time);
      return LengthSquared(rate.linear) + LengthSquared(rate.angular) > 0;
    };
    const double last_key = body.keys.empty() ? 0 : body.keys.back().time;
    const double frames_late = (*body.release_time - last_key) * settings.fps;
    if (*body.release_time > settings.to_time) never_released.push_back(&body);
    if (frames_late > 0 && frames_late < 0.5 && moves_before(last_key) && !moves_before(*body.release_time)) {
      just_late.push_back(&body);
    }
  }
  const auto describe_deforming = [&](const Body* body) {
    return "the keys of body " + Quote(body->id) + " change its scale; it collides at the size of " +
           (FreeTime(settings, *body) > settings.from_time ? "its release" : "the first frame");
  };
  const auto describe_never_released = [&](const Body* body) {
    return "the release_time of body " + Quote(body->id) + " is " + AfterTheEnd(settings);
  };
  const auto describe_just_late = [&](const Body* body) {
    return "body " + Quote(body->id) + " is released just after its last key, so it drops from rest; to throw it, " +
           "release it at " + FormatNumber(body->keys.back().time) + " s";
  };
  AddSome(deforming, describe_deforming, "bodies have keys that change their scale", warnings);
  AddSome(never_released, describe_never_released, "bodies are never released", warnings);
  AddSome(just_late, describe_just_late, "bodies are released just after their last key", warnings);
}

void WarnOfMasses(const Scene& scene, const SetupIssues& issues, std::vector<std::string>& warnings) {
  const auto describe_low_inertia = [&](int body) {
    if (!scene.bodies[body].inertia) {
      return "the mass of body " + Quote(scene.bodies[body].id) +
             " is nearly all at one point or on one line; it is given the least inertia that contacts can hold";
    }
    return "the inertia of body " + Quote(scene.bodies[body].id) +
           " is under 1% of its shape's, so it may sink or shake; check that it is in kg·m² and includes the mass";
  };
  const auto describe_far_centre = [&](int body) {
    return "the center_of_mass of body " + Quote(scene.bodies[body].id) +
           " is far outside its shape; it is in the placement's own space, not the world's";
  };
  AddSome(issues.low_inertia, describe_low_inertia, "bodies have a very low inertia", warnings);
  AddSome(issues.far_centre, describe_far_centre, "bodies have a center_of_mass far outside their shape", warnings);
}

// A body with no say in layers is on all of them, so then any name may be meant.
void WarnOfEmptyLayers(const Scene& scene, std::span<const Surface> parts, std::vector<std::string>& warnings) {
  std::set<std::string_view> named;
  for (const Body& body : scene.bodies) {
    if (body.layers.empty() && body.collides_with.empty()) return;
    named.insert(body.collides_with.begin(), body.collides_with.end());
  }
  for (const Body& body : scene.bodies) {
    for (const std::string& layer : body.layers) named.erase(layer);
  }
  for (const Surface& part : parts) {
    for (const std::string& layer : part.layers) named.erase(layer);
  }
  const auto describe = [](std::string_view layer) {
    return "collides_with names the layer " + Quote(layer) + ", which is in no body's layers";
  };
  AddSome(std::vector(named.begin(), named.end()), describe, "layers have no bodies", warnings);
}

}  // namespace

std::vector<std::string> FindWarnings(const Scene& scene, const World& world, const SetupIssues& issues,
                                      std::span<const KeyedBody> keyed) {
  std::vector<std::string> warnings;
  const auto id = [&](int body) -> const std::string& { return scene.bodies[body].id; };
  if (scene.bodies.empty() && scene.rigs.empty()) warnings.emplace_back("the scene has no bodies");
  WarnOfConventions(scene, world.bodies, warnings);
  if (const double rate = scene.settings.fps * scene.settings.substeps; rate < kCoarsestRate) {
    warnings.push_back("only " + FormatNumber(rate) +
                       " substeps a second: contacts will be soft; raise settings.substeps");
  } else {
    WarnOfThinBodies(scene, world, warnings);
  }

  const auto describe_overlap = [&](const Contact& contact) {
    const std::string depth = FormatNumber(Depth(contact)) + " m";
    const auto joined = [&](int body) { return world.bodies.IsActive(body) && !world.joints.of_body[body].empty(); };
    const char* unless = contact.frozen != 0                      ? ", once woken"
                         : joined(contact.a) || joined(contact.b) ? ", if joints allow"
                                                                  : "";
    if (contact.a == world.bodies.ground()) {
      return "body " + Quote(id(contact.b)) + " starts " + depth + " into the ground; it is lifted out gently" + unless;
    }
    const auto [first, second] = std::minmax(contact.a, contact.b);
    return "bodies " + Quote(id(first)) + " and " + Quote(id(second)) + " start overlapped by " + depth +
           "; they are moved apart gently" + unless;
  };
  AddSome(DeepestFirst(scene, world), describe_overlap, "pairs start overlapped", warnings);

  const auto describe_approximation = [&](const SetupIssues::Approximation& found) {
    return DescribeApproximation(id(found.body), world.bodies.traits[found.body].collider, found.child);
  };
  AddSome(issues.approximated, describe_approximation, "bodies are sheared boxes, or stretched spheres or capsules",
          warnings);

  WarnOfKeys(scene, keyed, warnings);
  WarnOfMasses(scene, issues, warnings);
  WarnOfEmptyLayers(scene, world.shapes.surfaces, warnings);
  AddSome(issues.idle, std::identity(), "forces, impulses and fields do nothing", warnings);
  AddSome(issues.joints, std::identity(), "warnings are about joints", warnings);
  return warnings;
}

}  // namespace tumble
