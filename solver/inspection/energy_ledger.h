#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/groups.h"
#include "solver/dynamics/keyed_bodies.h"
#include "solver/dynamics/world.h"
#include "tumble/report.h"

namespace tumble {

// Finds energy that came from nowhere. In each frame, bodies that touched or were joined make a party. Its kinetic
// energy and that of its height may rise by the work of forces and fields, and by what it lost a moment ago, which
// contacts and joints may give back. Keys, impulses, motors and springs excuse any gain.
class EnergyLedger {
 public:
  // At the first frame.
  EnergyLedger(World& world, std::span<const KeyedBody> keyed);

  // Call after each frame. Clears the journal.
  void Audit(int frame_index, std::span<const int> awake);

  // Of all active bodies, as of the last audit.
  double kinetic_energy() const { return kinetic_energy_; }

  void Describe(Report& report) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(accounts_, finds_, world_.journal.driven_at);
  }

 private:
  struct Account {
    double energy = 0;
    double balance = 0;  // Its share of what its party gained and is not yet charged with. Negative for a loss.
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
    bool excused = false;
    int suspect = kNone;  // Who gained the most.
    double most_gain = 0;
    double mass = 0;
    double balance = 0;
    double tolerance = 0;
  };

  double HeightEnergyOf(int body) const;
  Entry Book(int body);
  void FormParties(std::span<const int> awake);
  void Link(int a, int b, bool powered);
  bool WasDriven(int body) const;
  void Charge(int frame_index, std::span<const int> awake);

  World& world_;
  std::span<const KeyedBody> keyed_;
  const double frame_seconds_;
  std::vector<std::uint8_t> powered_;  // For each joint.
  std::vector<Account> accounts_;
  std::vector<Find> finds_;  // Empty until the first.
  double kinetic_energy_ = 0;

  // Room to work in.
  std::vector<Entry> entries_;
  Groups groups_;
  std::vector<std::uint8_t> excused_;
  std::vector<Party> parties_;  // At each group's root.
};

}  // namespace tumble
