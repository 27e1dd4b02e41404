#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/body/keyed_bodies.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/journal.h"
#include "solver/dynamics/step_context.h"
#include "solver/dynamics/weld/clusters.h"
#include "solver/math/union_find.h"
#include "tumble/report.h"

namespace tumble {

// Finds energy that nothing in the scene supplied, which is a sign of a bad overlap or an unstable joint. It reads the
// bodies, contacts and joints, and consumes the journal's work and ended contacts.
//
// In each frame, the bodies that touched or were joined form a group. A group's kinetic plus potential energy may rise
// by the work of forces and fields, by what moving keyed bodies could have given it, and by what it lost earlier:
// contacts can return a recent loss, and joints a loss of any age. Any gain is accepted in a group that had an impulse
// or a release, or that has a motor or a spring. A gain beyond all that is reported.
class EnergyMonitor {
 public:
  // Construct it at the first frame.
  EnergyMonitor(const StepContext& context, const Bodies& bodies, const ContactStore& contacts, const Joints& joints,
                const Clusters& clusters, Journal& journal, std::span<const KeyedBody> keyed);

  // Call after each frame. `awake` must be in ascending order.
  void Update(int frame_index, std::span<const int> awake);

  // In joules, of all active bodies, as of the last Update().
  double kinetic_energy() const { return kinetic_energy_; }
  bool IsKineticEnergyRising() const { return kinetic_energy_ > previous_kinetic_energy_ * (1 + 1e-9); }

  void AddTo(Report& report) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(body_energies_, gains_, kinetic_energy_, previous_kinetic_energy_);
  }

 private:
  // What is kept of a body from frame to frame. Energies here and below are in joules.
  struct BodyEnergy {
    double energy = 0;           // Kinetic plus potential.
    double excess = 0;           // The body's share of its group's gain that is not yet reported. Negative for a loss.
    std::int64_t has_joint = 0;  // Whether a joint held it in the last frame. 64 bits, so that there is no padding.
  };

  // The gain that is reported for a body.
  struct Gain {
    double energy = 0;
    std::int64_t frame = 0;  // The index of the first frame with a gain.
  };

  // An awake body's energy in the current frame.
  struct FrameEnergy {
    double kinetic;
    double gain;  // Since the last frame, less the work done on it. Negative for a loss.
  };

  // Totals over the bodies of a group.
  struct Group {
    int top_gainer = kNone;  // The body that gained the most in this frame.
    double max_gain = 0;
    double drive = 0;  // m/s: the top speed of the keyed bodies that push it. Journal::kAnySpeed accepts any gain.
    double mass = 0;
    double jointed_mass = 0;  // Of the bodies that have a joint.
    double kinetic = 0;
    double excess = 0;
    double tolerance = 0;
  };

  double PotentialEnergyOf(int body) const;
  FrameEnergy MeasureBody(int body);
  void FindGroups(std::span<const int> awake);
  void Link(int a, int b, bool powered);
  double DriveOf(int body) const { return journal_.DriveOf(body, context_.steps); }
  void AddToGroup(int body, const FrameEnergy& frame, Group& group) const;
  void CheckGroup(int frame_index, Group& group);
  void CheckGroups(int frame_index, std::span<const int> awake);

  const StepContext& context_;
  const Bodies& bodies_;
  const ContactStore& contacts_;
  const Joints& joints_;
  const Clusters& clusters_;
  Journal& journal_;
  std::span<const KeyedBody> keyed_;
  const double frame_seconds_;
  std::vector<BodyEnergy> body_energies_;
  std::vector<Gain> gains_;  // For each body, or empty while nothing is reported.
  double kinetic_energy_ = 0;
  double previous_kinetic_energy_ = 0;

  // Scratch space for Update().
  std::vector<FrameEnergy> frame_energies_;  // Ordered as the awake bodies.
  UnionFind union_find_;
  std::vector<double> drives_;  // For each body; see Group::drive.
  std::vector<Group> groups_;   // Indexed by each group's root body.
};

}  // namespace tumble
