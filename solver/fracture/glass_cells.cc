// The pattern of glass. Rays from the focus divide the pane into sectors. The largest shard is then split again and
// again, by another ray if it is wide, and else across. Random points in the stock measure how large a shard is.
#include <algorithm>
#include <numbers>
#include <queue>

#include "solver/fracture/cells.h"
#include "solver/math/principal_axes.h"
#include "solver/math/quat.h"

namespace tumble {
namespace {

constexpr int kSamplesPerShard = 16;
constexpr double kFinestShard = 0.1;  // The size of a shard at the focus, as a fraction of the full size.
constexpr double kShardLength = 3;    // In widths.
constexpr double kJitter = 0.2;       // How far a crack strays from the middle, as a fraction of the shard.
constexpr double kMinShare = 0.15;    // The smallest part that a split may leave.
constexpr double kMaxRays = 20;

struct Shard {
  Boundary cell;
  std::vector<Vec3> samples;  // Relative to the focus, and in the plane of the pane.
  std::array<Vec3, 2> rays;   // The unit directions of its sides, anticlockwise.
};

class Pane {
 public:
  Pane(const Stock& stock, const PatternSettings& settings)
      : axes_(Diagonalize(stock.distribution.covariance).axes),
        focus_(settings.focus.value_or(stock.distribution.centre)),
        tolerance_(stock.tolerance),
        random_(settings.seed) {
    const auto weight = [&](Vec3 point) {
      const double distance = std::min(Length(InPlane(point)) / settings.focus_radius, 1.0);
      return Square(kFinestShard / (kFinestShard + (1 - kFinestShard) * distance));
    };
    Shard whole = {Boundary::OfBox(RoomAround(stock)),
                   stock.Sample(kSamplesPerShard * settings.pieces, weight, random_)};
    for (Vec3& sample : whole.samples) sample = InPlane(sample);
    const int rays = static_cast<int>(std::min(1.3 * std::sqrt(settings.pieces), kMaxRays));
    if (rays < 3) {
      whole.rays = {axes_[1], -axes_[1]};
      shards_.push_back(std::move(whole));
    } else {
      MakeSectors(whole, rays);
    }
  }

  std::vector<Boundary> Shatter(int count) && {
    std::priority_queue<std::pair<std::size_t, std::size_t>> largest;
    for (std::size_t i = 0; i < shards_.size(); ++i) {
      if (!shards_[i].samples.empty()) largest.emplace(shards_[i].samples.size(), i);
    }
    while (std::ssize(largest) < count) {
      const std::size_t index = largest.top().second;
      largest.pop();
      Split(index);
      for (const std::size_t i : {index, shards_.size() - 1}) largest.emplace(shards_[i].samples.size(), i);
    }
    std::vector<Boundary> cells;
    cells.reserve(shards_.size());
    for (Shard& shard : shards_) cells.push_back(std::move(shard.cell));
    return cells;
  }

 private:
  Vec3 InPlane(Vec3 point) const { return point - focus_ - axes_[0] * Dot(point - focus_, axes_[0]); }
  Vec3 LeftOf(Vec3 ray) const { return Cross(axes_[0], ray); }

  // `plane` is relative to the focus.
  void Clip(Shard& shard, const FacePlane& plane) const {
    shard.cell.Clip({plane.normal, plane.offset + Dot(plane.normal, focus_)}, tolerance_);
    std::erase_if(shard.samples, [&](Vec3 sample) { return plane.HeightOf(sample) > 0; });
  }

  void MakeSectors(const Shard& whole, int count) {
    std::vector<Vec3> rays;
    const double first = random_.Between(kJitter, 1 - kJitter);
    for (int i = 0; i < count; ++i) {
      const double turns = (i + first + random_.Between(-kJitter, kJitter)) / count - 0.5;
      rays.push_back(Rotate(FromRotationVector(axes_[0] * (2 * std::numbers::pi * turns)), axes_[2]));
    }
    for (int i = 0; i < count; ++i) {
      Shard& sector = shards_.emplace_back(whole);
      sector.rays = {rays[i], rays[(i + 1) % count]};
      Clip(sector, {-LeftOf(sector.rays[0]), 0});
      Clip(sector, {LeftOf(sector.rays[1]), 0});
    }
  }

  Vec3 RayWithin(const Shard& shard) {
    const double share = 0.5 + random_.Between(-kJitter, kJitter);
    const auto& [right, left] = shard.rays;
    return Normalized(Dot(right, left) < -0.99 ? LeftOf(right) : right * share + left * (1 - share));
  }

  void Split(std::size_t index) {
    Shard& shard = shards_[index];
    const auto [inner, outer] = std::ranges::minmax(shard.samples, {}, LengthSquared);
    const double width = Length(shard.rays[1] - shard.rays[0]) * (Length(inner) + Length(outer)) / 2;
    const Vec3 ray = RayWithin(shard);
    FacePlane crack = {LeftOf(ray), 0};
    const auto share_behind = [&] {
      const auto behind = std::ranges::count_if(shard.samples, [&](Vec3 at) { return crack.HeightOf(at) <= 0; });
      return static_cast<double>(behind) / static_cast<double>(shard.samples.size());
    };
    const bool is_radial =
        width * kShardLength > 2 * (Length(outer) - Length(inner)) && std::abs(share_behind() - 0.5) < 0.5 - kMinShare;
    if (!is_radial) {
      const auto along = [&](Vec3 sample) { return Dot(sample, ray); };
      const auto middle = shard.samples.begin() + std::ssize(shard.samples) / 2;
      std::ranges::sort(shard.samples, {}, along);
      crack = {ray, (along(*(middle - 1)) + along(*middle)) / 2};
    }
    Shard other = shard;
    Clip(shard, crack);
    Clip(other, {-crack.normal, -crack.offset});
    if (is_radial) shard.rays[1] = other.rays[0] = ray;
    shards_.push_back(std::move(other));
  }

  Mat3 axes_;  // The first is the pane's normal.
  Vec3 focus_;
  double tolerance_;
  Random random_;
  std::vector<Shard> shards_;
};

}  // namespace

std::vector<Boundary> MakeGlassCells(const Stock& stock, const PatternSettings& settings) {
  return Pane(stock, settings).Shatter(settings.pieces);
}

}  // namespace tumble
