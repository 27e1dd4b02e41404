// The parts of Validate() that validate.cc and validate_bodies.cc share. Both check how fields fit together. They run
// after CheckRanges(), so they may assume that every number is finite and in its range.
#pragma once

#include <string>

#include "solver/scene/checker.h"
#include "solver/scene/derived.h"

namespace tumble {

// Checks that `id` is valid and not yet in `indices`, and adds it. It names a `noun` in the scene's list `list`.
void CheckId(const std::string& id, const char* list, const char* noun, IndexById& indices, Checker& check);

void CheckRotation(const char* field, const Quaternion& rotation, Checker& check);

// Checks that the times of a list of keys rise.
template <class AnyKey>
void CheckKeyTimes(const char* list, const std::vector<AnyKey>& keys, Checker& check) {
  check.InEach(list, keys, [&](const AnyKey& key) {
    if (&key == keys.data() || key.time > (&key - 1)->time) return;
    check.Require(false, "time", "after the key before it (" + FormatNumber((&key - 1)->time) + ")", key.time);
  });
}

void CheckSettings(const Settings& settings, Checker& check);

// Checks the forces, impulses, fields, targets and replays. Any id that is like a piece's passes, until that is cut.
void CheckScript(const Scene& scene, const IndexById& bodies, Checker& check);

// Checks the `matrix` and `keys` of a body or a bone.
void CheckPlacement(const Matrix& matrix, const std::vector<Key>& keys, Checker& check);

// Checks the named shapes and the bodies, and returns the index of each body.
IndexById CheckBodies(const Scene& scene, Checker& check);

// Checks the fractures, the glue and the weakening. In a scene with a fracture, it leaves out CheckPatterns().
void CheckDestruction(const Scene& scene, const IndexById& bodies, Checker& check);

// Checks that each id or pattern of the glue and the weakening matches a body.
void CheckPatterns(const Scene& scene, Checker& check);

}  // namespace tumble
