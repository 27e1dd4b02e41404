#pragma once

#include <array>
#include <vector>

#include "solver/collision/touch.h"
#include "solver/dynamics/contact_writer.h"
#include "solver/dynamics/world.h"

namespace tumble {

// Collides one zone's pairs, notes their separating axes, and has their contacts written. Boxes wait for a full batch.
class alignas(128) ContactBuilder {
 public:
  ContactBuilder(World& world, int zone) : world_(world), zone_(zone), writer_(world, zone) {}

  void Build(int pair, const Shove& shove);

  // Ends the pair's contacts.
  void End(int pair);

  // Finishes all of the above, but for the leftovers.
  void Flush();

  Leftovers& leftovers() { return writer_.leftovers(); }

 private:
  static constexpr int kBatch = 8;

  // A pair of planes, boxes and spheres, whose encounter is in the colliders' frames.
  struct Test {
    int pair;
    Shove shove;
    double swing;
    OldContact old;
    Vec3 centre_b;  // Of b's collider, from its centre of mass.
    std::array<Foothold, kMaxContactPoints> footholds;
  };

  void Prepare(const Pair& pair, Test& test, Encounter& encounter) const;
  void FlushBoxes();
  void Conclude(const Test& test, Encounter& encounter, Manifold& manifold);
  bool HasCrossed(const Pair& pair, const RowPlace& row, const Manifold& manifold, double size) const;
  void BuildForm(int pair_index, const Shove& shove);
  void NoteTest(const Encounter& encounter, Vec3 axis, double separation, Pair& pair) const;

  World& world_;
  int zone_;
  ContactWriter writer_;
  int boxes_ = 0;
  std::array<Test, kBatch> tests_;
  std::array<Encounter, kBatch> encounters_;
  std::array<Manifold, kBatch> manifolds_;
  std::vector<OldContact> old_;
  std::vector<Former> formers_;  // Of `old_`.
  std::vector<Patch> patches_;
};

}  // namespace tumble
