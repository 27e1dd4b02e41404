#include <cmath>
#include <limits>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "solver/geometry/placement.h"
#include "tumble/scene.h"
#include "tumble/text.h"

namespace tumble {
namespace {

constexpr int kMostFrames = 10'000'000;
constexpr int kMostSubsteps = 100'000;
constexpr std::size_t kLongestId = 1024;  // Bytes.

constexpr double kLatestTime = 1e12;
constexpr double kLightest = 1e-30;
constexpr double kHeaviest = 1e30;

// Keeps the first fault. Text is built only for that one, since a scene may have a million bodies.
class Validator {
 public:
  Status Check(const Scene& scene) {
    CheckSettings(scene.settings);
    std::unordered_map<std::string_view, std::size_t> first_with_id;
    first_with_id.reserve(scene.bodies.size());
    for (body_index_ = 0; body_index_ < scene.bodies.size() && status_.ok(); ++body_index_) {
      body_ = &scene.bodies[body_index_];
      const auto [first, is_new] = first_with_id.emplace(body_->id, body_index_);
      if (!is_new)
        Fail("id", "is also the id of bodies[" + std::to_string(first->second) + "]; give each body its own");
      CheckBody(*body_);
    }
    return status_;
  }

 private:
  void Fail(std::string_view field, const std::string& problem) {
    if (!status_.ok()) return;
    std::string path = body_ == nullptr ? "settings." : "bodies[" + std::to_string(body_index_) + "].";
    if (key_index_ >= 0) path += "keys[" + std::to_string(key_index_) + "].";
    status_ = {StatusCode::kInvalidScene,
               DescribeFault(path.append(field), body_ == nullptr ? "" : body_->id, problem)};
  }

  void Require(bool holds, std::string_view field, std::string_view rule, double value) {
    if (!holds) Fail(field, "must be " + std::string(rule) + ", but is " + FormatNumber(value));
  }

  void Finite(std::string_view field, double value) { Require(std::isfinite(value), field, "a finite number", value); }

  void NotNegative(std::string_view field, double value) {
    Finite(field, value);
    Require(value >= 0, field, "0 or more", value);
  }

  void Within(std::string_view field, double value, double least, double most) {
    Finite(field, value);
    if (value >= least && value <= most) return;
    Require(false, field, "from " + FormatNumber(least) + " to " + FormatNumber(most), value);
  }

  void Positive(std::string_view field, double value, double least, double most) {
    Finite(field, value);
    Require(value > 0, field, "above 0", value);
    Within(field, value, least, most);
  }

  // Calls check(path, value) with the path of each element that is not within [least, most].
  template <std::size_t kSize, class Check>
  static void ForEachOutside(std::string_view field, const std::array<double, kSize>& values, double least, double most,
                             const Check& check) {
    for (std::size_t i = 0; i < kSize; ++i) {
      if (values[i] >= least && values[i] <= most) continue;
      check(std::string(field) + "[" + std::to_string(i) + "]", values[i]);
    }
  }

  template <std::size_t kSize>
  void AllWithin(std::string_view field, const std::array<double, kSize>& values,
                 double most = std::numeric_limits<double>::max()) {
    ForEachOutside(field, values, -most, most,
                   [&](const std::string& path, double value) { Within(path, value, -most, most); });
  }

  void CheckSettings(const Settings& settings) {
    Positive("fps", settings.fps, 1e-3, 1e6);
    Within("from", settings.from_time, -kLatestTime, kLatestTime);
    Within("to", settings.to_time, -kLatestTime, kLatestTime);
    Require(settings.to_time >= settings.from_time, "to",
            "at or after settings.from (" + FormatNumber(settings.from_time) + ")", settings.to_time);
    const double frames = std::floor((settings.to_time - settings.from_time) * settings.fps + 0.5) + 1;
    if (frames > kMostFrames) {
      Fail("to", "gives " + FormatNumber(frames) + " frames, and the limit is " + std::to_string(kMostFrames) +
                     "; lower it or settings.fps");
    }
    Require(settings.first_frame + frames - 1 <= std::numeric_limits<int>::max(), "first_frame",
            "low enough for the last frame's number to fit 32 bits", settings.first_frame);
    Within("substeps", settings.substeps, 1, kMostSubsteps);
    if (settings.gravity) AllWithin("gravity", *settings.gravity);
    Within("ground.height", settings.ground.height, -kLongestLength, kLongestLength);
    CheckMaterial("ground.friction", settings.ground.friction.value_or(0), "ground.bounce",
                  settings.ground.bounce.value_or(0));
    CheckFreeze(settings.freeze, 1);
    NotNegative("settle.speed", settings.settle.speed);
    NotNegative("settle.spin", settings.settle.spin);
    NotNegative("settle.hold", settings.settle.hold);
  }

  void CheckMaterial(std::string_view friction_field, double friction, std::string_view bounce_field, double bounce) {
    NotNegative(friction_field, friction);
    Within(friction_field, friction, 0, 1e6);
    Within(bounce_field, bounce, 0, 1);
  }

  template <class Thresholds>
  void CheckFreeze(const Thresholds& freeze, int least_frames) {
    NotNegative("freeze.speed", freeze.speed);
    NotNegative("freeze.spin", freeze.spin);
    Within("freeze.frames", freeze.frames, least_frames, std::numeric_limits<int>::max());
  }

  void CheckBody(const Body& body) {
    if (body.id.empty()) Fail("id", "is missing or empty; give each body an id of its own");
    if (body.id.size() > kLongestId) Fail("id", "is longer than " + std::to_string(kLongestId) + " bytes; shorten it");
    CheckShape(body.shape);
    CheckMatrix(body.matrix);
    CheckMaterial("friction", body.friction, "bounce", body.bounce);
    AllWithin("velocity", body.velocity);
    AllWithin("angular_velocity", body.angular_velocity);
    CheckFreeze(body.freeze, 0);
    if (body.kind == Kind::kActive) {
      Positive("mass", body.mass, kLightest, kHeaviest);
      if (!body.keys.empty()) Fail("keys", R"(only a passive body follows keys; set "kind": "passive" or remove them)");
    } else {
      NotNegative("mass", body.mass);
      constexpr const char* kNeverMoves = "a passive body moves only by its keys; give it keys, or make it active";
      if (body.velocity != Vector{}) Fail("velocity", kNeverMoves);
      if (body.angular_velocity != Vector{}) Fail("angular_velocity", kNeverMoves);
    }
    CheckKeys(body.keys);
  }

  void CheckShape(const Shape& shape) {
    const auto check_size = [&](std::string_view field, double size) {
      Positive(field, size, kShortestLength, kLongestLength);
    };
    if (const auto* box = std::get_if<Box>(&shape)) {
      ForEachOutside("shape.box.half", box->half, kShortestLength, kLongestLength, check_size);
    } else if (const auto* sphere = std::get_if<Sphere>(&shape)) {
      check_size("shape.sphere.radius", sphere->radius);
    } else {
      const auto& bounds = std::get<Bounds>(shape);
      AllWithin("shape.bounds.min", bounds.min, kLongestLength);
      AllWithin("shape.bounds.max", bounds.max, kLongestLength);
      for (int i = 0; i < 3; ++i) {
        if (bounds.max[i] >= bounds.min[i]) continue;
        const std::string index = "[" + std::to_string(i) + "]";
        Require(false, "shape.bounds.max" + index, "at least min" + index + " (" + FormatNumber(bounds.min[i]) + ")",
                bounds.max[i]);
      }
    }
  }

  void CheckMatrix(const Matrix& matrix) {
    AllWithin("matrix", matrix, kLongestLength);
    if (std::abs(matrix[3]) + std::abs(matrix[7]) + std::abs(matrix[11]) + std::abs(matrix[15] - 1) > 1e-6) {
      Fail("matrix",
           "is projective: elements 3, 7, 11 and 15 must be 0, 0, 0 and 1. "
           "Matrices are column-major, with the translation in 12, 13 and 14");
    }
    const Mat3 linear = Linear(matrix);
    const Vec3 lengths = ColumnLengths(linear);
    for (int column = 0; column < 3; ++column) {
      if (lengths[column] >= kShortestLength) continue;
      Fail("matrix", "column " + std::to_string(column) + " has zero length; give that axis a scale other than 0");
    }
    if (std::abs(Determinant(linear)) < 1e-9 * lengths.x * lengths.y * lengths.z) {
      Fail("matrix", "is flat: its first three columns lie in one plane; give it three independent axes");
    }
  }

  void CheckKeys(const std::vector<Key>& keys) {
    for (key_index_ = 0; key_index_ < std::ssize(keys) && status_.ok(); ++key_index_) {
      const Key& key = keys[key_index_];
      Within("time", key.time, -kLatestTime, kLatestTime);
      CheckMatrix(key.matrix);
      if (key_index_ == 0) continue;
      const Key& previous = keys[key_index_ - 1];
      if (key.time <= previous.time) {
        Require(false, "time", "after the key before it (" + FormatNumber(previous.time) + ")", key.time);
      }
      if (SignOf(Determinant(Linear(key.matrix))) != SignOf(Determinant(Linear(previous.matrix)))) {
        Fail("matrix", "is the mirror image of the key before it; mirror all of a body's keys or none");
      }
    }
    key_index_ = -1;
  }

  Status status_;
  const Body* body_ = nullptr;
  std::size_t body_index_ = 0;
  std::ptrdiff_t key_index_ = -1;
};

}  // namespace

Status Validate(const Scene& scene) { return Validator().Check(scene); }

int FrameCount(const Settings& settings) {
  return static_cast<int>(std::floor((settings.to_time - settings.from_time) * settings.fps + 0.5)) + 1;
}

double FrameTime(const Settings& settings, int index) { return settings.from_time + index / settings.fps; }

}  // namespace tumble
