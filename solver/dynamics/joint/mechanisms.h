#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/joint/mechanism.h"

namespace tumble {

// Groups the joints into mechanisms. Owns them, though they keep nothing from one substep to the next. Writes
// Activity::in_mechanism, and the colours and warm starts of the contacts of bodies that enter or leave one.
class Mechanisms {
 public:
  Mechanisms(const StepContext& context, Bodies& bodies, Joints& joints, ContactStore& contacts)
      : context_(context), bodies_(bodies), joints_(joints), contacts_(contacts) {}

  // Groups the joints again, if they have changed. Returns whether they had.
  bool Update();

  // Makes the next Update() start afresh, as after a checkpoint has been read.
  void Invalidate() {
    grouped_at_ = -1;
    all_.clear();
  }

  std::span<const std::unique_ptr<Mechanism>> all() const { return all_; }

  // The mechanism of a body, or null, and the body's node in it.
  Mechanism* Of(int body) const { return places_.empty() ? nullptr : places_[body].mechanism; }
  int NodeOf(int body) const { return places_[body].node; }

  // One body that stands for all the bodies of this one's mechanism.
  int RepresentativeOf(int body) const { return Of(body) == nullptr ? body : Of(body)->bodies()[0]; }

  // A counter that grows whenever the mechanisms change.
  std::int64_t changes() const { return changes_; }

 private:
  struct Place {
    Mechanism* mechanism = nullptr;
    int node = kNone;
  };

  std::vector<std::vector<int>> GroupJoints() const;
  void SetInMechanism(int body, bool in_mechanism);

  const StepContext& context_;
  Bodies& bodies_;
  Joints& joints_;
  ContactStore& contacts_;
  std::vector<std::unique_ptr<Mechanism>> all_;  // In order of their first joints.
  std::vector<Place> places_;                    // For each body. Empty in a scene without joints.
  std::int64_t grouped_at_ = -1;                 // Joints::changes at the last Update().
  std::int64_t changes_ = 0;
};

}  // namespace tumble
