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
#include "solver/math/union_find.h"
#include "tumble/report.h"

namespace tumble {

// Finds energy that came from nowhere. In each frame, bodies that touched or were joined make a party. Its kinetic
// energy and that of its height may rise by the work of forces and fields, by what moving keys could give it, and by
// what it lost: a moment ago, as contacts give that back, or at any time, as joints may. Impulses, motors and springs
// excuse any gain.
class EnergyLedger {
 public:
  // At the first frame.
  EnergyLedger(const StepContext& context, const Bodies& bodies, const ContactStore& contacts, const Joints& joints,
               Journal& journal, std::span<const KeyedBody> keyed);

  // Call after each frame. Clears the journal.
  void Audit(int frame_index, std::span<const int> awake);

  // Of all active bodies, as of the last audit.
  double kinetic_energy() const { return kinetic_energy_; }
  bool IsGatheringSpeed() const { return kinetic_energy_ > former_kinetic_energy_ * (1 + 1e-9); }

  void Describe(Report& report) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(accounts_, finds_, kinetic_energy_, former_kinetic_energy_);
  }

 private:
  struct Account {
    double energy = 0;
    double balance = 0;       // Its share of what its party gained and is not yet charged with. Negative for a loss.
    std::int64_t joined = 0;  // Whether a joint held it in the last frame.
  };

  struct Find {
    double energy = 0;
    std::int64_t frame = 0;
  };

  // An awake body's frame.
  struct Entry {
    double kinetic;
    double gain;
  };

  struct Party {
    int suspect = kNone;  // Who gained the most.
    double max_gain = 0;
    double drive = 0;  // See Journal.
    double mass = 0;
    double joined_mass = 0;
    double kinetic = 0;
    double balance = 0;
    double tolerance = 0;
  };

  double HeightEnergyOf(int body) const;
  Entry Book(int body);
  void FormParties(std::span<const int> awake);
  void Link(int a, int b, bool powered);
  double DriveOf(int body) const { return journal_.DriveOf(body, context_.steps); }
  void Enrol(int body, const Entry& entry, Party& party) const;
  void Judge(int frame_index, Party& party);
  void Charge(int frame_index, std::span<const int> awake);

  const StepContext& context_;
  const Bodies& bodies_;
  const ContactStore& contacts_;
  const Joints& joints_;
  Journal& journal_;
  std::span<const KeyedBody> keyed_;
  const double frame_seconds_;
  std::vector<std::uint8_t> powered_;  // For each joint.
  std::vector<Account> accounts_;
  std::vector<Find> finds_;  // Empty until the first.
  double kinetic_energy_ = 0;
  double former_kinetic_energy_ = 0;

  // Room to work in.
  std::vector<Entry> entries_;
  UnionFind groups_;
  std::vector<double> drives_;
  std::vector<Party> parties_;  // At each group's root.
};

}  // namespace tumble
