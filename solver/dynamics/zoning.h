#pragma once

#include <array>
#include <span>
#include <vector>

#include "solver/dynamics/roster.h"
#include "solver/dynamics/world.h"

namespace tumble {

// Divides the awake bodies into zones of about equal work, one for each thread that they can keep busy. Levels are
// solved one after another, so each is divided by itself.
class Zoning {
 public:
  Zoning(World& world, Roster& roster) : world_(world), roster_(roster) {}

  // Call between frames.
  void Update();

 private:
  struct Item {
    Vec3 position;
    double work;
    int body;
  };

  bool IsBalanced(std::span<const Item> items) const;
  void Divide(std::span<Item> items, int first_zone, int zones);
  int AxisAcross(std::span<const Item> items) const;
  void Assign(int body, int zone);

  World& world_;
  Roster& roster_;
  std::array<std::vector<Item>, tuning::kFinestLevel + 1> levels_;
  std::vector<int> moved_;
};

}  // namespace tumble
