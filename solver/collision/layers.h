#pragma once

#include <span>
#include <vector>

#include "solver/geometry/layer_mask.h"
#include "solver/geometry/material.h"
#include "solver/math/lists.h"
#include "tumble/scene.h"

namespace tumble {

// Which bodies may collide: each must name a layer of the other. There is no limit on the number of names.
class Layers {
 public:
  // The ground comes after `bodies`, and collides with all of them. The bodies numbered in `parted` have pieces with
  // one of `surfaces`.
  explicit Layers(std::span<const Body> bodies, std::span<const Surface> surfaces = {},
                  std::span<const int> parted = {});

  // Whether any of their pieces may.
  bool Collide(int a, int b) const { return filters_.empty() || GoesByParts(a, b) || Match(a, b); }

  bool GoesByParts(int a, int b) const { return !filters_.empty() && (filters_[a].parted || filters_[b].parted); }

  bool PartsCollide(int a, int surface_a, int b, int surface_b) const {
    return Match(surface_a == kNone ? a : first_surface_ + surface_a,
                 surface_b == kNone ? b : first_surface_ + surface_b);
  }

  // For each body, and null or empty if everything collides with all layers.
  std::span<const LayerMask> masks() const { return masks_; }
  const LayerMask* MaskOf(int body) const { return masks_.empty() ? nullptr : &masks_[body]; }

 private:
  // Each name as a number, in order. Empty means all.
  struct Filter {
    std::vector<int> layers;
    std::vector<int> collides_with;
    bool parted = false;
  };

  bool Match(int a, int b) const;

  std::vector<Filter> filters_;  // The bodies', then the surfaces'. Empty if everything collides with all layers.
  std::vector<LayerMask> masks_;
  int first_surface_;
};

}  // namespace tumble
