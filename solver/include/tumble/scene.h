// The solver's input. Units are metres, kilograms, seconds and radians, in a right-handed world.
// Fields have the names and defaults of the scene format; see docs/reference/scene.md.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "tumble/destruction.h"
#include "tumble/direction.h"
#include "tumble/export.h"
#include "tumble/field.h"
#include "tumble/joint.h"
#include "tumble/rig.h"
#include "tumble/shape.h"
#include "tumble/status.h"
#include "tumble/types.h"

namespace tumble {

enum class Kind : std::uint8_t { kActive, kPassive };

// The threshold that is left out when only one of `speed` and `spin` is given, in Freeze or Settle.
inline constexpr double kDefaultRestSpeed = 0.02;
inline constexpr double kDefaultRestSpin = 0.05;

// An island freezes once each of its bodies has been at rest for `frames` frames. That means under `speed` and `spin`,
// or with neither given, in balance and slow for its size.
struct Freeze {
  bool enabled = true;
  std::optional<double> speed;
  std::optional<double> spin;
  int frames = 15;
};

// A body's overrides of Settings::freeze. `enabled` replaces the world's value. For each threshold, the higher applies.
struct BodyFreeze {
  std::optional<bool> enabled;
  double speed = 0;
  double spin = 0;
  int frames = 0;
};

// World axes that a body cannot move along, or turn about.
struct Lock {
  std::array<bool, 3> position = {};
  std::array<bool, 3> rotation = {};
};

struct Body {
  std::string id;
  Kind kind = Kind::kActive;
  Shape shape;
  Matrix matrix = kIdentity;           // May scale, mirror and shear. Keys override it.
  std::vector<Key> keys;               // In order of time. An active body with keys needs a `release_time`.
  std::optional<double> release_time;  // Until then an active body acts as a passive one.

  std::optional<double> mass;            // At most one of `mass` and `density`. Neither: the shape's own, or 1 kg.
  std::optional<double> density;         // kg/m³.
  std::optional<Vector> center_of_mass;  // In the body's local space.
  std::optional<Tensor> inertia;         // kg·m², about the centre of mass and along the body's local axes.

  double friction = 0.5;
  double bounce = 0.1;
  double rolling_friction = 0;              // Metres: the resisting torque divided by the normal force.
  std::optional<Combine> friction_combine;  // Absent: the other body's, or else the world's.
  std::optional<Combine> bounce_combine;    // Absent: the other body's, or else the world's.
  std::vector<std::string> layers;          // Empty: the body is in every layer.
  std::vector<std::string> collides_with;   // Names of layers. Empty: every layer.

  Vector velocity = {};          // Of the centre of mass, in world space.
  Vector angular_velocity = {};  // About the centre of mass, in world space.
  double gravity_scale = 1;
  double charge = 0;                // Coulombs.
  double linear_damping = 0;        // 1/s. Added to the world's.
  double angular_damping = 0;       // 1/s. Added to the world's.
  std::optional<double> max_speed;  // m/s. The lower of this and the world's applies.
  std::optional<double> max_spin;   // rad/s. The lower of this and the world's applies.
  Lock lock;
  BodyFreeze freeze;
  bool start_frozen = false;
  std::optional<double> static_friction;  // Holds until a contact slips. Absent: `friction`.
  Vector surface_velocity = {};           // A conveyor's, in m/s along the body's local axes.
  std::optional<Fracture> fracture;
  std::optional<Preset> material;  // Gives a density, and a fracture's pattern and strengths.
  std::vector<Period> animated;    // When an active body follows its keys again. In order of time.
  std::optional<double> birth;     // It collides with nothing before this time or its release.
};

enum class UpAxis : std::uint8_t { kZ, kY };

struct Ground {
  bool enabled = true;
  double height = 0;
  std::optional<double> friction;  // Absent: the touching body's own.
  std::optional<double> bounce;    // Absent: the touching body's own.
  double rolling_friction = 0;
  std::optional<double> static_friction;  // Absent: `friction`, or else the touching body's own.
};

// A bake is settled when every active body was at rest through the last `hold` seconds. That means under `speed` and
// `spin`, or with neither given, in balance and too slow to be seen to move.
struct Settle {
  std::optional<double> speed;
  std::optional<double> spin;
  double hold = 0.1;
};

// What to keep of each frame besides its matrices.
struct Record {
  bool velocities = false;  // Tells a server to store them. Simulation::Velocities() works without it.
  bool impacts = false;
  double min_impact_speed = 0;  // m/s. Slower impacts are not recorded.
};

struct Settings {
  double fps = 30;
  double from_time = 0;
  double to_time = 3;
  int first_frame = 0;
  int substeps = 20;  // Per frame.
  UpAxis up_axis = UpAxis::kZ;
  std::optional<Vector> gravity;  // Absent: kStandardGravity, against `up_axis`.
  Ground ground;
  Freeze freeze;
  Settle settle;
  double linear_damping = 0;
  double angular_damping = 0;
  std::optional<double> max_speed;
  std::optional<double> max_spin;
  bool until_settled = false;  // See Simulation::Done().
  Record record;
  int samples = 1;             // For each frame.
  std::vector<Retime> retime;  // In order of frame. The last entry replaces `to_time`.
  int seed = 0;
  std::vector<GravityKey> gravity_keys;  // In order of time.
  // For a pair in which neither body has a rule. Absent: kGeometricMean and kMax.
  std::optional<Combine> friction_combine;
  std::optional<Combine> bounce_combine;
};

// Exactly one of `force`, `acceleration` and `torque`, in world space.
struct Force {
  std::optional<std::string> body;  // An id. Absent: every active body.
  std::optional<Vector> force;
  std::optional<Vector> acceleration;
  std::optional<Vector> torque;
  std::optional<Vector> point;     // In the body's local space. Absent: the centre of mass.
  std::optional<double> start;     // Absent: `from_time`.
  std::optional<double> duration;  // Absent: for ever.
};

// Exactly one of `impulse` and `angular_impulse`, in world space.
struct Impulse {
  std::string body;            // An id.
  std::optional<double> time;  // Absent: `from_time`.
  std::optional<Vector> impulse;
  std::optional<Vector> angular_impulse;
  std::optional<Vector> point;  // In the body's local space. Absent: the centre of mass.
};

struct Scene {
  Settings settings;
  std::vector<Body> bodies;
  std::vector<Force> forces;
  std::vector<Impulse> impulses;
  std::vector<Field> fields;
  std::map<std::string, Shape, std::less<>> shapes;  // Shared shapes, which a Ref refers to by name.
  std::vector<Joint> joints;
  std::vector<Rig> rigs;
  std::vector<Glue> glue;
  std::vector<Weaken> weaken;
  std::vector<Target> targets;
  std::vector<Replay> replays;
};

// Validate() refuses a scene that exceeds these limits.
inline constexpr int kMostFrames = 10'000'000;
inline constexpr int kMostSubsteps = 100'000;
inline constexpr int kDeepestShape = 16;  // Levels of nested compounds and refs.

// Returns the first error in the scene as kInvalidScene. Takes time in proportion to the scene's size.
TUMBLE_EXPORT Status Validate(const Scene& scene);

// Returns a plain scene with the same bake, in which each fractured body is replaced by its pieces and their glue, each
// material by its density, and each replay by keys. Fails with kInvalidScene, also for a mesh that cannot be cut, or
// kCancelled.
TUMBLE_EXPORT Result<Scene> Expand(const Scene& scene, const std::stop_token& stop = {});

// Whether Expand() would change a valid scene.
TUMBLE_EXPORT bool NeedsExpansion(const Scene& scene);

// Whether the glue of a plain, valid scene makes more than `limit` bonds. It stores none of them.
TUMBLE_EXPORT bool HasMoreBondsThan(const Scene& scene, std::int64_t limit, const std::stop_token& stop = {});

// Encodes the scene for a cache key, and passes the bytes to `sink` in chunks. Scenes with equal bytes have equal
// bakes. The bytes are the same on any machine, and cannot be decoded.
using ByteSink = std::function<void(std::string_view bytes)>;
TUMBLE_EXPORT void EncodeScene(const Scene& scene, const ByteSink& sink);

// Encodes the scene in order of time, to find how much of a bake an edit leaves as it is. `sink` gets each chunk with
// the index of the first sample that it may affect, in ascending order. If two scenes give the same chunks for all
// samples up to some index, their bakes are the same up to it, and a checkpoint of either at that sample restores the
// other. The scene must be valid, and need no expansion.
using HistorySink = std::function<void(int sample, std::string_view bytes)>;
TUMBLE_EXPORT void EncodeHistory(const Scene& scene, const HistorySink& sink);

// The id that belongs to each matrix of a frame: every body, then every rig's bones as "rig/bone". A fractured
// body is cut to find its pieces, which takes as long as Expand().
TUMBLE_EXPORT std::vector<std::string> OutputIds(const Scene& scene);

// The number of frames of the output, the first and the last included. Here and below, `settings` must be valid.
TUMBLE_EXPORT int FrameCount(const Settings& settings);

// The time of the frame `index` frames after the first, if nothing is retimed.
TUMBLE_EXPORT double FrameTime(const Settings& settings, int index);

// How many sets of matrices the output has: Settings::samples for each frame, but only one for the last.
TUMBLE_EXPORT int SampleCount(const Settings& settings);

// The time on the scene's clock that the sample `index` samples after the first shows.
TUMBLE_EXPORT double SampleTime(const Settings& settings, int index);

// The time at which the scene's clock ends: `to_time`, or that of the last entry of `retime`.
TUMBLE_EXPORT double EndTime(const Settings& settings);

// The placement that scales, then rotates, then translates. `rotation` may have any length but 0.
TUMBLE_EXPORT Matrix ComposeMatrix(const Vector& position, const Quaternion& rotation = {0, 0, 0, 1},
                                   const Vector& scale = {1, 1, 1});

// `matrix` with its rotation replaced by `rotation`. Position, scale and shear stay; a mirrored placement keeps its
// mirror along X.
TUMBLE_EXPORT Matrix WithRotation(const Matrix& matrix, const Quaternion& rotation);

}  // namespace tumble
