#pragma once

#include <array>
#include <span>
#include <vector>

#include "solver/dynamics/island/awake_set.h"

namespace tumble {

// Divides the awake bodies into spatial partitions of about equal work, one for each thread that they can keep busy. A
// thread then finds its bodies and contacts in its own cache. Bodies with different substep multipliers are solved one
// set after another, so each set is divided separately. The partitions affect only speed, never results.
// Reads the awake set and the positions. Writes StepContext::partitions and the partition of each body and contact.
class Partitioner {
 public:
  Partitioner(StepContext& context, Bodies& bodies, ContactStore& contacts, AwakeSet& awake_set)
      : context_(context), bodies_(bodies), contacts_(contacts), awake_set_(awake_set) {}

  // Call between frames.
  void Update();

 private:
  struct Item {
    Vec3 position;
    double work;  // In units of one contact's work.
    int body;
  };

  bool IsBalanced(std::span<const Item> items) const;
  void Bisect(std::span<Item> items, int first_partition, int partitions);
  int SplitAxis(std::span<const Item> items) const;
  void Assign(int body, int partition);

  StepContext& context_;
  Bodies& bodies_;
  ContactStore& contacts_;
  AwakeSet& awake_set_;
  std::array<std::vector<Item>, kMultipliers.size()> by_multiplier_;
  std::vector<int> moved_;  // The bodies that have changed partition in this Update().
};

}  // namespace tumble
