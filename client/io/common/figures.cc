#include "client/io/common/figures.h"

#include <map>
#include <utility>
#include <variant>

#include "solver/rigs/skeleton.h"

namespace tumble::client {
namespace {

constexpr double kLoneBone = 0.05;  // Metres: the size of a bone that has no length.

class Draughtsman {
 public:
  explicit Draughtsman(const Scene& scene) : scene_(scene) {}

  Figures Run() && {
    for (const Body& body : scene_.bodies) {
      figures_.bodies.push_back({body.kind == Kind::kPassive ? Role::kPassive : Role::kActive});
      body_linear_ = Linear(body.keys.empty() ? body.matrix : body.keys[0].matrix);
      Draw(body.shape, {});
    }
    for (const Rig& rig : scene_.rigs) DrawBones(rig);
    return std::move(figures_);
  }

 private:
  enum class Stock : std::uint8_t { kCube, kCylinder, kBone };
  using SurfaceKey = std::variant<Stock, double, const void*>;  // A number is a capsule's half height.

  template <class Make>
  void Place(const SurfaceKey& key, const Affine& placement, const Make& make) {
    const auto [known, added] = numbers_.try_emplace(key, static_cast<int>(figures_.surfaces.size()));
    if (added) figures_.surfaces.push_back(make());
    if (!figures_.surfaces[known->second].corners.empty())
      figures_.bodies.back().children.push_back({known->second, placement});
  }

  void Draw(const Shape& shape, const Affine& at) {
    std::visit([&](const auto& kind) { this->DrawKind(kind, at); }, shape);
  }

  void DrawKind(const Box& box, const Affine& at) {
    Place(Stock::kCube, at * Affine{Diagonal(ToVec3(box.half))}, CubeSurface);
  }
  void DrawKind(const Sphere& sphere, const Affine& at) { DrawKind(Capsule{sphere.radius}, at); }
  void DrawKind(const Capsule& capsule, const Affine& at) {
    const double half_height = capsule.half_height / capsule.radius;
    Place(half_height, at * Affine{kUnitMatrix * capsule.radius}, [=] { return CapsuleSurface(half_height); });
  }
  void DrawKind(const Cylinder& cylinder, const Affine& at) {
    Place(Stock::kCylinder, at * Affine{Diagonal({cylinder.radius, cylinder.radius, cylinder.half_height})},
          CylinderSurface);
  }
  void DrawKind(const Bounds& bounds, const Affine& at) {
    const Vec3 scales = ColumnLengths(body_linear_ * at.linear);
    Vec3 half = Max(Scale(ToVec3(bounds.max) - ToVec3(bounds.min), scales) / 2, Replicate(kThinnestHalf));
    if (bounds.fit == Fit::kSphere) half = Replicate(Largest(half));
    const Affine fitted = at * Affine{Diagonal({half.x / scales.x, half.y / scales.y, half.z / scales.z}),
                                      (ToVec3(bounds.min) + ToVec3(bounds.max)) / 2};
    if (bounds.fit == Fit::kSphere) return DrawKind(Sphere{1}, fitted);
    DrawKind(Box{{1, 1, 1}}, fitted);
  }
  void DrawKind(const Hull& hull, const Affine& at) {
    Place(&hull, at, [&] { return HullSurface(hull.points); });
  }
  void DrawKind(const PointMasses& cloud, const Affine& at) {
    Place(&cloud, at, [&] { return HullSurface(cloud.points); });
  }
  void DrawKind(const Mesh& mesh, const Affine& at) {
    Place(&mesh, at, [&] { return MeshSurface(mesh); });
  }
  void DrawKind(const Compound& compound, const Affine& at) {
    for (const Part& part : compound.parts) Draw(part.shape, at * ToAffine(part.matrix));
  }
  void DrawKind(const Ref& ref, const Affine& at) { Draw(scene_.shapes.at(ref.name), at); }

  void DrawBones(const Rig& rig) {
    const double time = scene_.settings.from_time;
    std::vector<Matrix> matrices(rig.bones.size());
    std::vector<Vec3> ends(2 * rig.bones.size());
    Skeleton(rig, time).Pose(time, matrices, ends);
    for (std::size_t bone = 0; bone < rig.bones.size(); ++bone) {
      const Vec3 along = ends[2 * bone + 1] - ends[2 * bone];
      const double length = Length(along) > kThinnestHalf ? Length(along) : kLoneBone;
      const Mat3 axes = ToMatrix(Arc({0, 0, 1}, NormalizedOr(along, {0, 0, 1})));
      figures_.bodies.push_back({Role::kBone});
      Place(Stock::kBone, {Inverse(Linear(matrices[bone])) * axes * length}, BoneSurface);
    }
  }

  const Scene& scene_;
  Figures figures_;
  std::map<SurfaceKey, int> numbers_;
  Mat3 body_linear_ = kUnitMatrix;
};

}  // namespace

Figures DrawFigures(const Scene& scene) { return Draughtsman(scene).Run(); }

}  // namespace tumble::client
