// The pattern of bricks: level courses in running bond, which fit the stock's bounds exactly.
#include <algorithm>
#include <cmath>

#include "solver/fracture/cells.h"

namespace tumble {
namespace {

constexpr Vec3 kBrickShape = {3, 1.5, 1};  // Length, depth and height.
constexpr int kSamplesPerBrick = 12;
constexpr int kMinBrickSamples = 4096;
constexpr double kSizeStep = 0.98;
constexpr double kMaxPlacesPerBrick = 500;  // Bounds the work for a stock that fills little of its bounds.

using BrickPlace = std::array<int, 3>;  // Along a course, across the wall, and up.

class Brickwork {
 public:
  Brickwork(const Stock& stock, Vec3 up, double height) : low_(stock.extents.low) {
    const Vec3 size = stock.extents.high - low_;
    const int vertical = LargestAxis(Abs(up));
    axes_ = {(vertical + 1) % 3, (vertical + 2) % 3, vertical};
    if (size[axes_[0]] < size[axes_[1]]) std::swap(axes_[0], axes_[1]);
    for (int i = 0; i < 3; ++i) {
      counts_[i] = static_cast<int>(std::clamp(std::round(size[axes_[i]] / (kBrickShape[i] * height)), 1.0, 1e9));
      brick_[i] = size[axes_[i]] / counts_[i];
    }
  }

  double PlaceCount() const { return static_cast<double>(counts_[0]) * counts_[1] * counts_[2]; }

  int CountBricksAt(std::span<const Vec3> points) const {
    std::vector<BrickPlace> places(points.size());
    std::ranges::transform(points, places.begin(), [this](Vec3 point) {
      BrickPlace place{};
      for (const int i : {2, 1, 0})
        place[i] = static_cast<int>((point[axes_[i]] - low_[axes_[i]]) / brick_[i] + (i == 0 ? ShiftOf(place) : 0));
      return place;
    });
    std::ranges::sort(places);
    return static_cast<int>(std::ranges::unique(places).begin() - places.begin());
  }

  std::vector<Boundary> MakeCells(const Stock& stock) const {
    std::vector<Boundary> cells;
    for (BrickPlace place{}; place[2] < counts_[2]; ++place[2]) {
      for (place[1] = 0; place[1] < counts_[1]; ++place[1]) {
        for (place[0] = 0; place[0] < counts_[0] + ShiftOf(place); ++place[0]) AddCell(stock, place, cells);
      }
    }
    return cells;
  }

 private:
  // Every other course, and every other leaf of a thick wall, starts and ends with half a brick.
  double ShiftOf(const BrickPlace& place) const { return counts_[0] > 1 && (place[1] + place[2]) % 2 == 1 ? 0.5 : 0; }

  void AddCell(const Stock& stock, const BrickPlace& place, std::vector<Boundary>& cells) const {
    Extents box = RoomAround(stock);
    std::vector<FacePlane> joints;
    for (int i = 0; i < 3; ++i) {
      const int axis = axes_[i];
      const double start = place[i] - (i == 0 ? ShiftOf(place) : 0);
      if (start > 0) joints.push_back({-kUnitMatrix[axis], -(box.low[axis] = low_[axis] + start * brick_[i])});
      if (start + 1 < counts_[i])
        joints.push_back({kUnitMatrix[axis], box.high[axis] = low_[axis] + (start + 1) * brick_[i]});
    }
    if (!stock.MayReachInto(box)) return;
    Boundary& cell = cells.emplace_back(Boundary::OfBox(RoomAround(stock)));
    for (const FacePlane& joint : joints) cell.Clip(joint, stock.tolerance);
  }

  Vec3 low_;
  std::array<int, 3> axes_{};  // For each number of a BrickPlace, its axis in the cutting frame.
  BrickPlace counts_{};
  Vec3 brick_{};
};

}  // namespace

// Tries ever smaller bricks, and keeps the size whose count is nearest.
std::vector<Boundary> MakeBrickCells(const Stock& stock, const PatternSettings& settings) {
  Random random(0);
  const std::vector<Vec3> samples =
      stock.Sample(std::max(kSamplesPerBrick * settings.pieces, kMinBrickSamples), [](Vec3) { return 1; }, random);
  double height = Largest(stock.extents.high - stock.extents.low);
  Brickwork best(stock, settings.up, height);
  int best_count = 1;
  double places = 1;
  for (int count = 1; count < settings.pieces && places < kMaxPlacesPerBrick * settings.pieces;) {
    const Brickwork brickwork(stock, settings.up, height *= kSizeStep);
    if (std::exchange(places, brickwork.PlaceCount()) == brickwork.PlaceCount() || 2 * places < settings.pieces)
      continue;
    count = brickwork.CountBricksAt(samples);
    if (std::abs(count - settings.pieces) >= std::abs(best_count - settings.pieces)) continue;
    best = brickwork;
    best_count = count;
  }
  return best.MakeCells(stock);
}

}  // namespace tumble
