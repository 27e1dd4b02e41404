#include "solver/collision/box_box.h"

#include <algorithm>
#include <array>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/collision/box_box.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/math/gather-inl.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

// A later axis must win by this fraction of the size, so that rounding does not switch between axes. The order is a's
// faces, b's faces, then edges.
constexpr double kAxisPreference = 1e-4;
constexpr double kParallelEdges = 1e-8;  // The squared sine below which two edges give no axis.
constexpr double kFlatCosine = 0.9995;   // An edge axis this close to the face normal is treated as a face contact.
constexpr double kTippingCosine = 0.9;   // An edge axis this close to the face normal also gets the clipped points.
constexpr double kHuge = 1e150;          // Stands in for infinity, and has a finite square.

// The candidate contact points. 0 to 7 are where each edge of the incident face enters and leaves the reference face, 8
// to 11 are the corners of the reference face, and 12 is the result of SinglePoint().
constexpr int kFirstCorner = 8;
constexpr int kSinglePoint = 12;
constexpr int kCandidates = 13;

// Mirrors two adjacent members of CollisionQuery, so that they can be gathered together.
template <class T>
struct TolerancesOf {
  T margin;
  T size;
};

// Selects one of three axes in each lane. If neither mask is set, it selects the third.
struct AxisChoice {
  LaneMask first;
  LaneMask second;  // Ignored where `first` is set.

  static HWY_INLINE AxisChoice Largest(const Vec3Lanes& a) { return {hn::And(a.x >= a.y, a.x >= a.z), a.y >= a.z}; }
  static HWY_INLINE AxisChoice FromIndex(Lanes index) { return {index == Zero(), index == Splat(1)}; }

  // The selected component or column, or the one that is `after` places later, cyclically.
  HWY_INLINE Lanes Of(const Vec3Lanes& a, int after = 0) const {
    return hn::IfThenElse(first, a[after], hn::IfThenElse(second, a[(after + 1) % 3], a[(after + 2) % 3]));
  }
  HWY_INLINE Vec3Lanes Of(const Mat3Lanes& m, int after = 0) const {
    return Select(first, m[after], Select(second, m[(after + 1) % 3], m[(after + 2) % 3]));
  }
};

HWY_INLINE Mat3Lanes SelectAxes(LaneMask mask, const Mat3Lanes& yes, const Mat3Lanes& no) {
  return {{Select(mask, yes[0], no[0]), Select(mask, yes[1], no[1]), Select(mask, yes[2], no[2])}};
}

HWY_INLINE Vec3Lanes SupportCorner(const Mat3Lanes& axes, const Vec3Lanes& half, const Vec3Lanes& direction) {
  const Vec3Lanes local = TransposeTimes(axes, direction);
  return axes * Scale(half, {SignOf(local.x), SignOf(local.y), SignOf(local.z)});
}

// 1 / x, but finite and positive for both 0 and -0.
HWY_INLINE Lanes Reciprocal(Lanes x) {
  return Splat(1) / hn::IfThenElse(hn::Abs(x) < Splat(1 / kHuge), Splat(1 / kHuge), x);
}

// Collides up to kWidth pairs. The face with the best axis is the *reference* face, and the most opposed face of the
// other box is the *incident* face.
class BoxPairs {
 public:
  HWY_INLINE explicit BoxPairs(std::span<const CollisionQuery> boxes) : boxes_(boxes) {
    const auto at = [&](int lane) { return &boxes[std::min<std::size_t>(lane, boxes.size() - 1)]; };
    axes_a_ = GatherFrom<Mat3Of>([&](int lane) { return &at(lane)->axes_a; });
    axes_b_ = GatherFrom<Mat3Of>([&](int lane) { return &at(lane)->axes_b; });
    half_a_ = GatherFrom<Vec3Of>([&](int lane) { return &at(lane)->a.half; });
    half_b_ = GatherFrom<Vec3Of>([&](int lane) { return &at(lane)->b.half; });
    offset_ = GatherFrom<Vec3Of>([&](int lane) { return &at(lane)->offset; });
    static_assert(offsetof(CollisionQuery, size) == offsetof(CollisionQuery, margin) + sizeof(double));
    tolerances_ = GatherFrom<TolerancesOf>(
        [&](int lane) { return reinterpret_cast<const TolerancesOf<double>*>(&at(lane)->margin); });
  }

  HWY_INLINE void Collide(std::span<Manifold> manifolds) {
    FindAxis();
    const LaneMask near = result_.separation <= tolerances_.margin;
    result_.points = Zero();
    if (Any(near)) FindPoints(near);
    for (int lane = 0; lane < std::ssize(boxes_); ++lane) WriteManifold(lane, manifolds[lane]);
  }

 private:
  template <class T>
  struct ResultOf {
    Vec3Of<T> normal;
    T separation;
    T points;        // A bit mask of the candidates to keep.
    T min_face_gap;  // The smallest absolute gap along any face normal. A small one may be a seam.
  };

  HWY_INLINE Vec3Lanes TowardsB(const Vec3Lanes& axis) const { return axis * SignOf(Dot(axis, offset_)); }

  HWY_INLINE void FindAxis() {
    Mat3Lanes cosines;  // b's axes in a's frame.
    Mat3Lanes abs_cosines;
    for (int j = 0; j < 3; ++j) {
      cosines[j] = TransposeTimes(axes_a_, axes_b_[j]);
      abs_cosines[j] = Abs(cosines[j]);
    }
    const Vec3Lanes offset_in_a = TransposeTimes(axes_a_, offset_);
    gaps_a_ = Abs(offset_in_a) - half_a_ - abs_cosines * half_b_;
    gaps_b_ = Abs(TransposeTimes(axes_b_, offset_)) - half_b_ - TransposeTimes(abs_cosines, half_a_);
    const auto nearest_zero = [&](const Vec3Lanes& a) HWY_ATTR { return hn::Neg(Largest(-Abs(a))); };
    result_.min_face_gap = hn::Min(nearest_zero(gaps_a_), nearest_zero(gaps_b_));

    const Lanes preference = tolerances_.size * Splat(kAxisPreference);
    face_of_b_ = Largest(gaps_b_) > Largest(gaps_a_) + preference;
    const Vec3Lanes gaps = Select(face_of_b_, gaps_b_, gaps_a_);
    face_ = AxisChoice::Largest(gaps);
    face_axes_ = SelectAxes(face_of_b_, axes_b_, axes_a_);
    face_normal_ = TowardsB(face_.Of(face_axes_));

    const Lanes edge_separation = FindEdgeAxis(cosines, abs_cosines, offset_in_a);
    edge_wins_ = edge_separation > Largest(gaps) + preference;
    const Vec3Lanes across = Cross(edge_a_.Of(axes_a_), edge_b_.Of(axes_b_));
    result_.normal = Select(edge_wins_, TowardsB(across * (Splat(1) / Length(across))), face_normal_);
    result_.separation = hn::IfThenElse(edge_wins_, edge_separation, Largest(gaps));
  }

  // Returns the best separation among the nine edge axes. Comparing signed squares takes one root instead of nine.
  HWY_INLINE Lanes FindEdgeAxis(const Mat3Lanes& cosines, const Mat3Lanes& abs_cosines, const Vec3Lanes& offset_in_a) {
    Lanes best = Splat(-kHuge);
    Lanes index_a = Zero();
    Lanes index_b = Zero();
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
#pragma GCC unroll 3
      for (int j = 0; j < 3; ++j) {
        const int i1 = (i + 1) % 3;
        const int i2 = (i + 2) % 3;
        const int j1 = (j + 1) % 3;
        const int j2 = (j + 2) % 3;
        const Lanes sine_squared = Fma(cosines[j][i1], cosines[j][i1], cosines[j][i2] * cosines[j][i2]);
        const Lanes distance = hn::Abs(Fnma(offset_in_a[i1], cosines[j][i2], offset_in_a[i2] * cosines[j][i1]));
        const Lanes radii = Fma(half_a_[i1], abs_cosines[j][i2], half_a_[i2] * abs_cosines[j][i1]) +
                            Fma(half_b_[j1], abs_cosines[j2][i], half_b_[j2] * abs_cosines[j1][i]);
        const Lanes squared = (distance - radii) * hn::Abs(distance - radii) / sine_squared;
        const LaneMask better = hn::And(sine_squared >= Splat(kParallelEdges), squared > best);
        best = hn::IfThenElse(better, squared, best);
        index_a = hn::IfThenElse(better, Splat(i), index_a);
        index_b = hn::IfThenElse(better, Splat(j), index_b);
      }
    }
    edge_a_ = AxisChoice::FromIndex(index_a);
    edge_b_ = AxisChoice::FromIndex(index_b);
    return hn::Sqrt(hn::Abs(best)) * SignOf(best);
  }

  // Marks the candidates to keep. One that does not exist has a gap of kHuge. In an edge contact, the crossing point
  // replaces the deepest clipped point, and the other clipped points stay as speculative contacts.
  HWY_INLINE void FindPoints(LaneMask near) {
    const Lanes cosine = Dot(result_.normal, face_normal_);
    ClipFaces();
    Lanes min_gap = Splat(kHuge);
    for (int i = 0; i < kSinglePoint; ++i) min_gap = hn::Min(min_gap, candidates_[i].gap);
    const LaneMask clipped = hn::And(hn::And(near, cosine > Splat(kTippingCosine)), min_gap < Splat(kHuge));
    const LaneMask crossed = hn::AndNot(hn::And(clipped, cosine >= Splat(kFlatCosine)), edge_wins_);
    const LaneMask single = hn::And(near, hn::Or(crossed, hn::Not(clipped)));
    if (Any(single)) candidates_[kSinglePoint] = {SinglePoint(), result_.separation};

    result_.points = hn::IfThenElseZero(single, Splat(1U << kSinglePoint));
    LaneMask to_replace = crossed;
#pragma GCC unroll 12
    for (int i = 0; i < kSinglePoint; ++i) {
      Lanes& gap = candidates_[i].gap;
      const LaneMask replaced = hn::And(to_replace, gap == min_gap);
      to_replace = hn::AndNot(replaced, to_replace);
      gap = hn::IfThenElse(crossed, Fma(gap - min_gap, cosine, result_.separation), gap);
      const LaneMask keep = hn::AndNot(replaced, hn::And(clipped, gap <= tolerances_.margin));
      result_.points = result_.points + hn::IfThenElseZero(keep, Splat(1U << i));
    }
  }

  // Clips the incident face to the outline of the reference face, one edge at a time (Liang-Barsky).
  HWY_INLINE void ClipFaces() {
    const Mat3Lanes frame = {
        // Z points out of the reference face.
        {face_.Of(face_axes_, 1), face_.Of(face_axes_, 2), Select(face_of_b_, -face_normal_, face_normal_)}};
    const Mat3Lanes incident_axes = SelectAxes(face_of_b_, axes_a_, axes_b_);
    const Vec3Lanes incident_half = Select(face_of_b_, half_a_, half_b_);
    const Vec3Lanes slopes = TransposeTimes(incident_axes, frame[2]);
    const AxisChoice incident = AxisChoice::Largest(Abs(slopes));
    const auto side = [&](int after)
                          HWY_ATTR { return incident.Of(incident_axes, after) * incident.Of(incident_half, after); };
    const Vec3Lanes centre =
        TransposeTimes(frame, SubScaled(Select(face_of_b_, -offset_, offset_), side(0), SignOf(incident.Of(slopes))));
    const Vec3Lanes u = TransposeTimes(frame, side(1));
    const Vec3Lanes v = TransposeTimes(frame, side(2));

    const Vec3Lanes half = Select(face_of_b_, half_b_, half_a_);
    const Lanes half_x = Fma(tolerances_.size, Splat(kFaceOverhang), face_.Of(half, 1));
    const Lanes half_y = Fma(tolerances_.size, Splat(kFaceOverhang), face_.Of(half, 2));
    const Lanes height = face_.Of(half);
    const Vec3Lanes origin = Select(face_of_b_, frame[2] * height, -offset_);
    const auto set = [&](int index, LaneMask exists, const Vec3Lanes& point) HWY_ATTR {
      const Vec3Lanes flat = AddScaled(AddScaled(origin, frame[0], point.x), frame[1], point.y);
      candidates_[index] = {AddScaled(flat, frame[2], hn::IfThenZeroElse(face_of_b_, point.z)),
                            hn::IfThenElse(exists, point.z - height, Splat(kHuge))};
    };

    // Clips two opposite edges. Their midpoints are at `centre` ± `out`, and each spans ± `along`.
    const auto clip_edges = [&](int index, const Vec3Lanes& out, const Vec3Lanes& along) HWY_ATTR {
      const Lanes inverse_x = Reciprocal(along.x);
      const Lanes inverse_y = Reciprocal(along.y);
#pragma GCC unroll 2
      for (int edge = 0; edge < 2; ++edge) {
        const Lanes sign = Splat(1 - 2 * edge);
        const Vec3Lanes middle = AddScaled(centre, out, sign);
        const Lanes x = middle.x * SignOf(inverse_x * sign);
        const Lanes y = middle.y * SignOf(inverse_y * sign);
        const Lanes enters =
            hn::Max(Splat(-1), hn::Neg(hn::Min((half_x + x) * hn::Abs(inverse_x), (half_y + y) * hn::Abs(inverse_y))));
        const Lanes leaves = hn::Min((half_x - x) * hn::Abs(inverse_x), (half_y - y) * hn::Abs(inverse_y));
        const LaneMask intersects = enters < hn::Min(leaves, Splat(1));
        set(index + 2 * edge, intersects, AddScaled(middle, along, enters * sign));
        set(index + 2 * edge + 1, hn::And(intersects, leaves < Splat(1)), AddScaled(middle, along, leaves * sign));
      }
    };
    clip_edges(0, u, v);
    clip_edges(4, v, -u);

    const Lanes inverse_area = Splat(1) / Fnma(u.y, v.x, u.x * v.y);
#pragma GCC unroll 4
    for (int corner = 0; corner < 4; ++corner) {
      const Lanes x = corner % 2 == 0 ? half_x : hn::Neg(half_x);
      const Lanes y = corner % 3 == 0 ? half_y : hn::Neg(half_y);
      const Lanes along_u = Fnma(y - centre.y, v.x, (x - centre.x) * v.y) * inverse_area;
      const Lanes along_v = Fnma(x - centre.x, u.y, (y - centre.y) * u.x) * inverse_area;
      set(kFirstCorner + corner, hn::Max(hn::Abs(along_u), hn::Abs(along_v)) < Splat(1),
          {x, y, Fma(along_v, v.z, Fma(along_u, u.z, centre.z))});
    }
  }

  // The point on b where the two best edges cross, or for a face axis, the deepest corner of b.
  HWY_INLINE Vec3Lanes SinglePoint() const {
    const Vec3Lanes along_b = edge_b_.Of(axes_b_);
    const Vec3Lanes corner_b = SupportCorner(axes_b_, half_b_, -result_.normal);
    const Vec3Lanes middle_b = SubScaled(corner_b, along_b, Dot(corner_b, along_b));
    const Vec3Lanes between = SupportCorner(axes_a_, half_a_, result_.normal) - (offset_ + middle_b);
    const Vec3Lanes across_a = Cross(edge_a_.Of(axes_a_), result_.normal);
    const Lanes length = edge_b_.Of(half_b_);
    const Lanes distance = Within(Dot(between, across_a) / Dot(along_b, across_a), hn::Neg(length), length);
    return Select(edge_wins_, AddScaled(middle_b, along_b, distance), corner_b);
  }

  HWY_INLINE void WriteManifold(int lane, Manifold& manifold) const {
    const CollisionQuery& boxes = boxes_[lane];
    TUMBLE_ASSERT(boxes.a.type == ColliderType::kBox && boxes.b.type == ColliderType::kBox);
    const auto result = LaneOf<ResultOf>(result_, lane);
    manifold.normal = result.normal;
    manifold.separation = result.separation;
    manifold.count = 0;
    const bool may_be_ghost = result.min_face_gap < kMaxSeamHeight * boxes.size && !boxes.loaded;
    if (result.points == 0 || (may_be_ghost && IsGhost(lane, result.normal))) return;
    std::array<ManifoldPoint, kCandidates> points;
    std::size_t count = 0;
    for (auto bits = static_cast<unsigned>(result.points); bits != 0; bits &= bits - 1) {
      points[count++] = LaneOf<ManifoldPointOf>(candidates_[std::countr_zero(bits)], lane);
    }
    ReduceManifold(std::span(points).first(count), boxes, manifold);
  }

  bool IsGhost(int lane, Vec3 normal) const {
    const CollisionQuery& boxes = boxes_[lane];
    const auto any_ghost = [&](const Mat3& axes, Vec3 gaps) {
      return std::ranges::any_of(std::array{0, 1, 2}, [&](int i) {
        const Vec3 axis = axes[i] * tumble::SignOf(tumble::Dot(axes[i], boxes.offset));
        return IsGhostAlong(axis, normal, boxes.approach, boxes.size, gaps[i]);
      });
    };
    return any_ghost(boxes.axes_a, LaneOf<Vec3Of>(gaps_a_, lane)) ||
           any_ghost(boxes.axes_b, LaneOf<Vec3Of>(gaps_b_, lane));
  }

  Mat3Lanes axes_a_;
  Mat3Lanes axes_b_;
  Vec3Lanes half_a_;
  Vec3Lanes half_b_;
  Vec3Lanes offset_;
  TolerancesOf<Lanes> tolerances_;
  Vec3Lanes gaps_a_;  // The separation along each of a's axes.
  Vec3Lanes gaps_b_;
  Mat3Lanes face_axes_;  // The axes of the box that has the reference face.
  Vec3Lanes face_normal_;
  ResultOf<Lanes> result_;
  std::array<ManifoldPointOf<Lanes>, kCandidates> candidates_;
  LaneMask face_of_b_;  // Whether the reference face is b's.
  LaneMask edge_wins_;  // Whether the best axis is the cross product of two edges.
  AxisChoice face_;
  AxisChoice edge_a_;
  AxisChoice edge_b_;
  std::span<const CollisionQuery> boxes_;
};

HWY_FLATTEN void CollideInLanes(std::span<const CollisionQuery> boxes, std::span<Manifold> manifolds) {
  TUMBLE_ASSERT(manifolds.size() >= boxes.size());
  for (std::size_t first = 0; first < boxes.size(); first += kWidth) {
    BoxPairs(boxes.subspan(first, std::min<std::size_t>(kWidth, boxes.size() - first)))
        .Collide(manifolds.subspan(first));
  }
}

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(CollideInLanes);

void CollideBoxes(std::span<const CollisionQuery> boxes, std::span<Manifold> manifolds) {
  HWY_DYNAMIC_DISPATCH(CollideInLanes)(boxes, manifolds);
}

}  // namespace tumble
#endif
