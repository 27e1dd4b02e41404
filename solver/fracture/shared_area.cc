#include "solver/fracture/shared_area.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

constexpr int kManyFaces = 64;
constexpr double kMeetingCosine = 0.985;  // Faces meet only if they are opposite to within 10°.
constexpr double kParallelCosine = 0.999999;
constexpr double kOverlapShare = 1e-5;    // Of a solid's diagonal. Less overlap is rounding.
constexpr double kMinSlenderness = 1e-6;  // A floor on a section's smaller moment, as a fraction of the larger.

using Form = ContactSurface::Form;

bool IsConvexForm(Form form) { return form == Form::kConvex || form == Form::kRound; }

// Keeps the part of a polygon that is over a face, and no further than `gap` from it.
bool ClipToFace(std::vector<Vec3>& polygon, const ContactSurface& surface, int face, double gap) {
  const auto [normal, offset] = surface.planes[face];
  if (!ClipPolygon(polygon, {normal, offset + gap}) || !ClipPolygon(polygon, {-normal, gap - offset})) return false;
  const std::span<const int> corners = surface.mesh.CornersOf(face);
  for (int last = corners.back(); const int corner : corners) {
    const Vec3 point = surface.mesh.points[corner];
    const Vec3 outwards = Cross(point - surface.mesh.points[std::exchange(last, corner)], normal);
    if (!ClipPolygon(polygon, {outwards, Dot(outwards, point)})) return false;
  }
  return true;
}

// Of a concave solid, a face counts whole if its middle is inside.
bool ClipToSolid(std::vector<Vec3>& polygon, const ContactSurface& solid, double margin) {
  if (IsConvexForm(solid.form)) {
    return std::ranges::all_of(solid.planes, [&](const FacePlane& plane) {
      return LengthSquared(plane.normal) == 0 || ClipPolygon(polygon, {plane.normal, plane.offset + margin});
    });
  }
  Vec3 middle{};
  for (const Vec3& point : polygon) middle += point / static_cast<double>(polygon.size());
  return WindingNumber(solid.mesh, solid.tree, middle + NormalizedOr(AreaOf(polygon), {}) * margin) > 0;
}

}  // namespace

ContactSurface::ContactSurface(PolygonMesh polygons, Form its_form, int flat_faces)
    : mesh(std::move(polygons)), form(its_form), flat(flat_faces), extents(ExtentsOf(mesh.points)) {
  const double least = Square(kOverlapShare) * LengthSquared(extents.high - extents.low);
  for (int face = 0; face < mesh.size(); ++face) {
    const Vec3 area = mesh.AreaOf(face);
    const Vec3 normal = Length(area) > least ? Normalized(area) : Vec3{};
    planes.push_back({normal, Dot(normal, mesh.points[mesh.CornersOf(face)[0]])});
  }
  if (mesh.size() > kManyFaces || form == Form::kConcave) tree = mesh.MakeTree();
}

std::vector<int> ContactSurface::FacesNear(const Extents& box, double margin) const {
  if (mesh.size() <= kManyFaces) return IndicesBelow(mesh.size());
  std::vector<int> faces;
  tree.Query(RoundOutwards(box.low - Replicate(margin), box.high + Replicate(margin)), faces);
  std::ranges::sort(faces);
  return faces;
}

Vec3 SharedArea::Patch::VectorArea() const {
  Vec3 sum{};
  for (const std::vector<Vec3>& polygon : polygons) sum += AreaOf(polygon);
  return sum;
}

// An open mesh has no inside, so either side of its faces will do.
SharedArea::Patch SharedArea::FindMeetingFaces(const ContactSurface& a, const ContactSurface& b, double gap,
                                               bool& parallel) {
  Patch patch;
  const bool two_sided = a.form == Form::kOpen || b.form == Form::kOpen;
  const std::vector<int> all_near = b.FacesNear(a.extents, gap);
  const bool are_many = std::ssize(all_near) > kManyFaces;
  std::vector<int> near = all_near;
  for (const int face : a.FacesNear(b.extents, gap)) {
    if (face >= a.flat) break;
    if (are_many) near = b.FacesNear(a.mesh.ExtentsOf(face), gap);
    for (const int other : near) {
      const double cosine = -Dot(a.planes[face].normal, b.planes[other].normal);
      if (other >= b.flat || (two_sided ? std::abs(cosine) : cosine) < kMeetingCosine) continue;
      std::vector<Vec3> polygon = a.mesh.PointsOf(face);
      if (!ClipToFace(polygon, b, other, gap)) continue;
      if (cosine < 0 && a.form == Form::kOpen) std::ranges::reverse(polygon);
      parallel = parallel && std::abs(cosine) > kParallelCosine;
      patch.polygons.push_back(std::move(polygon));
    }
  }
  return patch;
}

// The part of one surface that is inside the other solid spans the curve in which they cross. Something round touches
// at only a point or a line, so it is taken to be larger by the gap.
SharedArea::Patch SharedArea::FindOverlap(const ContactSurface& a, const ContactSurface& b, double gap) {
  const bool b_clips = std::pair(b.form, b.mesh.size()) <= std::pair(a.form, a.mesh.size());
  const ContactSurface& solid = b_clips ? b : a;
  const ContactSurface& surface = b_clips ? a : b;
  Patch patch = {.is_projected = true};
  if (solid.form == Form::kOpen) return patch;
  const auto diagonal = [](const ContactSurface& of) { return Length(of.extents.high - of.extents.low); };
  const double margin =
      a.form == Form::kRound || b.form == Form::kRound ? gap : -kOverlapShare * std::min(diagonal(a), diagonal(b));
  for (const int face : surface.FacesNear(solid.extents, gap)) {
    std::vector<Vec3> polygon = surface.mesh.PointsOf(face);
    if (!ClipToSolid(polygon, solid, margin)) continue;
    if (!b_clips) std::ranges::reverse(polygon);
    patch.polygons.push_back(std::move(polygon));
  }
  // A solid that is buried in the other is held by all of its surface.
  const bool is_buried =
      Largest(Max(solid.extents.low - surface.extents.low, surface.extents.high - solid.extents.high)) < 0;
  patch.is_projected = !is_buried || std::ssize(patch.polygons) < surface.mesh.size();
  return patch;
}

void SharedArea::Add(const ContactSurface& a, const ContactSurface& b, double gap) {
  bool parallel = true;
  const Patch meeting = FindMeetingFaces(a, b, gap, parallel);
  if (parallel && !meeting.polygons.empty()) return Add(meeting);
  const Patch overlap = FindOverlap(a, b, gap);
  Add(LengthSquared(overlap.VectorArea()) >= LengthSquared(meeting.VectorArea()) ? overlap : meeting);
}

void SharedArea::Add(const Patch& patch) {
  const Vec3 mean_normal = NormalizedOr(patch.VectorArea(), {});
  for (const std::vector<Vec3>& polygon : patch.polygons) {
    if (points_.empty()) origin_ = polygon[0];
    const Vec3 area = AreaOf(polygon);
    const Vec3 normal = patch.is_projected ? mean_normal : NormalizedOr(area, {});
    for (std::size_t i = 2; i < polygon.size(); ++i) {
      const Vec3 p = polygon[0] - origin_;
      const Vec3 q = polygon[i - 1] - origin_;
      const Vec3 r = polygon[i] - origin_;
      const Vec3 sum = p + q + r;
      moments_.Add(Dot(Cross(q - p, r - p), normal) / 2, sum / 3,
                   (Outer(p, p) + Outer(q, q) + Outer(r, r) + Outer(sum, sum)) * (1.0 / 12));
    }
    vector_area_ += area;
    largest_ = std::ranges::max(largest_, area, {}, LengthSquared);
    points_.insert(points_.end(), polygon.begin(), polygon.end());
  }
}

Mat3 SharedArea::Axes() const {
  TUMBLE_ASSERT(area() > 0);
  const Vec3 normal = Normalized(2 * LengthSquared(vector_area_) > LengthSquared(largest_) ? vector_area_ : largest_);
  // The first edge decides for a square, which has no principal axes.
  Vec3 edge = Perpendicular(normal);
  if (const Vec3 first = Cross(normal, points_[1] - points_[0]); LengthSquared(first) > 1e-6 * area())
    edge = Normalized(first);
  const Mat3 axes = {{normal, edge, Cross(normal, edge)}};
  const Mat3 spread = TransposeTimes(axes, moments_.ToDistribution().covariance * axes);
  if (std::abs(spread[1].z) <= 1e-6 * (spread[1].y + spread[2].z)) return axes;
  const double half = (spread[1].y - spread[2].z) / 2;
  const Vec3 y =
      Normalized(axes * Vec3{0, half + SignOf(half) * std::sqrt(half * half + Square(spread[1].z)), spread[1].z});
  return {{normal, y, Cross(normal, y)}};
}

Section SharedArea::SectionAlong(const Mat3& axes) const {
  const Mat3 spread = TransposeTimes(axes, moments_.ToDistribution().covariance * axes);
  const double least = kMinSlenderness * std::max({spread[1].y, spread[2].z, area() / 12});
  const Vec3 variance = Max({0, spread[1].y, spread[2].z}, Replicate(least));
  Section section = {area(), variance.y * area(), variance.z * area()};
  const Vec3 centre = Centre();
  constexpr std::array<std::array<double, 2>, 8> kDirections = {
      {{1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}}};
  for (std::size_t i = 0; i < kDirections.size(); ++i) {
    const Vec3 direction =
        axes * Vec3{0, kDirections[i][0] / std::sqrt(variance.y), kDirections[i][1] / std::sqrt(variance.z)};
    const Vec3 farthest = std::ranges::max(points_, {}, [&](Vec3 point) { return Dot(point - centre, direction); });
    const Vec3 local = TransposeTimes(axes, farthest - centre);
    section.outline[i] = {static_cast<float>(local.y), static_cast<float>(local.z)};
    section.radius = std::max(section.radius, Length({0, local.y, local.z}));
  }
  return section;
}

}  // namespace tumble
