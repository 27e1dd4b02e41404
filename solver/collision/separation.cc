#include "solver/collision/separation.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

namespace tumble {
namespace {

// Fractions of Search::size.
constexpr double kTolerance = 1e-10;       // GJK has converged when its bounds on the distance are this close.
constexpr double kCurvedTolerance = 3e-8;  // The same for an ellipsoid, on which GJK gains only a few bits each time.
constexpr double kTouching = 1e-7;         // Cores this near have no reliable direction between them.
constexpr double kClearance = 1e-5;        // How far apart touching cores are moved, so that GJK finds a direction.
constexpr double kShallow = 2e-3;          // A penetration this shallow is accepted without trying other axes.
constexpr double kShallowAsBefore = 0.02;  // A penetration this shallow is accepted if it is near the previous axis.

constexpr double kSameAxisCosine = 0.99;

constexpr int kMaxGjkIterations = 64;
constexpr int kMaxRefinements = 12;
constexpr int kMaxAxesTried = 8;
constexpr int kFacesTried = 16;

// A point of the Minkowski difference b - a.
struct Vertex {
  Vec3 difference;
  Vec3 on_b;
  Witness::Corners source{};  // The corners that it came from, if both shapes are polytopes.
};

// The origin's projection onto a triangle's plane.
struct Projection {
  Vertex point;
  Vec3 normal;  // Not normalised.
};

// Returns nothing if the projection is outside the triangle. The point is computed from the normal, which keeps its
// direction accurate however near the origin is.
std::optional<Projection> ProjectOrigin(const Vertex& base, const Vertex& first, const Vertex& second) {
  const Vec3 u = first.difference - base.difference;
  const Vec3 v = second.difference - base.difference;
  const Vec3 normal = Cross(u, v);
  const double area = LengthSquared(normal);
  const double along_u = Dot(Cross(v, base.difference), normal);
  const double along_v = Dot(Cross(base.difference, u), normal);
  if (std::min({along_u, along_v, area - (along_u + along_v)}) <= 0) return std::nullopt;
  if (area < 1e-22 * LengthSquared(u) * LengthSquared(v)) return std::nullopt;
  const Vec3 on_b =
      base.on_b + (first.on_b - base.on_b) * (along_u / area) + (second.on_b - base.on_b) * (along_v / area);
  return Projection{{normal * (Dot(base.difference, normal) / area), on_b}, normal};
}

// Finds the nearest of the faces that contain the newest vertex. The other faces were searched before it was added.
struct NearestFace {
  const Vertex& newest;
  Vertex nearest;
  std::array<const Vertex*, 2> others{};
  int count = -1;  // The number of `others` in use, or -1 if no face was nearer.

  void Offer(const Vertex& point, int other_count, const Vertex* first = nullptr, const Vertex* second = nullptr) {
    if (LengthSquared(point.difference) >= LengthSquared(nearest.difference)) return;
    nearest = point;
    others = {first, second};
    count = other_count;
  }

  void OfferEdge(const Vertex& other) {
    const Vec3 edge = other.difference - newest.difference;
    const double along = -Dot(newest.difference, edge);
    if (along <= 0 || along >= LengthSquared(edge)) return;
    const double fraction = along / LengthSquared(edge);
    Offer({newest.difference + edge * fraction, newest.on_b + (other.on_b - newest.on_b) * fraction}, 1, &other);
  }

  void OfferTriangle(const Vertex& first, const Vertex& second) {
    if (const auto projection = ProjectOrigin(newest, first, second)) Offer(projection->point, 2, &first, &second);
  }
};

bool TetrahedronContainsOrigin(Vec3 a, Vec3 b, Vec3 c, Vec3 d) {
  const auto volume = [](Vec3 x, Vec3 y, Vec3 z) { return Dot(x, Cross(y, z)); };
  const double whole = volume(b - a, c - a, d - a);
  if (Square(whole) <= 1e-24 * LengthSquared(b - a) * LengthSquared(c - a) * LengthSquared(d - a)) return false;
  const double sign = SignOf(whole);
  return sign * volume(b, c, d) > 0 && sign * volume(a, d, c) > 0 && sign * volume(a, b, d) > 0 &&
         sign * volume(a, c, b) > 0;
}

// The GJK simplex: up to four vertices, reduced to the face that is nearest to the origin.
class Simplex {
 public:
  explicit Simplex(const Vertex& first) : nearest_(first) { vertices_[0] = first; }

  // Adds a vertex. If that brings the simplex no nearer to the origin, it changes nothing and returns false.
  [[gnu::noinline, gnu::flatten]] bool Add(const Vertex& vertex) {
    TUMBLE_ASSERT(count_ >= 1 && count_ <= 3);
    if (count_ == 3 && TetrahedronContainsOrigin(vertices_[0].difference, vertices_[1].difference,
                                                 vertices_[2].difference, vertex.difference)) {
      count_ = 4;
      return true;
    }
    NearestFace face = {vertex, nearest_};
    for (int i = 0; i < count_; ++i) {
      for (int j = 0; j < i; ++j) face.OfferTriangle(vertices_[i], vertices_[j]);
    }
    if (count_ == 3 || face.count < 0) {
      for (int i = 0; i < count_; ++i) face.OfferEdge(vertices_[i]);
      face.Offer(vertex, 0);
    }
    if (face.count < 0) return false;
    // others[1] has a lower index than others[0], so neither is overwritten before it is read.
    if (face.count == 2) vertices_[0] = *face.others[1];
    if (face.count > 0) vertices_[face.count - 1] = *face.others[0];
    vertices_[face.count] = vertex;
    count_ = face.count + 1;
    nearest_ = face.nearest;
    return true;
  }

  const Vertex& nearest() const { return nearest_; }
  bool ContainsOrigin() const { return count_ == 4; }

  Witness ToWitness() const {
    return {{vertices_[0].source, vertices_[1].source, vertices_[2].source}, ContainsOrigin() ? 0 : count_};
  }

 private:
  std::array<Vertex, 3> vertices_;
  int count_ = 1;
  Vertex nearest_;
};

bool CanUseWitness(const ChildShape& child) {
  return child.type == ChildType::kPolytope &&
         child.polytope->corners.size() <= std::numeric_limits<Witness::Corners::value_type>::max();
}

Vertex NearestOfSegments(const ChildShape& a, const ChildShape& b) {
  const Vec3 u = a.type == ChildType::kCapsule ? a.linear[2] : Vec3{};
  const Vec3 v = b.type == ChildType::kCapsule ? b.linear[2] : Vec3{};
  const Vec3 offset = b.origin - a.origin;
  const auto [on_a, on_b] = NearestAlongSegments(u, v, offset);
  return {offset + v * on_b - u * on_a, b.origin + v * on_b};
}

// Finds the best axis between the cores of two shapes, ignoring their radii.
class Separator {
 public:
  Separator(const ChildShape& a, const ChildShape& b, const Search& search)
      : a_(a), b_(b), size_(search.size), max_distance_(search.margin + a.radius + b.radius) {
    if (search.witness == nullptr || !CanUseWitness(a) || !CanUseWitness(b)) return;
    witness_ = search.witness;
    TUMBLE_ASSERT(witness_->count >= 0 && witness_->count <= 3);
    max_distance_ = kInfiniteDistance;  // With a warm start the exact axis is cheap, and it postpones the next test.
  }

  Separation Find(const Search& search) const {
    if (const std::optional<Separation> same = TryWitness(search)) return *same;
    if (search.trusted) return RefinePenetration(Along(search.guess));
    const bool was_near = witness_ != nullptr && witness_->count > 0;
    const Separation apart = Gjk(search.guess, {});
    if (apart.distance > kTouching * size_) return apart;
    if (was_near) {
      const Separation as_before = RefinePenetration(Along(search.guess));
      if (as_before.distance > -kShallowAsBefore * size_) return as_before;
    }
    return MinPenetration(apart.normal);
  }

 private:
  Vertex VertexAt(Witness::Corners source, Vec3 shift) const {
    const Vec3 on_b = b_.At(b_.polytope->corners[source[1]]);
    return {on_b + shift - a_.At(a_.polytope->corners[source[0]]), on_b, source};
  }

  [[gnu::noinline, gnu::flatten]] Vertex SupportVertex(const Vec3& normal, const Vec3& shift) const {
    if (witness_ != nullptr) {
      const auto farthest = [](const ChildShape& child, Vec3 direction) {
        return static_cast<std::uint16_t>(child.polytope->Farthest(TransposeTimes(child.linear, direction)));
      };
      return VertexAt({farthest(a_, normal), farthest(b_, -normal)}, shift);
    }
    const Vec3 on_b = Support(b_, -normal);
    return {on_b + shift - Support(a_, normal), on_b};
  }

  Separation Along(Vec3 normal) const {
    const Vertex vertex = SupportVertex(normal, {});
    return {normal, Dot(vertex.difference, normal), vertex.on_b};
  }

  // If the cached simplex is a triangle (a corner on a face, or two crossing edges), its normal is still the answer as
  // long as no corner lies beyond it.
  std::optional<Separation> TryWitness(const Search& search) const {
    if (witness_ == nullptr || witness_->count < 3) return std::nullopt;
    const auto& sources = witness_->corners;
    const std::array vertices = {VertexAt(sources[0], {}), VertexAt(sources[1], {}), VertexAt(sources[2], {})};
    const std::optional<Projection> plane = ProjectOrigin(vertices[0], vertices[1], vertices[2]);
    if (!plane) return std::nullopt;
    const Vec3 normal = plane->normal * (SignOf(Dot(plane->normal, search.guess)) / Length(plane->normal));
    const double distance = Dot(vertices[0].difference, normal);
    const bool same_axis = search.trusted && Dot(normal, search.guess) > kSameAxisCosine;
    if (distance <= kTouching * size_ && !same_axis) return std::nullopt;
    if (Along(normal).distance < distance - kTolerance * size_) return std::nullopt;
    return Separation{normal, distance, plane->point.on_b};
  }

  // GJK (Gilbert, Johnson and Keerthi, 1988), with b moved by `shift`. On overlap, returns the best axis that it saw.
  Separation Gjk(Vec3 normal, Vec3 shift) const {
    const bool warm = witness_ != nullptr && witness_->count > 0;
    Simplex simplex(warm ? VertexAt(witness_->corners[0], shift) : SupportVertex(normal, shift));
    Separation best = {normal, warm ? -kInfiniteDistance : Dot(simplex.nearest().difference, normal)};
    for (int i = 1; warm && i < witness_->count; ++i) simplex.Add(VertexAt(witness_->corners[i], shift));
    for (int i = 0; i < kMaxGjkIterations && best.distance - Length(shift) <= max_distance_; ++i) {
      const double distance = Length(simplex.nearest().difference);
      if (distance < kTouching * size_ / 2) break;
      normal = simplex.nearest().difference / distance;
      const Vertex vertex = SupportVertex(normal, shift);
      const double gap = Dot(vertex.difference, normal);
      const bool done = distance - gap <= tolerance_ * size_;
      if (gap > best.distance || done) best = {normal, gap};
      if (done || !simplex.Add(vertex) || simplex.ContainsOrigin()) break;
    }
    if (witness_ != nullptr) *witness_ = simplex.ToWitness();
    if (best.distance == -kInfiniteDistance) return Along(best.normal);
    return {best.normal, best.distance - Dot(shift, best.normal), simplex.nearest().on_b};
  }

  // Finds a local minimum of the penetration depth. It shifts b clear along the current axis, and the closest points
  // then give an axis that is no worse (Kim, Lin and Manocha, 2004). Staying local keeps a thin body on its own side.
  Separation RefinePenetration(Separation best) const {
    for (int i = 0; i < kMaxRefinements; ++i) {
      if (best.distance > kTouching * size_) return Gjk(best.normal, {});
      const double shift = kClearance * size_ - 1.01 * best.distance;
      const Separation next = Gjk(best.normal, best.normal * shift);
      const bool converged = Square(shift) * LengthSquared(next.normal - best.normal) < Square(kTouching * size_);
      if (next.distance < best.distance - 10 * tolerance_ * size_) return {best.normal, best.distance, next.on_b};
      best = next;
      if (converged) break;
    }
    return best;
  }

  void AddFaceNormals(const ChildShape& child, double side, std::vector<Separation>& axes) const {
    if (child.type == ChildType::kPolytope) {
      const int faces = std::min(static_cast<int>(child.polytope->normals.size()), kFacesTried);
      for (int face = 0; face < faces; ++face) axes.push_back(Along(FaceNormal(child, face) * side));
      return;
    }
    const auto add_both = [&](Vec3 normal) { axes.insert(axes.end(), {Along(normal), Along(-normal)}); };
    if (child.type == ChildType::kTriangle) return add_both(TriangleNormal(child));
    const Vec3 axis = NormalizedOr(child.linear[2], {0, 0, 1});
    add_both(axis);
    add_both(Perpendicular(axis));
    add_both(Cross(axis, Perpendicular(axis)));
  }

  // Approximates the global minimum of the penetration depth, by refining the most promising of several axes.
  Separation MinPenetration(Vec3 guess) const {
    thread_local std::vector<Separation> axes;
    axes = {Along(guess), Along(NormalizedOr(b_.origin - a_.origin, guess))};
    AddFaceNormals(a_, 1, axes);
    AddFaceNormals(b_, -1, axes);
    Separation best = {guess, -kInfiniteDistance};
    for (int i = 0; i < kMaxAxesTried && !axes.empty() && best.distance < -kShallow * size_; ++i) {
      const auto axis = std::ranges::max_element(axes, {}, &Separation::distance);
      const Separation found = RefinePenetration(*axis);
      if (found.distance > best.distance) best = found;
      axes.erase(axis);
    }
    return best;
  }

  const ChildShape& a_;
  const ChildShape& b_;
  double size_;
  double max_distance_;  // GJK stops once the cores are known to be farther apart than this.
  double tolerance_ =
      a_.type == ChildType::kEllipsoid || b_.type == ChildType::kEllipsoid ? kCurvedTolerance : kTolerance;
  Witness* witness_ = nullptr;
};

}  // namespace

[[gnu::flatten]] Separation SeparationAlong(const ChildShape& a, const ChildShape& b, const Vec3& normal) {
  const Vec3 on_b = Support(b, -normal);
  return {normal, Dot(on_b - Support(a, normal), normal) - (a.radius + b.radius), on_b - normal * b.radius};
}

Separation Separate(const ChildShape& a, const ChildShape& b, const Search& search) {
  TUMBLE_ASSERT(a.type != ChildType::kMesh && b.type != ChildType::kMesh);
  if (IsSphereOrCapsule(a) && IsSphereOrCapsule(b)) {
    const Vertex nearest = NearestOfSegments(a, b);
    const double distance = Length(nearest.difference);
    if (distance > kTouching * search.size && (!search.trusted || Dot(nearest.difference, search.guess) > 0)) {
      const Vec3 normal = nearest.difference * (1 / distance);
      return {normal, distance - (a.radius + b.radius), nearest.on_b - normal * b.radius};
    }
  }
  const Separation cores = Separator(a, b, search).Find(search);
  return {cores.normal, cores.distance - (a.radius + b.radius), cores.on_b - cores.normal * b.radius};
}

}  // namespace tumble
