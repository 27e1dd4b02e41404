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

constexpr double kAxisPreference = 1e-4;  // Sizes. Rounding must not swap axes: a's faces, then b's, then edges.
constexpr double kParallelEdges = 1e-8;   // Squared sine.
constexpr double kFlatCosine = 0.9995;    // An edge axis this near a face's normal is that face.
constexpr double kTippingCosine = 0.9;    // Edges this near a face's normal may soon tip onto the face.
constexpr double kEndless = 1e150;

// Where each edge of a face enters and leaves the other face, that face's corners, and a lone point.
constexpr int kFirstCorner = 8;
constexpr int kLonePoint = 12;
constexpr int kCandidates = 13;

// As they follow each other in CollisionQuery.
template <class T>
struct TolerancesOf {
  T margin;
  T size;
};

// One of three axes in each lane.
struct Choice {
  LaneMask first;
  LaneMask second;  // Unless it is the first.

  static HWY_INLINE Choice Largest(const Vec3Lanes& a) { return {hn::And(a.x >= a.y, a.x >= a.z), a.y >= a.z}; }
  static HWY_INLINE Choice Numbered(Lanes index) { return {index == Zero(), index == Splat(1)}; }

  // The chosen one, or that which comes `after` it.
  HWY_INLINE Lanes Of(const Vec3Lanes& a, int after = 0) const {
    return hn::IfThenElse(first, a[after], hn::IfThenElse(second, a[(after + 1) % 3], a[(after + 2) % 3]));
  }
  HWY_INLINE Vec3Lanes Of(const Mat3Lanes& m, int after = 0) const {
    return Select(first, m[after], Select(second, m[(after + 1) % 3], m[(after + 2) % 3]));
  }
};

HWY_INLINE Mat3Lanes Either(LaneMask mask, const Mat3Lanes& yes, const Mat3Lanes& no) {
  return {{Select(mask, yes[0], no[0]), Select(mask, yes[1], no[1]), Select(mask, yes[2], no[2])}};
}

HWY_INLINE Vec3Lanes Corner(const Mat3Lanes& axes, const Vec3Lanes& half, const Vec3Lanes& direction) {
  const Vec3Lanes local = TransposeTimes(axes, direction);
  return axes * Scale(half, {SignOf(local.x), SignOf(local.y), SignOf(local.z)});
}

// Finite, whatever the sign of a zero.
HWY_INLINE Lanes Reciprocal(Lanes x) {
  return Splat(1) / hn::IfThenElse(hn::Abs(x) < Splat(1 / kEndless), Splat(1 / kEndless), x);
}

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
    const LaneMask near = found_.separation <= tolerances_.margin;
    found_.points = Zero();
    if (Any(near)) FindPoints(near);
    for (int lane = 0; lane < std::ssize(boxes_); ++lane) Report(lane, manifolds[lane]);
  }

 private:
  template <class T>
  struct FoundOf {
    Vec3Of<T> normal;
    T separation;
    T points;    // One bit for each candidate that counts.
    T min_step;  // Of the gaps along the faces' normals, that nearest to 0.
  };

  HWY_INLINE Vec3Lanes TowardsB(const Vec3Lanes& axis) const { return axis * SignOf(Dot(axis, offset_)); }

  HWY_INLINE void FindAxis() {
    Mat3Lanes cosines;  // b's axes in a's frame.
    Mat3Lanes spans;
    for (int j = 0; j < 3; ++j) {
      cosines[j] = TransposeTimes(axes_a_, axes_b_[j]);
      spans[j] = Abs(cosines[j]);
    }
    const Vec3Lanes offset_in_a = TransposeTimes(axes_a_, offset_);
    gaps_a_ = Abs(offset_in_a) - half_a_ - spans * half_b_;
    gaps_b_ = Abs(TransposeTimes(axes_b_, offset_)) - half_b_ - TransposeTimes(spans, half_a_);
    const auto largest = [](const Vec3Lanes& a) HWY_ATTR { return hn::Max(hn::Max(a.x, a.y), a.z); };
    const auto nearest_zero = [&](const Vec3Lanes& a) HWY_ATTR { return hn::Neg(largest(-Abs(a))); };
    found_.min_step = hn::Min(nearest_zero(gaps_a_), nearest_zero(gaps_b_));

    const Lanes preference = tolerances_.size * Splat(kAxisPreference);
    face_of_b_ = largest(gaps_b_) > largest(gaps_a_) + preference;
    const Vec3Lanes gaps = Select(face_of_b_, gaps_b_, gaps_a_);
    face_ = Choice::Largest(gaps);
    face_axes_ = Either(face_of_b_, axes_b_, axes_a_);
    face_normal_ = TowardsB(face_.Of(face_axes_));

    const Lanes edge_separation = FindEdges(cosines, spans, offset_in_a);
    edge_wins_ = edge_separation > largest(gaps) + preference;
    const Vec3Lanes across = Cross(edge_a_.Of(axes_a_), edge_b_.Of(axes_b_));
    found_.normal = Select(edge_wins_, TowardsB(across * (Splat(1) / Length(across))), face_normal_);
    found_.separation = hn::IfThenElse(edge_wins_, edge_separation, largest(gaps));
  }

  // Compares signed squares, which takes one root instead of nine.
  HWY_INLINE Lanes FindEdges(const Mat3Lanes& cosines, const Mat3Lanes& spans, const Vec3Lanes& offset_in_a) {
    Lanes best = Splat(-kEndless);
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
        const Lanes reach = Fma(half_a_[i1], spans[j][i2], half_a_[i2] * spans[j][i1]) +
                            Fma(half_b_[j1], spans[j2][i], half_b_[j2] * spans[j1][i]);
        const Lanes squared = (distance - reach) * hn::Abs(distance - reach) / sine_squared;
        const LaneMask better = hn::And(sine_squared >= Splat(kParallelEdges), squared > best);
        best = hn::IfThenElse(better, squared, best);
        index_a = hn::IfThenElse(better, Splat(i), index_a);
        index_b = hn::IfThenElse(better, Splat(j), index_b);
      }
    }
    edge_a_ = Choice::Numbered(index_a);
    edge_b_ = Choice::Numbered(index_b);
    return hn::Sqrt(hn::Abs(best)) * SignOf(best);
  }

  // A candidate that does not exist has an endless gap. Where edges cross, that point takes the place of the deepest
  // clipped one. The others stay, as points that may touch next.
  HWY_INLINE void FindPoints(LaneMask near) {
    const Lanes cosine = Dot(found_.normal, face_normal_);
    ClipFaces();
    Lanes least = Splat(kEndless);
    for (int i = 0; i < kLonePoint; ++i) least = hn::Min(least, candidates_[i].gap);
    const LaneMask clipped = hn::And(hn::And(near, cosine > Splat(kTippingCosine)), least < Splat(kEndless));
    const LaneMask crossed = hn::AndNot(hn::And(clipped, cosine >= Splat(kFlatCosine)), edge_wins_);
    const LaneMask lone = hn::And(near, hn::Or(crossed, hn::Not(clipped)));
    if (Any(lone)) candidates_[kLonePoint] = {LonePoint(), found_.separation};

    found_.points = hn::IfThenElseZero(lone, Splat(1U << kLonePoint));
    LaneMask to_replace = crossed;
#pragma GCC unroll 12
    for (int i = 0; i < kLonePoint; ++i) {
      Lanes& gap = candidates_[i].gap;
      const LaneMask replaced = hn::And(to_replace, gap == least);
      to_replace = hn::AndNot(replaced, to_replace);
      gap = hn::IfThenElse(crossed, Fma(gap - least, cosine, found_.separation), gap);
      const LaneMask counts = hn::AndNot(replaced, hn::And(clipped, gap <= tolerances_.margin));
      found_.points = found_.points + hn::IfThenElseZero(counts, Splat(1U << i));
    }
  }

  // Cuts the other box's most opposed face to the outline of the best face, edge by edge (Liang and Barsky).
  HWY_INLINE void ClipFaces() {
    const Mat3Lanes frame = {
        // Z points out of the face.
        {face_.Of(face_axes_, 1), face_.Of(face_axes_, 2), Select(face_of_b_, -face_normal_, face_normal_)}};
    const Mat3Lanes other_axes = Either(face_of_b_, axes_a_, axes_b_);
    const Vec3Lanes other_half = Select(face_of_b_, half_a_, half_b_);
    const Vec3Lanes slopes = TransposeTimes(other_axes, frame[2]);
    const Choice opposed = Choice::Largest(Abs(slopes));
    const auto side = [&](int after) HWY_ATTR { return opposed.Of(other_axes, after) * opposed.Of(other_half, after); };
    const Vec3Lanes centre =
        TransposeTimes(frame, SubScaled(Select(face_of_b_, -offset_, offset_), side(0), SignOf(opposed.Of(slopes))));
    const Vec3Lanes u = TransposeTimes(frame, side(1));
    const Vec3Lanes v = TransposeTimes(frame, side(2));

    const Vec3Lanes half = Select(face_of_b_, half_b_, half_a_);
    const Lanes wide = Fma(tolerances_.size, Splat(kFaceOverhang), face_.Of(half, 1));
    const Lanes tall = Fma(tolerances_.size, Splat(kFaceOverhang), face_.Of(half, 2));
    const Lanes height = face_.Of(half);
    const Vec3Lanes origin = Select(face_of_b_, frame[2] * height, -offset_);
    const auto set = [&](int index, LaneMask exists, const Vec3Lanes& point) HWY_ATTR {
      const Vec3Lanes flat = AddScaled(AddScaled(origin, frame[0], point.x), frame[1], point.y);
      candidates_[index] = {AddScaled(flat, frame[2], hn::IfThenZeroElse(face_of_b_, point.z)),
                            hn::IfThenElse(exists, point.z - height, Splat(kEndless))};
    };

    // Two opposite edges, each from -1 to 1 times `along` about its middle.
    const auto clip_edges = [&](int index, const Vec3Lanes& out, const Vec3Lanes& along) HWY_ATTR {
      const Lanes per_x = Reciprocal(along.x);
      const Lanes per_y = Reciprocal(along.y);
#pragma GCC unroll 2
      for (int edge = 0; edge < 2; ++edge) {
        const Lanes way = Splat(1 - 2 * edge);
        const Vec3Lanes middle = AddScaled(centre, out, way);
        const Lanes x = middle.x * SignOf(per_x * way);
        const Lanes y = middle.y * SignOf(per_y * way);
        const Lanes enters =
            hn::Max(Splat(-1), hn::Neg(hn::Min((wide + x) * hn::Abs(per_x), (tall + y) * hn::Abs(per_y))));
        const Lanes leaves = hn::Min((wide - x) * hn::Abs(per_x), (tall - y) * hn::Abs(per_y));
        const LaneMask meets = enters < hn::Min(leaves, Splat(1));
        set(index + 2 * edge, meets, AddScaled(middle, along, enters * way));
        set(index + 2 * edge + 1, hn::And(meets, leaves < Splat(1)), AddScaled(middle, along, leaves * way));
      }
    };
    clip_edges(0, u, v);
    clip_edges(4, v, -u);

    const Lanes per_area = Splat(1) / Fnma(u.y, v.x, u.x * v.y);
#pragma GCC unroll 4
    for (int corner = 0; corner < 4; ++corner) {
      const Lanes x = corner % 2 == 0 ? wide : hn::Neg(wide);
      const Lanes y = corner % 3 == 0 ? tall : hn::Neg(tall);
      const Lanes along_u = Fnma(y - centre.y, v.x, (x - centre.x) * v.y) * per_area;
      const Lanes along_v = Fnma(x - centre.x, u.y, (y - centre.y) * u.x) * per_area;
      set(kFirstCorner + corner, hn::Max(hn::Abs(along_u), hn::Abs(along_v)) < Splat(1),
          {x, y, Fma(along_v, v.z, Fma(along_u, u.z, centre.z))});
    }
  }

  // Where the two best edges cross, or else the corner of b that lies farthest against the normal.
  HWY_INLINE Vec3Lanes LonePoint() const {
    const Vec3Lanes along_b = edge_b_.Of(axes_b_);
    const Vec3Lanes corner_b = Corner(axes_b_, half_b_, -found_.normal);
    const Vec3Lanes middle_b = SubScaled(corner_b, along_b, Dot(corner_b, along_b));
    const Vec3Lanes between = Corner(axes_a_, half_a_, found_.normal) - (offset_ + middle_b);
    const Vec3Lanes across_a = Cross(edge_a_.Of(axes_a_), found_.normal);
    const Lanes length = edge_b_.Of(half_b_);
    const Lanes distance = Within(Dot(between, across_a) / Dot(along_b, across_a), hn::Neg(length), length);
    return Select(edge_wins_, AddScaled(middle_b, along_b, distance), corner_b);
  }

  HWY_INLINE void Report(int lane, Manifold& manifold) const {
    const CollisionQuery& boxes = boxes_[lane];
    const auto found = LaneOf<FoundOf>(found_, lane);
    manifold.normal = found.normal;
    manifold.separation = found.separation;
    manifold.count = 0;
    const bool may_graze = found.min_step < kGrazeDepth * boxes.size && !boxes.loaded;
    if (found.points == 0 || (may_graze && OnlyGrazes(lane, found.normal))) return;
    std::array<ManifoldPoint, kCandidates> points;
    std::size_t count = 0;
    for (auto bits = static_cast<unsigned>(found.points); bits != 0; bits &= bits - 1) {
      points[count++] = LaneOf<ManifoldPointOf>(candidates_[std::countr_zero(bits)], lane);
    }
    KeepBestPoints(std::span(points).first(count), boxes, manifold);
  }

  bool OnlyGrazes(int lane, Vec3 normal) const {
    const CollisionQuery& boxes = boxes_[lane];
    const auto any_grazes = [&](const Mat3& axes, Vec3 gaps) {
      return std::ranges::any_of(std::array{0, 1, 2}, [&](int i) {
        const Vec3 axis = axes[i] * tumble::SignOf(tumble::Dot(axes[i], boxes.offset));
        return GrazeAlong(axis, normal, boxes.approach, boxes.size, gaps[i]);
      });
    };
    return any_grazes(boxes.axes_a, LaneOf<Vec3Of>(gaps_a_, lane)) ||
           any_grazes(boxes.axes_b, LaneOf<Vec3Of>(gaps_b_, lane));
  }

  Mat3Lanes axes_a_;
  Mat3Lanes axes_b_;
  Vec3Lanes half_a_;
  Vec3Lanes half_b_;
  Vec3Lanes offset_;
  TolerancesOf<Lanes> tolerances_;
  Vec3Lanes gaps_a_;  // The separation along each of a's axes.
  Vec3Lanes gaps_b_;
  Mat3Lanes face_axes_;  // Of the box with the best face.
  Vec3Lanes face_normal_;
  FoundOf<Lanes> found_;
  std::array<ManifoldPointOf<Lanes>, kCandidates> candidates_;
  LaneMask face_of_b_;
  LaneMask edge_wins_;
  Choice face_;
  Choice edge_a_;
  Choice edge_b_;
  std::span<const CollisionQuery> boxes_;
};

HWY_FLATTEN void CollideInLanes(std::span<const CollisionQuery> boxes, std::span<Manifold> manifolds) {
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
