#include "solver/geometry/facets.h"

#include <libqhull_r/libqhull_r.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <new>
#include <string>
#include <tuple>

namespace tumble {
namespace {

// One run of Qhull (Barber, Dobkin and Huhdanpaa, 1996), whose messages go nowhere.
class Qhull {
 public:
  explicit Qhull(std::span<const Vec3> points) : messages_(fmemopen(nullptr, 1, "w+")) {
    if (messages_ == nullptr) throw std::bad_alloc();
    for (const Vec3& point : points) coordinates_.insert(coordinates_.end(), {point.x, point.y, point.z});
    std::string command = "qhull Pp";
    qh_zero(state_.get(), messages_.get());
    status_ = qh_new_qhull(state_.get(), 3, static_cast<int>(points.size()), coordinates_.data(), 0, command.data(),
                           nullptr, messages_.get());
  }
  Qhull(const Qhull&) = delete;
  Qhull& operator=(const Qhull&) = delete;
  ~Qhull() {
    int unfreed = 0;
    qh_freeqhull(state_.get(), 0);
    qh_memfreeshort(state_.get(), &unfreed, &unfreed);
  }

  int status() const { return status_; }
  const facetT* first_facet() const { return state_->facet_list; }

  std::vector<int> PointsOf(const facetT& facet) const {
    std::vector<int> points(qh_setsize(state_.get(), facet.vertices));
    const auto* vertices = reinterpret_cast<vertexT* const*>(facet.vertices->e);
    for (std::size_t i = 0; i < points.size(); ++i) points[i] = qh_pointid(state_.get(), vertices[i]->point);
    return points;
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::unique_ptr<std::FILE, Close> messages_;
  std::unique_ptr<qhT> state_ = std::make_unique<qhT>();
  std::vector<double> coordinates_;
  int status_;
};

}  // namespace

// Which points inside a flat face Qhull keeps, and in what order, depends on its rounding. Its outline does not.
std::vector<Facet> FindFacets(std::span<const Vec3> points) {
  const Qhull qhull(points);
  if (qhull.status() == qh_ERRmem) throw std::bad_alloc();
  if (qhull.status() != qh_ERRnone) return {};
  std::vector<Facet> facets;
  for (const facetT* facet = qhull.first_facet(); facet->next != nullptr; facet = facet->next) {
    Facet outline = OutlineOf(points, qhull.PointsOf(*facet), {facet->normal[0], facet->normal[1], facet->normal[2]});
    if (outline.size() >= 3) facets.push_back(std::move(outline));
  }
  std::ranges::sort(facets);
  return facets;
}

// Andrew's monotone chain.
Facet OutlineOf(std::span<const Vec3> points, std::vector<int> chosen, Vec3 normal) {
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
