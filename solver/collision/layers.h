#pragma once

#include <span>
#include <vector>

#include "tumble/scene.h"

namespace tumble {

// Which bodies may collide: each must name a layer of the other. There is no limit on the number of names.
class Layers {
 public:
  // The ground comes after `bodies`, and collides with all of them.
  explicit Layers(std::span<const Body> bodies);

  bool Collide(int a, int b) const { return filters_.empty() || Match(a, b); }

 private:
  // Each name as a number, in order. Empty means all.
  struct Filter {
    std::vector<int> layers;
    std::vector<int> collides_with;
  };

  bool Match(int a, int b) const;

  std::vector<Filter> filters_;  // Empty if every body collides with all layers.
};

}  // namespace tumble
