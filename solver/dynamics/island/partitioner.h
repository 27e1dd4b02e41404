#pragma once

#include <array>
#include <span>
#include <vector>

#include "solver/dynamics/island/awake_set.h"

namespace tumble {

// Divides the awake bodies into spatial partitions of about equal work, one for each thread that they can keep busy. A
// thread then finds its bodies and contacts in its own cache. A small island stays whole, so that it waits for no other
// thread. Large ones are solved one multiplier after another, so those of each multiplier are divided separately. The
// partitions affect only speed, never results.
//
// Reads the awake set and the positions. Writes StepContext::partitions and the partition of each body and contact.
class Partitioner {
 public:
  Partitioner(StepContext& context, Bodies& bodies, ContactStore& contacts, AwakeSet& awake_set)
      : context_(context), bodies_(bodies), contacts_(contacts), awake_set_(awake_set) {}

  // Call between frames. `roots` is as in Islands, and may be out of date.
  void Update(std::span<const int> roots);

 private:
  struct Island {
    double work = 0;
    int bodies = 0;
    int leader = kNone;  // The body that stands for it, if it stays whole.
  };
  // A body, or an island that stays whole.
  struct Item {
    Vec3 position;
    double work;  // In units of one contact's work.
    int body;
  };

  double WorkOf(int body) const;
  void ListItems(std::span<const int> awake, std::span<const int> roots, double total);
  bool IsBalanced(std::span<const Item> items) const;
  void Bisect(std::span<Item> items, int first_partition, int partitions);
  int SplitAxis(std::span<const Item> items) const;
  void Assign(int body, int partition);

  StepContext& context_;
  Bodies& bodies_;
  ContactStore& contacts_;
  AwakeSet& awake_set_;
  std::vector<Island> islands_;  // At the index of each root.
  // By RankOf() the multiplier. The first has the whole islands that take no fine steps.
  std::array<std::vector<Item>, kMultipliers.size()> sets_;
  std::vector<int> moved_;  // The bodies that have changed partition in this Update().
};

}  // namespace tumble
