#include "client/io/common/fractured_body.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "solver/geometry/key_track.h"

namespace tumble::client {
namespace {

constexpr double kVisibleShare = 1e-5;  // Of the distance between two pieces, or of the size of one.

std::optional<int> PieceNumberOf(const FracturedBody& body, absl::string_view id) {
  int piece = 0;
  const bool is_own = absl::ConsumePrefix(&id, body.id) && absl::ConsumePrefix(&id, "/") &&
                      absl::SimpleAtoi(id, &piece) && piece >= 0 && piece < body.size();
  return is_own ? std::optional(piece) : std::nullopt;
}

// The bounds of each piece's inner faces, in the cutting frame. Those of neighbours overlap.
std::vector<Aabb> BoundsOfCracks(const FracturedBody& body) {
  std::vector<Aabb> boxes;
  for (int piece = 0; piece < body.size(); ++piece) {
    const std::vector<Vec3>& points = body.inside.of_piece[piece].points;
    const auto [low, high] = points.empty() ? Extents{} : ExtentsOf(points);
    const Vec3 margin = Replicate(kVisibleShare * Length(high - low));
    boxes.push_back(RoundOutwards(body.centres[piece] + low - margin, body.centres[piece] + high + margin));
  }
  return boxes;
}

bool StillFit(const FracturedBody& body, int a, int b, const Recording& recording, int sample) {
  const Affine of_a = recording.At(body.first + a, sample);
  const Affine of_b = recording.At(body.first + b, sample);
  const Vec3 apart = of_a.linear * (body.centres[b] - body.centres[a]);
  return Length(of_b.origin - of_a.origin - apart) <= kVisibleShare * Length(apart) &&
         AreClose(of_a.linear, of_b.linear, kVisibleShare);
}

}  // namespace

std::vector<int> FracturedBody::FirstCrackedSamples(const Recording& recording, const BakeOutcome& outcome) const {
  std::vector<int> cracked(size(), recording.sample_count());
  const auto crack = [&cracked](int a, int b, int sample) {
    for (const int piece : {a, b}) cracked[piece] = std::min(cracked[piece], sample);
  };
  for (const v1::Break& event : outcome.breaks) {
    const std::optional<int> a = PieceNumberOf(*this, event.a());
    const std::optional<int> b = PieceNumberOf(*this, event.b());
    if (!a || !b || !event.joint().empty()) continue;
    const std::vector<double>& times = recording.times();
    crack(*a, *b, static_cast<int>(std::ranges::lower_bound(times, event.time() - kTimeTolerance) - times.begin()));
  }

  // Pieces also part without a break: when a bond bends or lets go, or if they were never glued.
  const std::vector<Aabb> boxes = BoundsOfCracks(*this);
  BoxTree tree;
  tree.Update(boxes, {});
  std::vector<std::pair<int, int>> pairs;
  std::vector<int> neighbours;
  for (int a = 0; a < size(); ++a) {
    neighbours.clear();
    tree.Query(boxes[a], neighbours);
    for (const int b : neighbours) {
      if (a < b) pairs.emplace_back(a, b);
    }
  }
  for (int sample = 0; !pairs.empty(); ++sample) {  // Sample by sample, since neighbours lie far apart on disk.
    std::erase_if(pairs, [&](auto pair) { return sample >= std::max(cracked[pair.first], cracked[pair.second]); });
    for (const auto& [a, b] : pairs) {
      if (!StillFit(*this, a, b, recording, sample)) crack(a, b, sample);
    }
  }
  return cracked;
}

}  // namespace tumble::client
