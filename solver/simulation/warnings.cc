#include "solver/simulation/warnings.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/simulation/clock.h"
#include "tumble/text.h"

namespace tumble {
namespace {

constexpr std::size_t kMostOfAKind = 10;
constexpr double kNotableOverlap = 1e-3;  // Sizes. Less is the rounding of an export.
constexpr double kThinnest = 25;          // Times gravity and the square of the substep.
constexpr double kCoarsestRate = 100;     // Substeps a second.

// Adds describe(item) for the first few items, then a count of the others.
template <class Items, class Describe>
void AddSome(const Items& items, const Describe& describe, const char* others, std::vector<std::string>& warnings) {
  for (std::size_t i = 0; i < std::min(items.size(), kMostOfAKind); ++i) warnings.push_back(describe(items[i]));
  if (items.size() > kMostOfAKind) warnings.push_back(std::to_string(items.size() - kMostOfAKind) + " more " + others);
}

std::string DescribeApproximation(const std::string& id, const Collider& collider) {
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
  const double limit = kThinnest * Length(world.settings.gravity) * Square(world.settings.step);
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

double Depth(const Contact& contact) { return std::ranges::max(contact.forgiven); }

std::vector<Contact> DeepestFirst(const World& world) {
  std::vector<Contact> overlaps;
  for (const int index : world.parting) {
    const Contact& contact = world.contacts[index];
    if (Depth(contact) > kNotableOverlap * contact.size) overlaps.push_back(contact);
  }
  std::ranges::stable_sort(overlaps, std::greater(), Depth);
  return overlaps;
}

}  // namespace

std::vector<std::string> FindWarnings(const Scene& scene, const World& world, const Doubts& doubts,
                                      std::span<const KeyedBody> keyed) {
  std::vector<std::string> warnings;
  const auto id = [&](int body) -> const std::string& { return scene.bodies[body].id; };
  if (scene.bodies.empty()) warnings.emplace_back("the scene has no bodies");
  if (const double rate = scene.settings.fps * scene.settings.substeps; rate < kCoarsestRate) {
    warnings.push_back("only " + FormatNumber(rate) +
                       " substeps a second: contacts will be soft; raise settings.substeps");
  } else {
    WarnOfThinBodies(scene, world, warnings);
  }

  const auto describe_overlap = [&](const Contact& contact) {
    const std::string depth = FormatNumber(Depth(contact)) + " m";
    if (contact.a == world.bodies.ground()) {
      return "body " + Quote(id(contact.b)) + " starts " + depth + " into the ground; it is lifted out gently";
    }
    const auto [first, second] = std::minmax(contact.a, contact.b);
    return "bodies " + Quote(id(first)) + " and " + Quote(id(second)) + " start overlapped by " + depth +
           "; they are moved apart gently";
  };
  AddSome(DeepestFirst(world), describe_overlap, "pairs start overlapped", warnings);

  AddSome(
      doubts.approximated,
      [&](int body) { return DescribeApproximation(id(body), world.bodies.traits[body].collider); },
      "bodies are sheared boxes or stretched spheres", warnings);

  const auto describe_low_inertia = [&](int body) {
    return "the inertia of body " + Quote(id(body)) + " is under 1% of its shape's, so it may sink or shake; " +
           "check that it is in kg·m² and includes the mass";
  };
  AddSome(doubts.low_inertia, describe_low_inertia, "bodies have a very low inertia", warnings);

  std::vector<int> deforming;
  for (const KeyedBody& body : keyed) {
    if (body.track.Deforms()) deforming.push_back(body.body);
  }
  const auto describe_deforming = [&](int body) {
    return "the keys of body " + Quote(id(body)) + " change its scale; it collides at the size of " +
           (FreeTime(scene.settings, scene.bodies[body]) > scene.settings.from_time ? "its release"
                                                                                    : "the first frame");
  };
  AddSome(deforming, describe_deforming, "bodies have keys that change their scale", warnings);

  const auto describe_early = [&](int index) {
    const Impulse& impulse = scene.impulses[index];
    const bool before_start = impulse.time && *impulse.time < scene.settings.from_time;
    return "impulses[" + std::to_string(index) + "] does nothing: it comes before " +
           (before_start ? "the first frame" : "the release_time of body " + Quote(impulse.body));
  };
  AddSome(doubts.early_impulses, describe_early, "impulses come too early to do anything", warnings);
  return warnings;
}

}  // namespace tumble
