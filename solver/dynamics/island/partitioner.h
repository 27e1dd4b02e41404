#pragma once

#include <array>
#include <span>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/island/awake_set.h"
#include "solver/dynamics/step_context.h"

namespace tumble {

// Divides the awake bodies into zones of about equal work, one for each thread that they can keep busy. Levels are
// solved one after another, so each is divided by itself.
class Partitioner {
 public:
  Partitioner(StepContext& context, Bodies& bodies, ContactStore& contacts, AwakeSet& awake_set)
      : context_(context), bodies_(bodies), contacts_(contacts), awake_set_(awake_set) {}

  // Call between frames.
  void Update();

 private:
  struct Item {
    Vec3 position;
    double work;
    int body;
  };

  bool IsBalanced(std::span<const Item> items) const;
  void Divide(std::span<Item> items, int first_partition, int partitions);
  int AxisAcross(std::span<const Item> items) const;
  void Assign(int body, int partition);

  StepContext& context_;
  Bodies& bodies_;
  ContactStore& contacts_;
  AwakeSet& awake_set_;
  std::array<std::vector<Item>, tuning::kMaxMultiplier + 1> multipliers_;
  std::vector<int> moved_;
};

}  // namespace tumble
