// The parts of Validate() that check how fields fit together. They run after CheckRanges(), so every number is in
// range.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

#include "solver/geometry/shape_library.h"
#include "solver/scene/checker.h"
#include "tumble/scene.h"

namespace tumble {

inline constexpr std::size_t kLongestId = 1024;  // Bytes.
inline constexpr double kLightest = 1e-30;
inline constexpr double kHeaviest = 1e30;
inline constexpr const char* kNothingToFill = "cannot fill point_masses, which have no volume; remove it";

using Indices = std::unordered_map<std::string_view, std::size_t>;  // By id.

// Checks the id of the next item of the list `list`, each of which is a `noun`, and adds it to `indices`.
void CheckId(const std::string& id, const char* list, const char* noun, Indices& indices, Checker& check);

// All but its id and its shape, which must be valid.
void CheckBody(const Settings& settings, const Body& body, ShapeLibrary& library, Checker& check);

void CheckMatrix(const Matrix& matrix, Checker& check);
void CheckKeys(const std::vector<Key>& keys, Checker& check);
void CheckJoints(const Scene& scene, const Indices& bodies, Checker& check);
void CheckRigs(const Scene& scene, const Indices& bodies, Checker& check);

// The forces, impulses and fields.
void CheckTimeline(const Scene& scene, const Indices& bodies, Checker& check);

template <class BodyOrPart>
void CheckLayers(const BodyOrPart& owner, Checker& check) {
  const auto check_name = [&](const std::string& name) {
    if (name.empty()) check.FailMissing("", "give the layer a name");
  };
  check.InEach("layers", owner.layers, check_name);
  check.InEach("collides_with", owner.collides_with, check_name);
}

}  // namespace tumble
