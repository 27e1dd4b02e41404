#include "solver/collision/simplex.h"

namespace tumble {

// The best so far of the faces of the simplex that hold its newest corner. Those without it were no nearer before.
struct Simplex::Choice {
  const Corner& newest;
  Corner nearest;
  std::array<const Corner*, 2> others{};
  int count = -1;  // Of `others`, or -1 if nothing was nearer.

  void Offer(const Corner& point, int other_count, const Corner* first = nullptr, const Corner* second = nullptr) {
    if (LengthSquared(point.difference) >= LengthSquared(nearest.difference)) return;
    nearest = point;
    others = {first, second};
    count = other_count;
  }

  void OfferEdge(const Corner& other) {
    const Vec3 edge = other.difference - newest.difference;
    const double along = -Dot(newest.difference, edge);
    if (along <= 0 || along >= LengthSquared(edge)) return;
    const double share = along / LengthSquared(edge);
    Offer({newest.difference + edge * share, newest.on_b + (other.on_b - newest.on_b) * share}, 1, &other);
  }

  void OfferTriangle(const Corner& first, const Corner& second) {
    if (const std::optional<Foot> foot = FootOn(newest, first, second)) Offer(foot->point, 2, &first, &second);
  }
};

namespace {

bool Encloses(Vec3 a, Vec3 b, Vec3 c, Vec3 d) {
  const auto volume = [](Vec3 x, Vec3 y, Vec3 z) { return Dot(x, Cross(y, z)); };
  const double whole = volume(b - a, c - a, d - a);
  if (Square(whole) <= 1e-24 * LengthSquared(b - a) * LengthSquared(c - a) * LengthSquared(d - a)) return false;
  const double sign = SignOf(whole);
  return sign * volume(b, c, d) > 0 && sign * volume(a, d, c) > 0 && sign * volume(a, b, d) > 0 &&
         sign * volume(a, c, b) > 0;
}

}  // namespace

[[gnu::flatten]] bool Simplex::Add(const Corner& corner) {
  if (count_ == 3 &&
      Encloses(corners_[0].difference, corners_[1].difference, corners_[2].difference, corner.difference)) {
    count_ = 4;
    return true;
  }
  Choice choice = {corner, nearest_};
  for (int i = 0; i < count_; ++i) {
    for (int j = 0; j < i; ++j) choice.OfferTriangle(corners_[i], corners_[j]);
  }
  if (count_ == 3 || choice.count < 0) {
    for (int i = 0; i < count_; ++i) choice.OfferEdge(corners_[i]);
    choice.Offer(corner, 0);
  }
  if (choice.count < 0) return false;
  // The second of two others comes before the first, so neither is overwritten before it is read.
  if (choice.count == 2) corners_[0] = *choice.others[1];
  if (choice.count > 0) corners_[choice.count - 1] = *choice.others[0];
  corners_[choice.count] = corner;
  count_ = choice.count + 1;
  nearest_ = choice.nearest;
  return true;
}

}  // namespace tumble
