// Fracture and glue; see docs/guides/destruction.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tumble/types.h"

namespace tumble {

enum class Pattern : std::uint8_t { kConcrete, kGlass, kWood, kBricks };

// A material, which stands for a density, strengths and a pattern of cracks. In a scene file it also gives a friction.
// A Body always has a friction of its own.
enum class Preset : std::uint8_t { kConcrete, kBrick, kGlass, kWood };

// Cuts a body into pieces, which take its place as "id/0", "id/1" and so on. The strengths are as in Glue. With a
// strength or a material, the pieces are glued.
struct Fracture {
  int pieces = 0;  // About how many to make.
  int seed = 0;
  std::optional<Pattern> pattern;      // Absent: the material's, or else kConcrete.
  std::optional<Vector> focus;         // Where the pieces are finest, in world space at the first frame.
  std::optional<double> focus_radius;  // Where they reach their full size. Absent: half the body's diagonal.
  std::optional<Vector> grain;         // For kWood, in world space. Absent: the body's longest direction.
  std::optional<Preset> material;
  std::optional<double> strength;
  std::optional<double> shear_strength;
  std::optional<double> compression_strength;
  std::optional<double> toughness;
  double bend = 0;
};

// Bonds each pair of bodies that touch in the first frame. Where two entries bond one pair, the later wins.
struct Glue {
  std::vector<std::string> bodies;  // Ids, or patterns with a shell's wildcards.
  std::optional<Preset> material;
  std::optional<double> strength;              // Pa, in tension. The next three follow from it if they are absent.
  std::optional<double> shear_strength;        // Pa.
  std::optional<double> compression_strength;  // Pa.
  std::optional<double> toughness;             // J/m².
  double bend = 0;                             // How far an overloaded bond bends before it parts, in radians.
  std::optional<double> start;                 // Absent: `from_time`.
  std::optional<double> duration;              // Absent: for ever.
  std::optional<double> gap;                   // Faces that are no further apart than this count as touching.
  bool ground = false;                         // Whether the bodies are also bonded to the ground.
};

// Reduces the strength of the bonds and breakable joints that are in a ball or a capsule in the first frame.
struct Weaken {
  std::optional<Vector> center;  // Absent: everywhere.
  std::optional<double> radius;
  std::optional<Vector> end;        // Makes the region a capsule from `center` to here.
  std::optional<double> start;      // Absent: `from_time`.
  std::optional<double> speed;      // At which it travels from `center`. Absent: all at once.
  double factor = 0;                // The share of the strength that is left.
  std::vector<std::string> bodies;  // Limits it to the bonds and joints of these. Ids or patterns.
};

}  // namespace tumble
