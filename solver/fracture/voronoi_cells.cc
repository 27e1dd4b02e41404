// The patterns of concrete and wood. Voro++ would give these cells too, but a build of it may fuse multiplications and
// additions, and so give other bits on another CPU.
#include <algorithm>
#include <tuple>

#include "solver/fracture/cells.h"
#include "solver/fracture/point_tree.h"
#include "solver/math/principal_axes.h"

namespace tumble {
namespace {

constexpr double kFinestShare = 0.25;  // The size of a piece at the focus, as a fraction of the full size.
constexpr double kSplinterLength = 8;  // In widths.
constexpr double kSpareSites = 0.6;    // With more, the cells would be too even to look broken.
constexpr int kCrowdedNeighbours = 6;
constexpr int kLikelyNeighbours = 20;

// Drops a site of each of the closest pairs, until `count` are left. A close pair would make thin flakes.
void ThinOut(std::vector<Vec3>& sites, std::span<const double> sizes, int count) {
  const PointTree tree(sites);
  std::vector<PointTree::Neighbour> near;
  std::vector<std::tuple<double, int, int>> pairs;
  for (int site = 0; site < std::ssize(sites); ++site) {
    tree.FindNearest(sites[site], 1 + kCrowdedNeighbours, near);
    for (const auto& [squared, other] : near) {
      if (other != site) pairs.emplace_back(squared / (sizes[site] * sizes[other]), site, other);
    }
  }
  std::ranges::sort(pairs);
  std::vector<bool> dropped(sites.size());
  std::ptrdiff_t spare = std::ssize(sites) - count;
  for (const auto& [closeness, a, b] : pairs) {
    if (spare == 0 || dropped[a] || dropped[b]) continue;
    dropped[std::max(a, b)] = true;
    --spare;
  }
  std::erase_if(sites, [&, first = sites.data()](const Vec3& site) { return dropped[&site - first]; });
  sites.resize(count);
}

// The sites are in a space of their own, to which `metric` maps the cutting frame. It must be symmetric.
class VoronoiDiagram {
 public:
  VoronoiDiagram(const std::vector<Vec3>& sites, const Mat3& metric, const Stock& stock)
      : sites_(sites),
        tree_(sites),
        metric_(metric),
        room_(Boundary::OfBox(RoomAround(stock))),
        tolerance_(stock.tolerance) {}

  // A convex cell is complete once no other site is nearer to any of its corners (Lévy and Bonneel, 2013).
  Boundary CellOf(int site) {
    Boundary cell = room_;
    used_ = {site};
    tree_.FindNearest(sites_[site], kLikelyNeighbours, near_);
    for (const auto& [squared, other] : near_) ClipBy(site, other, cell);
    // A corner within half the distance of the farthest of those can have no other nearest site.
    const double safe = near_.back().first / 4;
    for (std::size_t before = 0; before != used_.size();) {
      before = used_.size();
      for (const Vec3& corner : std::vector(cell.points)) {
        if (LengthSquared(metric_ * corner - sites_[site]) < safe) continue;
        tree_.FindNearest(metric_ * corner, 1, near_);
        ClipBy(site, near_[0].second, cell);
      }
    }
    return cell;
  }

 private:
  void ClipBy(int site, int other, Boundary& cell) {
    if (std::ranges::find(used_, other) != used_.end()) return;
    used_.push_back(other);
    const Vec3 apart = sites_[other] - sites_[site];
    const double scale = 1 / Length(metric_ * apart);
    cell.Clip({metric_ * apart * scale, Dot(apart, sites_[other] + sites_[site]) / 2 * scale}, tolerance_);
  }

  const std::vector<Vec3>& sites_;
  PointTree tree_;
  Mat3 metric_;
  Boundary room_;
  double tolerance_;
  std::vector<int> used_;
  std::vector<PointTree::Neighbour> near_;
};

}  // namespace

std::vector<Boundary> MakeVoronoiCells(const Stock& stock, const PatternSettings& settings,
                                       const std::stop_token& stop) {
  Mat3 metric = kUnitMatrix;
  if (settings.pattern == Pattern::kWood) {
    const Vec3 grain = settings.grain.value_or(Diagonalize(stock.distribution.covariance).axes[2]);
    metric = metric + Outer(grain, grain) * (1 / kSplinterLength - 1);
  }
  const auto size_at = [&](Vec3 point) {
    const double distance = settings.focus ? Length(point - *settings.focus) / settings.focus_radius : 1;
    return kFinestShare + (1 - kFinestShare) * std::min(distance, 1.0);
  };
  const double finest = settings.focus ? kFinestShare : 1;
  Random random(settings.seed);
  std::vector<Vec3> sites = stock.Sample(
      static_cast<int>(settings.pieces * (1 + kSpareSites)),
      [&](Vec3 point) { return Square(finest / size_at(point)) * finest / size_at(point); }, random);
  std::vector<double> sizes(sites.size());
  std::ranges::transform(sites, sizes.begin(), size_at);
  for (Vec3& site : sites) site = metric * site;
  ThinOut(sites, sizes, settings.pieces);

  VoronoiDiagram diagram(sites, metric, stock);
  std::vector<Boundary> cells;
  for (int site = 0; site < settings.pieces && !stop.stop_requested(); ++site) cells.push_back(diagram.CellOf(site));
  return cells;
}

}  // namespace tumble
