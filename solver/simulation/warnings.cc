#include "solver/simulation/warnings.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "tumble/text.h"

namespace tumble {
namespace {

constexpr std::size_t kMaxPerKind = 10;
constexpr double kGravityInCentimetres = 981;
constexpr double kMaxLikelyWidth = 10;  // Metres, averaged over three sides. A brick modelled in centimetres has 12.
constexpr double kOverlapTolerance = 1e-3;  // In body thicknesses. Less than this is rounding in an export.
constexpr double kMinSubstepRate = 100;     // Substeps per second.

std::string Metres(double length) { return FormatNumber(length) + " m"; }

// Reads the scene and the world at the first frame. Each Check function adds the warnings of one topic.
class WarningFinder {
 public:
  WarningFinder(const Scene& scene, const World& world) : scene_(scene), world_(world) {}

  std::vector<std::string> Find(const SetupIssues& issues, std::span<const KeyedBody> keyed) && {
    if (scene_.bodies.empty() && scene_.rigs.empty()) Add("the scene has no bodies");
    CheckUnits();
    CheckBelowGround(Kind::kActive, ", so it will be lifted out gently");
    CheckBelowGround(Kind::kPassive, ", where other bodies cannot hit it");
    CheckSubsteps();
    CheckOverlaps();
    CheckKeys(keyed);
    CheckMasses(issues);
    CheckLayers();
    CheckGlue(issues);
    AddEach(issues.unused_events, "forces, impulses or fields have no effect", std::identity());
    AddEach(issues.joints, "warnings about joints are not shown", std::identity());
    return std::move(warnings_);
  }

 private:
  std::string Id(int body) const { return Quote(scene_.bodies[body].id); }
  std::string Name(int body) const { return "body " + Id(body); }
  void Add(std::string warning) { warnings_.push_back(std::move(warning)); }

  // Adds describe(item) for the first few items, and then "N more `summary`" for the others.
  void AddEach(const auto& items, const char* summary, const auto& describe) {
    for (std::size_t i = 0; i < std::min(items.size(), kMaxPerKind); ++i) Add(describe(items[i]));
    if (items.size() > kMaxPerKind) Add(std::to_string(items.size() - kMaxPerKind) + " more " + summary);
  }

  // The indices of the scene's bodies for which matches(index) is true.
  std::vector<int> BodiesWhere(const auto& matches) const {
    std::vector<int> found;
    for (int body = 0; body < bodies_.scene_count; ++body) {
      if (matches(body)) found.push_back(body);
    }
    return found;
  }

  // It takes the median, since a few bodies may well be huge, and ignores passive bodies, which are often terrain.
  double TypicalWidth() const {
    std::vector<double> widths;
    for (int body = 0; body < bodies_.scene_count; ++body) {
      const Vec3& half = bodies_.traits[body].collider.half;
      if (scene_.bodies[body].kind == Kind::kActive) widths.push_back(2 * (half.x + half.y + half.z) / 3);
    }
    if (widths.empty()) return 0;
    const auto median = widths.begin() + (std::ssize(widths) - 1) / 2;
    std::ranges::nth_element(widths, median);
    return *median;
  }

  // Without gravity, a scene moves the same way in any unit of length, so large bodies need no warning.
  void CheckUnits() {
    const double gravity = Length(GravityOf(settings_));
    if (std::abs(gravity / kGravityInCentimetres - 1) < 0.025) {
      Add("the scene looks like centimetres, because settings.gravity is " + FormatNumber(gravity) +
          " m/s²; Tumble works in metres, so scale the scene and its gravity by 0.01");
    } else if (const double width = TypicalWidth(); gravity > 0 && width >= kMaxLikelyWidth) {
      Add("the scene looks like centimetres: a typical active body is " + Metres(width) +
          " across, so it will seem to fall slowly; unless it really is that large, scale the scene by 0.01");
    }
  }

  // Whether the centre of an active body, or the whole of a passive body, is under the ground. A body with keys never
  // counts, because they may raise it from there on purpose.
  bool StartsBelowGround(int body) const {
    if (!settings_.ground.enabled || !scene_.bodies[body].keys.empty()) return false;
    if (bodies_.traits[body].role == Role::kAnchored) return false;  // A foundation may well be buried.
    const int up = UpIndex(settings_);
    const ColliderPose collider_pose = bodies_.WorldColliderPose(body);
    const Traits& traits = bodies_.traits[body];
    double height = bodies_.motion[body].displacement.position[up] + collider_pose.centre[up];
    if (scene_.bodies[body].kind == Kind::kPassive) height += Extent(traits.collider, collider_pose.axes)[up];
    return height < settings_.ground.height - kOverlapTolerance * traits.size;
  }

  void CheckBelowGround(Kind kind, const char* consequence) {
    const auto buried =
        BodiesWhere([&](int body) { return scene_.bodies[body].kind == kind && StartsBelowGround(body); });
    if (buried.empty()) return;
    const int carrier = world_.clusters.CarrierOf(buried[0]);
    const std::string others = buried.size() == 1 ? "" : " (along with " + std::to_string(buried.size() - 1) + " more)";
    Add(Name(buried[0]) + " starts below the ground at " + "xyz"[UpIndex(settings_)] + " = " +
        FormatNumber(settings_.ground.height) + others + consequence +
        (bodies_.activity[carrier].frozen != 0 ? " when it wakes" : "") +
        "; check settings.up_axis and ground.height, or set ground.enabled to false");
  }

  void CheckSubsteps() {
    if (const double rate = settings_.fps * settings_.substeps; rate < kMinSubstepRate) {
      Add("there are only " + FormatNumber(rate) +
          " substeps per second, so bodies may sink into each other; raise settings.substeps");
    }
  }

  bool IsSolidMeshAround(int mesh, int body, double depth) const {
    const Collider& outer = bodies_.traits[mesh].collider;
    const Collider& inner = bodies_.traits[body].collider;
    return HasSolidMesh(outer) && depth > Thickness(inner) && Largest(outer.half) > Largest(inner.half);
  }

  // Describes the deepest contact of each overlapping pair, the deepest pair first.
  void CheckOverlaps() {
    struct Overlap {
      int a;  // The scene's own bodies.
      int b;
      double depth;
      bool frozen;
    };
    std::vector<Overlap> overlaps;
    for (const int index : world_.contacts.depenetrating) {
      const Contact& contact = world_.contacts[index];
      const double depth = std::ranges::max(contact.penetration_offsets);
      if (depth <= kOverlapTolerance * contact.size) continue;
      const auto [a, b] = world_.clusters.MembersAt(world_.contacts, index);
      if (a != bodies_.ground() || !StartsBelowGround(b)) overlaps.push_back({a, b, depth, contact.frozen != 0});
    }
    std::ranges::stable_sort(overlaps, std::greater(), &Overlap::depth);
    std::set<std::pair<int, int>> seen;
    std::erase_if(overlaps, [&](const Overlap& overlap) { return !seen.emplace(overlap.a, overlap.b).second; });

    const auto has_joints = [&](int body) {
      return bodies_.IsSimulated(body) && !world_.joints.of_member[body].empty();
    };
    AddEach(overlaps, "pairs start overlapped", [&](const Overlap& overlap) {
      const char* condition = has_joints(overlap.a) || has_joints(overlap.b) ? " if the joints allow it" : "";
      if (overlap.frozen) condition = " after waking";
      if (overlap.a == bodies_.ground()) {
        return Name(overlap.b) + " starts " + Metres(overlap.depth) +
               " into the ground, so it will be lifted out gently" + condition;
      }
      for (const auto& [mesh, body] : {std::pair(overlap.a, overlap.b), std::pair(overlap.b, overlap.a)}) {
        if (!IsSolidMeshAround(mesh, body, overlap.depth)) continue;
        return Name(body) + " starts " + Metres(overlap.depth) + " inside the solid mesh of " + Id(mesh) +
               ", so it will be moved out gently" + condition +
               "; if that mesh is a container, flip its normals to face inwards";
      }
      const auto [first, second] = std::minmax(overlap.a, overlap.b);
      return "bodies " + Id(first) + " and " + Id(second) + " start overlapped by " + Metres(overlap.depth) +
             ", so they will be moved apart gently" + condition;
    });
  }

  void CheckKeys(std::span<const KeyedBody> keyed) {
    std::vector<int> never_released;
    std::vector<int> released_late;  // Released under half a frame after a last key that was moving them.
    for (const KeyedBody& keyed_body : keyed) {
      const Body& body = scene_.bodies[keyed_body.body];
      if (!body.release_time) continue;
      if (*body.release_time > EndTime(settings_) && !IsNeverReleased(body)) never_released.push_back(keyed_body.body);
      if (body.keys.empty()) continue;
      const auto moves_before = [&](double time) {
        const KeyTrack::Rate rate = keyed_body.track.RateBefore(time);
        return LengthSquared(rate.linear) + LengthSquared(rate.angular) > 0;
      };
      const double last_key = body.keys.back().time;
      const double frames_late = (*body.release_time - last_key) * settings_.fps;
      if (frames_late > 0 && frames_late < 0.5 && moves_before(last_key) && !moves_before(*body.release_time)) {
        released_late.push_back(keyed_body.body);
      }
    }
    AddEach(never_released, "bodies are never released", [&](int body) {
      return Name(body) + " is never released because its release_time is " + AfterLastFrameText(settings_);
    });
    AddEach(released_late, "bodies are released just after their last key", [&](int body) {
      return Name(body) + " is released just after its last key, so it drops from rest; to throw it, release it at " +
             FormatNumber(scene_.bodies[body].keys.back().time) + " s";
    });
  }

  void CheckMasses(const SetupIssues& issues) {
    AddEach(issues.low_inertia, "bodies have a very low inertia", [&](int body) {
      if (!scene_.bodies[body].inertia) {
        return "nearly all the mass of " + Name(body) +
               " is at one point or on one line, so its inertia was raised to keep collisions stable";
      }
      return "the inertia of " + Name(body) +
             " is under 1% of the usual value for its shape and mass, so it may sink or shake; check that it is in "
             "kg·m²";
    });
    AddEach(issues.far_centre, "bodies have a center_of_mass far outside their shape", [&](int body) {
      return "the center_of_mass of " + Name(body) +
             " is far outside its shape; give it in the body's local space, not in world space";
    });
  }

  // Rounds up to two digits, with a little to spare.
  static double WithMargin(double strength) {
    double unit = 1;
    while (strength / unit >= 100) unit *= 10;
    while (strength / unit < 10) unit /= 10;
    return std::ceil(1.02 * strength / unit) * unit;
  }

  void CheckGlue(const SetupIssues& issues) {
    const Joints& joints = world_.joints;
    AddEach(issues.weak_bonds, "glued clusters cannot bear their own weight", [&](const WeldBreaker::WeakBond& weak) {
      const auto [a, b] = joints.traits[weak.joint].members;
      const double strength = joints.BondOf(weak.joint)->strengths.tension;
      return "the glue between " + Id(a) + " and " + (b == bodies_.ground() ? "the ground" : Id(b)) +
             " fails under its own weight; its strength is " + FormatNumber(strength) + " Pa, and must be at least " +
             FormatNumber(WithMargin(strength * weak.overload)) + " Pa";
    });
    AddEach(issues.replaced_glue, "glue entries are replaced", [](const std::string& pattern) {
      return "the strengths for " + Quote(pattern) +
             " have no effect, because a later glue entry bonds the same pairs; give them in an entry after that one";
    });
    AddEach(issues.idle_glue, "glue entries bond nothing", std::identity());
  }

  // Finds names in collides_with that match no layer. A body that sets neither list is in every layer, so if the scene
  // has one, any name may be intended.
  void CheckLayers() {
    std::set<std::string_view> unmatched;
    for (const Body& body : scene_.bodies) {
      if (body.layers.empty() && body.collides_with.empty()) return;
      unmatched.insert(body.collides_with.begin(), body.collides_with.end());
    }
    const auto match = [&](const auto& body_or_part) {
      for (const std::string& layer : body_or_part.layers) unmatched.erase(layer);
    };
    std::ranges::for_each(scene_.bodies, match);
    std::ranges::for_each(world_.shapes.surfaces, match);
    AddEach(std::vector(unmatched.begin(), unmatched.end()), "layers have no bodies", [](std::string_view layer) {
      return "collides_with names the layer " + Quote(layer) + ", but no body is in that layer; check the spelling";
    });
  }

  const Scene& scene_;
  const World& world_;
  const Settings& settings_ = scene_.settings;
  const Bodies& bodies_ = world_.bodies;
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> FindWarnings(const Scene& scene, const World& world, const SetupIssues& issues,
                                      std::span<const KeyedBody> keyed) {
  TUMBLE_ASSERT(world.context.steps == 0);
  return WarningFinder(scene, world).Find(issues, keyed);
}

}  // namespace tumble
