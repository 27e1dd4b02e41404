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

  // The point comes from the normal, which keeps its direction true however near the origin is.
  void OfferTriangle(const Corner& first, const Corner& second) {
    const Vec3 u = first.difference - newest.difference;
    const Vec3 v = second.difference - newest.difference;
    const Vec3 normal = Cross(u, v);
    const double area = LengthSquared(normal);
    const double along_u = Dot(Cross(v, newest.difference), normal);
    const double along_v = Dot(Cross(newest.difference, u), normal);
    if (along_u <= 0 || along_v <= 0 || along_u + along_v >= area) return;
    if (area < 1e-22 * LengthSquared(u) * LengthSquared(v)) return;
    Offer(
        {normal * (Dot(newest.difference, normal) / area),
         newest.on_b + (first.on_b - newest.on_b) * (along_u / area) + (second.on_b - newest.on_b) * (along_v / area)},
        2, &first, &second);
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

bool Simplex::Add(const Corner& corner) {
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
  std::array<Corner, 4> kept = {corner};
  for (int i = 0; i < choice.count; ++i) kept[i + 1] = *choice.others[i];
  corners_ = kept;
  count_ = choice.count + 1;
  nearest_ = choice.nearest;
  return true;
}

}  // namespace tumble
