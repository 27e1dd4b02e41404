#pragma once

#include <array>
#include <span>
#include <vector>

#include "solver/dynamics/joint/mechanisms.h"

namespace tumble {

// Solves a few contacts together until they converge, with the true inertia of any mechanisms that they touch. It
// serves the contacts of mechanisms, their impacts, and the balance of a shot's start.
//
// The method is projected Gauss-Seidel, accelerated by nonlinear conjugate gradients (Silcowitz-Hansen, Niebe and
// Erleben, 2010). A mechanism's response is Jᵀ L⁻ᵀ D⁻¹ L⁻¹ J, and L⁻¹ J is zero except on one path of its elimination
// tree. So the iteration works on L⁻¹ times the impulses, and a row costs only the length of that path.
class alignas(128) ContactSystem {
 public:
  // One direction in which a contact pushes. It tends to speed + bias + compliance × impulse = 0.
  struct Row {
    Vec6 on_a;  // The Jacobian: the speed is on_a · a's velocity + on_b · b's.
    Vec6 on_b;
    double bias = 0;
    double compliance = 0;
    double max_speed = kUnlimited;  // A normal never pushes the bodies apart faster.
    double impulse;
    double initial;   // The impulse that the bodies' velocities already include.
    double speed;     // At that impulse.
    double response;  // The speed that a unit impulse adds.
    double before;    // The impulse before the current sweep.
    double search = 0;
    int begin;  // With `end`, its range of `entries_`.
    int end;
  };

  ContactSystem(Bodies& bodies, const Mechanisms& mechanisms) : bodies_(bodies), mechanisms_(mechanisms) {}

  void Clear();

  // Starts a contact. A body that is not `movable` counts as passive. A movable body's mechanism must be factored.
  // A free body's inverse inertia must be that of the stored row, with which its warm start is later taken back.
  void BeginContact(std::array<int, 2> bodies, std::array<bool, 2> movable,
                    const std::array<Symmetric3, 2>& inverse_inertias);

  // Adds a row to that contact, for the speed direction · (vb - va) + lever_b · ωb - lever_a · ωa. Returns its index.
  // The first rows are its normals.
  int AddRow(Vec3 direction, Vec3 lever_a, Vec3 lever_b, double impulse);

  // Makes the contact's rows from `first` on, which are two or three, a friction whose impulse is at most `coefficient`
  // times that of the normals. Set their compliance first. Returns an index for Slips().
  int AddFriction(int first, double coefficient);

  int rows() const { return static_cast<int>(rows_.size()); }
  Row& row(int index) { return rows_[index]; }
  const Row& row(int index) const { return rows_[index]; }
  double SpeedOf(const Row& row) const;
  bool Slips(int friction) const { return frictions_[friction].slips; }

  // Iterates until no sweep changes a speed by more than `tolerance`, in m/s, or by more than `reduction` times what
  // the first one did.
  void Solve(int max_sweeps, double tolerance, double reduction = 0);

  // Multiplies every row's change of impulse.
  void ScaleImpulses(double factor);

  // The mechanisms that the contacts can move.
  std::span<Mechanism* const> mechanisms() const { return touched_; }

  // Each passes on the change of the impulses. A mechanism must be solved afterwards.
  void PushMechanisms(double factor = 1) const;
  void PushFreeBodies(double factor = 1) const;

  // Once the bodies have been pushed and the mechanisms solved again: the fraction of the change of the impulses that
  // would have been right, by a secant line search. It is under 1 if a joint gave way that the solve took as stuck.
  double BestFraction() const;

  // Calls visit(body, change of velocity) for each free body that the contacts can move.
  template <class Visit>
  void ForEachFreeBody(const Visit& visit) const {
    for (const int body : owners_) {
      const Vec6& change = slots_[first_slots_[body]];
      if (mechanisms_.Of(body) == nullptr) visit(body, Velocity{change.linear(), change.angular()});
    }
  }

  // What the change of a contact's impulses gives a (0) or b (1). Contacts are numbered as they were begun.
  Vec6 ImpulseChange(int contact, int side) const;

 private:
  // A row's part at one slot. A slot is a free body's change of velocity, or a node's D⁻¹ L⁻¹ × impulse.
  struct Entry {
    Vec6 read;   // The row's speed for each unit in the slot.
    Vec6 write;  // What the row's unit impulse adds to the slot.
    int slot;
  };

  struct Block {
    std::array<int, 2> bodies;  // kNone for one that cannot move.
    int first_row;
    int end_row;
    int end_normal;
    int end_friction;                // In `frictions_`. They start where the previous block's end.
    std::array<Vec6, 2> velocities;  // Of its bodies, before the solve.
  };

  struct Friction {
    int first_row;
    int count;
    double coefficient;
    Mat3 response;  // Includes the compliance.
    Mat3 mass;      // Its inverse.
    bool slips = false;
  };

  int FirstSlotOf(int body);
  void AddFreeEntry(int side, const Vec6& jacobian);
  void AddMechanismEntries(const Row& row, bool with_a, bool with_b);
  double Response(const Row& first, const Row& second) const;
  void SetImpulse(Row& row, double impulse);
  void SolveFriction(Friction& friction, double load);
  void Sweep();

  Bodies& bodies_;
  const Mechanisms& mechanisms_;
  std::vector<Block> blocks_;
  std::vector<Row> rows_;
  std::vector<Friction> frictions_;
  std::vector<Entry> entries_;
  std::vector<Vec6> slots_;
  std::vector<int> first_slots_;  // For each free body or representative of a mechanism, or kNone.
  std::vector<int> owners_;       // The bodies that have an entry there.
  std::vector<Mechanism*> touched_;
  std::vector<Vec6> zeros_;                      // Scratch space for BlockCholesky::SolveLower().
  std::array<Symmetric3, 2> inverse_inertia_{};  // Of the current contact's free bodies.
};

}  // namespace tumble
