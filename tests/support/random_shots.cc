#include "tests/support/random_shots.h"

#include <array>
#include <utility>

#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

class ShotMaker {
 public:
  ShotMaker(const std::string& name, Vec3 at, Random& random, Scene& scene)
      : name_(name), at_(at), random_(random), scene_(scene) {}

  void Heap() {
    for (int i = 0; i < 14; ++i) {
      const Vec3 position = at_ + Vec3{Any(-0.06, 0.06), Any(-0.06, 0.06), 0.25 + 0.37 * i};
      const int shape = Below(4, random_);
      Add(shape == 0   ? Ball(position, 0.1)
          : shape == 1 ? Placed(Rock(0.1, random_), position)
                       : Cube(position, 0.1, random_.Rotation()));
    }
  }

  void Pushed() {
    Heap();
    const double start = Any(0, 0.6);
    scene_.forces.push_back({.body = Id(Below(14, random_)),
                             .force = ToVector(random_.InCube(9)),
                             .start = start,
                             .duration = Any(0, 0.5)});
    scene_.impulses.push_back(
        {.body = Id(Below(14, random_)), .time = Any(0, 1), .impulse = ToVector(random_.InCube(3))});
    scene_.fields.push_back({.radial = Radial{ToVector(at_), 40, 2}, .start = start, .duration = 0.05});
    scene_.targets.push_back(
        {.body = Id(13), .start = 0.1, .time = Any(0.5, 1), .position = ToVector(at_ + Vec3{1, 1, 0.2})});
  }

  void Blown() {
    Heap();
    for (int i = 1; i <= count_; ++i) (scene_.bodies.end() - i)->layers = {name_};
    scene_.fields.push_back(
        {.wind = Wind{.velocity = {20, 0, 0}, .air_density = 1.2}, .start = Any(0, 0.5), .layers = {name_}});
    scene_.fields.push_back({.turbulence = Turbulence{.strength = 5}, .position = ToVector(at_), .radius = 3});
    scene_.fields.push_back({.vortex = Vortex{.strength = 9},
                             .radius = 1,
                             .keys = {{.time = 0.2, .factor = 0}, {.time = 0.6}},
                             .body = Id(3)});
  }

  void Peculiar() {
    Add(Ball(at_ + Vec3{0, 0, 0.4}, 0.1)
            .Moving({2, 0, 0})
            .With(&Body::rolling_friction, 0.01)
            .With(&Body::linear_damping, 0.5));
    Add(Cube(at_ + Vec3{1, 0, 0.1}, 0.1).With(&Body::static_friction, 0.9).With(&Body::max_speed, 0.5));
    Add(Cube(at_ + Vec3{1.05, 0, 0.7}, 0.1).With(&Body::lock, kInXzPlane).Bounce(0.9));
    Add(Cube(at_ + Vec3{0.5, 0, 0.15}, 0.08).With(&Body::start_frozen, true));
    Add(Block(at_ + Vec3{2, 0, 0.05}, {0.6, 0.5, 0.05}).Passive().With(&Body::surface_velocity, {-1, 0, 0}));
    Add(Cube(at_ + Vec3{2, 0, 0.3}, 0.1).With(&Body::gravity_scale, 0.5));
  }

  void Fast() {
    for (int i = 0; i < 4; ++i) Add(Block(at_ + Vec3{0, 0, 0.002 + 0.0041 * i}, {0.1, 0.07, 0.002}).Mass(0.01));
    for (int i = 0; i < 5; ++i) Add(Cube(at_ + Vec3{1, 0, 0.03 + 0.061 * i}, 0.03));
    Add(Ball(at_ + Vec3{-4, 0, 0.2}, 0.02).Moving({Any(20, 40), 0, 0}).Mass(0.1));
    Add(Block(at_ + Vec3{0, 0, 0.4}, {0.15, 0.02, 0.01}).Spinning({0, Any(100, 200), 0}));
    Add(Block(at_ + Vec3{2, 0, 1}, {0.1, 2, 1}).Passive());
  }

  void Keyed() {
    for (int i = 0; i < 8; ++i) Add(Cube(at_ + Vec3{0.21 * (i % 2), 0, 0.1 + 0.1 * (i - i % 2)}, 0.1));
    const Vec3 start = at_ + Vec3{-1, 0, 0.3};
    Add(Cube(start, Any(0.1, 0.29))
            .KeyAt(0, start)
            .KeyAt(0.4, start + Vec3{0.5, 0, 0})
            .KeyAt(0.8, start + Vec3{1.5, 0, 0}, {0, 0, 0.3, 1}));
    const Vec3 high = at_ + Vec3{0, -1, 1};
    Add(Ball(high, 0.1)
            .KeyAt(0, high)
            .KeyAt(0.3, high + Vec3{0, 0.5, 0})
            .KeyAt(1, high)
            .ReleasedAt(Any(0.1, 0.3))
            .With(&Body::animated, {{Any(0.5, 0.6), 0.2}}));
  }

  void Jointed() {
    for (int i = 0; i < 6; ++i) {
      const Vec3 centre = at_ + Vec3{0.15 + 0.3 * i, 0, 1};
      Add(Block(centre, {0.14, 0.04, 0.04}));
      scene_.joints.push_back({.id = Id(i),
                               .type = i % 2 == 0 ? JointType::kBall : JointType::kHinge,
                               .a = Id(i),
                               .b = i == 0 ? std::nullopt : std::optional(Id(i - 1)),
                               .anchor = ToVector(centre - Vec3{0.15, 0, 0}),
                               .axis = Vector{0, 1, 0},
                               .break_force = Any(40, 300)});
    }
    for (int i = 0; i < 4; ++i) Add(Cube(at_ + Vec3{0.3 * i, Any(-0.05, 0.05), 0.1}, 0.1));
  }

  void Wall() {
    const std::string wall = Add(Block(at_ + Vec3{0, 0, 0.6}, {0.7, 0.1, 0.6})
                                     .With(&Body::material, Preset::kConcrete)
                                     .With(&Body::fracture, Fracture{.pieces = 25, .seed = Below(99, random_)}));
    scene_.glue.push_back({.bodies = {wall}, .material = Preset::kConcrete, .ground = true});
    Add(Ball(at_ + Vec3{Any(-0.3, 0.3), -2, 0.9}, 0.15).Mass(150).Moving({0, Any(6, 12), 0}));
    scene_.weaken.push_back({.start = Any(0.2, 0.9), .factor = 0.01, .bodies = {wall}});
  }

  void Dropped() {
    for (int i = 0; i < 2; ++i) {
      Add(Block(at_ + Vec3{0.1 * i, 0, 0.8 + i}, {0.4, 0.3, 0.1}, {Any(-0.2, 0.2), 0.2, 0, 1})
              .Moving({0, 0, -5})
              .With(&Body::material, Preset::kBrick)
              .With(&Body::fracture, Fracture{.pieces = 12, .pattern = Pattern::kConcrete})
              .ReleasedAt(0.1 * i));
    }
    scene_.impulses.push_back({.body = Id(1), .time = 0.2, .impulse = Vector{300, 0, 0}, .point = Vector{0.3, 0.2, 0}});
  }

  // The tray has more contacts than there are colours, and some of its load starts overlapped.
  void Tray() {
    Add(Block(at_ + Vec3{0, 0, 0.3}, {1, 1, 0.05}, {0.02, 0, 0, 1}).Mass(30));
    for (int x = 0; x < 9; ++x) {
      for (int y = 0; y < 8; ++y)
        Add(Ball(at_ + Vec3{-0.8 + 0.2 * x, -0.8 + 0.2 * y, 0.47} + random_.InCube(0.03), 0.09));
    }
  }

  void Squeezed() {
    for (int i = 0; i < 5; ++i) Add(Cube(at_ + Vec3{Any(-0.01, 0.01), 0, 0.1 + 0.2 * i}, 0.1));
    Add(Cube(at_ + Vec3{0, 0, 1.8}, 0.3).Mass(Any(200, 2000)).Moving({0, 0, -3}));
    Add(Placed(Table(), at_ + Vec3{2, 0, 0.5}, random_.Rotation()));
    Add(Placed(Ring(0.3, 0.08), at_ + Vec3{2, 0, 1.3}, random_.Rotation()));
  }

  void Rigged() {
    const std::string ball = Add(Ball(at_ + Vec3{0.5, -1, 0.7}, 0.2)
                                     .KeyAt(0, at_ + Vec3{0.5, -1, 0.7})
                                     .KeyAt(0.5, at_ + Vec3{0.5, 0, 0.7})
                                     .ReleasedAt(0.6));
    Rig& rig = scene_.rigs.emplace_back(Rig{.id = name_, .gravity_scale = 1});
    for (int i = 0; i < 4; ++i) {
      rig.bones.push_back({.id = Id(i),
                           .parent = i == 0 ? std::nullopt : std::optional(Id(i - 1)),
                           .matrix = ComposeMatrix(ToVector(at_ + Vec3{0.25 * i, 0, 1})),
                           .radius = 0.05});
    }
    rig.bones[0].keys = {{0.2, rig.bones[0].matrix}, {0.7, ComposeMatrix(ToVector(at_ + Vec3{0, 0.3, 1.2}))}};
    scene_.fields.push_back({.radial = Radial{.strength = 30, .radius = 1}, .body = ball});
  }

  // Balls are emitted from one point onto a keyed motor and a weld that breaks by impulse, in a field with ramps.
  void Emitted() {
    const std::string paddle = Add(Block(at_ + Vec3{0, 0, 0.5}, {0.4, 0.1, 0.02}));
    const std::string shelf = Add(Block(at_ + Vec3{0.5, 0, 0.2}, {0.3, 0.3, 0.02}));
    for (int i = 0; i < 6; ++i) {
      const double birth = 0.1 * i + Any(0, 0.02);
      Add(Ball(at_ + Vec3{0.2, 0, 0.9}, 0.06)
              .Moving(Vec3{0, 0, -2} + random_.InCube(0.3))
              .ReleasedAt(birth + 0.04 * (i % 2))
              .With(&Body::birth, birth)
              .With(&Body::charge, 1));
    }
    scene_.joints.push_back({.id = paddle,
                             .type = JointType::kHinge,
                             .a = paddle,
                             .axis = Vector{0, 1, 0},
                             .motor = Motor{.speed = 1},
                             .keys = {{.time = Any(0.1, 0.4), .motor = Motor{.speed = -3}},
                                      {.time = 0.6, .motor = Motor{.max_force = 0}}}});
    scene_.joints.push_back({.id = shelf,
                             .a = shelf,
                             .break_force = 900,
                             .impact_time = 0.004,
                             .keys = {{.time = Any(0.3, 0.7), .break_force = 20}}});
    scene_.fields.push_back({.radius = 3,
                             .keys = {{.position = ToVector(at_)}},
                             .uniform = Vector{2, 0, 0},
                             .ramps = {{RampMeasure::kAngle, {0, 1}, {1, 0}}},
                             .by_charge = true});
  }

 private:
  double Any(double low, double high) { return random_.Uniform(low, high); }
  std::string Id(int index) const { return name_ + "_" + std::to_string(index); }

  std::string Add(const Body& body) {
    scene_.bodies.push_back(body);
    return scene_.bodies.back().id = Id(count_++);
  }

  const std::string& name_;
  Vec3 at_;
  Random& random_;
  Scene& scene_;
  int count_ = 0;
};

}  // namespace

void AddRandomShot(int kind, const std::string& name, Vec3 at, Random& random, Scene& scene) {
  using M = ShotMaker;
  constexpr std::array<void (M::*)(), kShotKinds> kKinds = {
      &M::Heap, &M::Pushed,  &M::Blown, &M::Peculiar, &M::Fast,   &M::Keyed,  &M::Jointed,
      &M::Wall, &M::Dropped, &M::Tray,  &M::Squeezed, &M::Rigged, &M::Emitted};
  (ShotMaker(name, at, random, scene).*kKinds.at(kind))();
}

}  // namespace tumble::test
