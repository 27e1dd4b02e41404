#include "solver/collision/layers.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <unordered_map>

namespace tumble {
namespace {

bool ShareLayer(const std::vector<int>& wanted, const std::vector<int>& layers) {
  return wanted.empty() || layers.empty() ||
         std::ranges::any_of(layers, [&](int layer) { return std::ranges::binary_search(wanted, layer); });
}

// Numbers the layer names, most used first, because a LayerSet is exact only for the lowest numbers.
std::unordered_map<std::string_view, int> NumberNames(std::span<const Body> bodies) {
  std::unordered_map<std::string_view, int> numbers;
  std::vector<std::string_view> names;
  for (const Body& body : bodies) {
    for (const std::vector<std::string>* list : {&body.layers, &body.collides_with}) {
      for (const std::string& name : *list) {
        if (++numbers[name] == 1) names.emplace_back(name);
      }
    }
  }
  std::ranges::stable_sort(names, std::greater(), [&](std::string_view name) { return numbers.at(name); });
  for (int number = 0; number < std::ssize(names); ++number) numbers[names[number]] = number;
  return numbers;
}

LayerSet SetOf(const std::vector<int>& layers) {
  LayerSet set = layers.empty() ? LayerSet::All() : LayerSet();
  for (const int layer : layers) set.Add(LayerSet::Of(layer));
  return set;
}

}  // namespace

Layers::Layers(std::span<const Body> bodies, std::span<const Surface> surfaces,
               std::span<const int> bodies_with_surfaces, int carriers)
    : first_surface_(static_cast<int>(bodies.size()) + carriers + 1) {
  const auto collides_with_all = [](const auto& owner) { return owner.collides_with.empty(); };
  if (std::ranges::all_of(bodies, collides_with_all) && std::ranges::all_of(surfaces, collides_with_all) &&
      std::ranges::none_of(bodies, [](const Body& body) { return body.birth.has_value(); }))
    return;
  std::unordered_map<std::string_view, int> known = NumberNames(bodies);
  const auto number = [&](const std::vector<std::string>& names) {
    std::vector<int> numbers;
    numbers.reserve(names.size());
    for (const std::string& name : names) numbers.push_back(known.emplace(name, known.size()).first->second);
    std::ranges::sort(numbers);
    return numbers;
  };
  for (const Body& body : bodies)
    filters_.push_back({number(body.layers), number(body.collides_with), false, body.birth.has_value()});
  filters_.resize(filters_.size() + carriers, {.has_surfaces = true});
  filters_.emplace_back();
  for (const Surface& surface : surfaces) filters_.push_back({number(surface.layers), number(surface.collides_with)});
  for (const int body : bodies_with_surfaces) filters_[body].has_surfaces = true;
  for (const Filter& filter : std::span(filters_).first(bodies.size() + carriers)) {
    masks_.push_back(filter.has_surfaces ? LayerMask{LayerSet::All(), LayerSet::All()}
                                         : LayerMask{SetOf(filter.layers), SetOf(filter.collides_with)});
  }
}

bool Layers::Match(int a, int b) const {
  TUMBLE_ASSERT(!filters_.empty());
  return ShareLayer(filters_[a].collides_with, filters_[b].layers) &&
         ShareLayer(filters_[b].collides_with, filters_[a].layers);
}

}  // namespace tumble
