#pragma once

#include <utility>

#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/force/steering.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/journal.h"
#include "solver/dynamics/weld/clusters.h"
#include "solver/geometry/shape_library.h"

namespace tumble {

// Owns the state that outlives a frame. No stage sees the whole of it: the Stepper and the Inspector give each stage
// references to the parts that it needs, as const where it only reads.
struct World {
  World(const StepSettings& settings, Bodies all_bodies, BroadPhase all_pairs, ShapeStore all_shapes, Joints all_joints,
        std::vector<int> member_surfaces)
      : context{settings},
        shapes(std::move(all_shapes)),
        bodies(std::move(all_bodies)),
        pairs(std::move(all_pairs)),
        joints(std::move(all_joints)),
        clusters(bodies, pairs, joints, std::move(member_surfaces)) {
    bodies.partition.resize(bodies.size());
  }

  // Writes or reads a checkpoint. Traits and masses are not saved, so reading repeats the births and the releases, and
  // builds the clusters again.
  template <class Archive>
  void Transfer(Archive& archive) {
    archive(context.steps, contacts.impact_candidates[0], contacts.depenetrating, targets);
    if constexpr (Archive::kReading) {
      const auto now = static_cast<double>(context.steps);
      for (const Birth& birth : bodies.births) {
        if (birth.at < now) pairs.Emit(birth.body);
      }
      for (const Release& release : bodies.releases) {
        if (release.at < now && now <= release.until) Activate(release, bodies, pairs);
      }
    }
    bodies.Transfer(archive);
    pairs.Transfer(archive);
    joints.Transfer(archive, context.steps);
    clusters.Transfer(archive);
    contacts.Transfer(archive);
    journal.Transfer(archive);
  }

  StepContext context;
  const ShapeStore shapes;
  Bodies bodies;
  BroadPhase pairs;
  Joints joints;
  Clusters clusters;
  ContactStore contacts{bodies, pairs, context.settings.long_rows};
  std::vector<TargetState> targets;
  Journal journal{bodies.size(), context.settings.substeps};
};

}  // namespace tumble
