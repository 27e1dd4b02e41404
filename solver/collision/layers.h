#pragma once

#include <span>
#include <vector>

#include "solver/geometry/layer_mask.h"
#include "solver/geometry/material.h"
#include "solver/math/lists.h"
#include "tumble/scene.h"

namespace tumble {

// Collision filtering. Two bodies collide if each lists a layer of the other in `collides_with`. This class owns a copy
// of the layer names as numbers, of which there may be any amount.
class Layers {
 public:
  // After `bodies` come `carriers` bodies whose children all have surfaces, and then the ground, which collides with
  // all. `bodies_with_surfaces` lists the other bodies that have a child with one of `surfaces`.
  explicit Layers(std::span<const Body> bodies, std::span<const Surface> surfaces = {},
                  std::span<const int> bodies_with_surfaces = {}, int carriers = 0);

  // Whether the bodies may collide. If FiltersByPart(), each pair of children must also pass PartsCollide().
  bool Collide(int a, int b) const {
    if (filters_.empty()) return true;
    return !filters_[a].is_unborn && !filters_[b].is_unborn && (FiltersByPart(a, b) || Match(a, b));
  }

  // A body with a birth collides with nothing until this is called.
  void Emit(int body) {
    if (!filters_.empty()) filters_[body].is_unborn = false;
  }

  bool FiltersByPart(int a, int b) const {
    return !filters_.empty() && (filters_[a].has_surfaces || filters_[b].has_surfaces);
  }

  bool PartsCollide(int a, int surface_a, int b, int surface_b) const {
    return Match(surface_a == kNone ? a : first_surface_ + surface_a,
                 surface_b == kNone ? b : first_surface_ + surface_b);
  }

  // The mask of each body, for the BVH. They are empty, or null, if the scene filters nothing.
  std::span<const LayerMask> masks() const { return masks_; }
  const LayerMask* MaskOf(int body) const { return masks_.empty() ? nullptr : &masks_[body]; }

 private:
  // Sorted layer numbers. An empty list means all layers.
  struct Filter {
    std::vector<int> layers;
    std::vector<int> collides_with;
    bool has_surfaces = false;
    bool is_unborn = false;
  };

  bool Match(int a, int b) const;

  std::vector<Filter> filters_;  // The bodies, the ground, then the surfaces. Empty if the scene filters nothing.
  std::vector<LayerMask> masks_;
  int first_surface_;
};

}  // namespace tumble
