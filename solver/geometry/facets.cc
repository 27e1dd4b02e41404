#include "solver/geometry/facets.h"

#include <libqhull_r/libqhull_r.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <new>
#include <string>
#include <tuple>

namespace tumble {
namespace {

struct QhullDeleter {
  void operator()(std::FILE* messages) const { std::fclose(messages); }
  void operator()(qhT* qhull) const {
    int unfreed = 0;
    qh_freeqhull(qhull, 0);
    qh_memfreeshort(qhull, &unfreed, &unfreed);
    delete qhull;
  }
};

}  // namespace

// Runs Qhull (Barber, Dobkin and Huhdanpaa, 1996), and discards its messages. Which interior points of a flat facet it
// keeps, and in what order, depends on its rounding, so each facet is reduced to its outline.
std::vector<Facet> FindFacets(std::span<const Vec3> points) {
  const std::unique_ptr<std::FILE, QhullDeleter> messages(fmemopen(nullptr, 1, "w+"));
  if (messages == nullptr) throw std::bad_alloc();
  std::vector<double> coordinates;
  for (const Vec3& point : points) coordinates.insert(coordinates.end(), {point.x, point.y, point.z});
  std::string command = "qhull Pp";
  const std::unique_ptr<qhT, QhullDeleter> qhull(new qhT());
  qh_zero(qhull.get(), messages.get());
  const int status = qh_new_qhull(qhull.get(), 3, static_cast<int>(points.size()), coordinates.data(), 0,
                                  command.data(), nullptr, messages.get());
  if (status == qh_ERRmem) throw std::bad_alloc();
  if (status != qh_ERRnone) return {};

  std::vector<Facet> facets;
  for (const facetT* facet = qhull->facet_list; facet->next != nullptr; facet = facet->next) {
    std::vector<int> indices(qh_setsize(qhull.get(), facet->vertices));
    const auto* vertices = reinterpret_cast<vertexT* const*>(facet->vertices->e);
    for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = qh_pointid(qhull.get(), vertices[i]->point);
    Facet outline = OutlineOf(points, std::move(indices), {facet->normal[0], facet->normal[1], facet->normal[2]});
    if (outline.size() >= 3) facets.push_back(std::move(outline));
  }
  std::ranges::sort(facets);
  return facets;
}

// Andrew's monotone chain.
Facet OutlineOf(std::span<const Vec3> points, std::vector<int> chosen, Vec3 normal) {
  TUMBLE_ASSERT(chosen.size() >= 3);
  const int up = LargestAxis(Abs(normal));
  std::ranges::sort(chosen, {}, [&](int i) { return std::tuple(points[i][(up + 1) % 3], points[i][(up + 2) % 3], i); });
  Facet outline;
  for (int half = 0; half < 2; ++half) {
    const std::size_t first = outline.size();
    for (const int next : chosen) {
      while (outline.size() >= first + 2) {
        const Vec3& from = points[outline[outline.size() - 2]];
        if (Cross(points[outline.back()] - from, points[next] - from)[up] > 0) break;
        outline.pop_back();
      }
      outline.push_back(next);
    }
    outline.pop_back();
    std::ranges::reverse(chosen);
  }
  if (normal[up] < 0) std::ranges::reverse(outline);
  std::ranges::rotate(outline, std::ranges::min_element(outline));
  return outline;
}

}  // namespace tumble
