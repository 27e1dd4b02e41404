#include "server/compile/compile.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "server/compile/solver_status.h"
#include "server/compile/unknown_fields.h"
#include "tumble/simulation.h"
#include "tumble/text.h"

namespace tumble::server {
namespace {

using Numbers = google::protobuf::RepeatedField<double>;

// Checks what the solver's structs cannot get wrong, such as the length of a list. Validate() checks the values.
class Compiler {
 public:
  absl::StatusOr<Scene> Compile(const v1::Scene& message) {
    Scene scene;
    scene.settings = CompileSettings(message.settings());
    scene.bodies.reserve(message.bodies_size());
    for (body_index_ = 0; body_index_ < message.bodies_size() && status_.ok(); ++body_index_) {
      body_ = &message.bodies(body_index_);
      scene.bodies.push_back(CompileBody(*body_));
    }
    if (status_.ok()) status_ = ToAbslStatus(Validate(scene));
    if (!status_.ok()) return status_;
    return scene;
  }

 private:
  void Fail(const std::string& field, const std::string& problem) {
    if (!status_.ok()) return;
    std::string path = body_ == nullptr ? "settings." : absl::StrCat("bodies[", body_index_, "].");
    if (key_index_ >= 0) absl::StrAppend(&path, "keys[", key_index_, "].");
    status_ = absl::InvalidArgumentError(DescribeFault(path + field, body_ == nullptr ? "" : body_->id(), problem));
  }

  // An empty list gives `fallback`, or without one is an error.
  template <class Array>
  Array Read(const char* field, const Numbers& numbers, const std::optional<Array>& fallback = std::nullopt) {
    if (numbers.empty() && fallback) return *fallback;
    Array array{};
    if (numbers.size() != std::ssize(array)) {
      Fail(field, absl::StrCat("needs ", array.size(), " numbers, but has ", numbers.size()));
      return array;
    }
    std::ranges::copy(numbers, array.begin());
    return array;
  }

  // For the parts of a placement, which Validate() could name only as elements of the matrix.
  template <class Array>
  Array ReadPart(const char* field, const Numbers& numbers, const Array& fallback) {
    const auto array = Read<Array>(field, numbers, fallback);
    for (std::size_t i = 0; i < array.size(); ++i) {
      if (std::abs(array[i]) <= kLongestLength) continue;
      Fail(absl::StrCat(field, "[", i, "]"),
           absl::StrCat("must be a finite number within ", FormatNumber(kLongestLength), " of 0, but is ",
                        FormatNumber(array[i])));
    }
    return array;
  }

  Quaternion ReadRotation(const Numbers& numbers) {
    const auto rotation = ReadPart<Quaternion>("rotation", numbers, {0, 0, 0, 1});
    if (std::ranges::all_of(rotation, [](double x) { return std::abs(x) < kShortestLength; })) {
      Fail("rotation", "has zero length; a quaternion is [x, y, z, w], and [0, 0, 0, 1] is no rotation");
    }
    return rotation;
  }

  Vector ReadScale(const Numbers& numbers) {
    const auto scale = ReadPart<Vector>("scale", numbers, {1, 1, 1});
    for (std::size_t i = 0; i < scale.size(); ++i) {
      if (std::abs(scale[i]) >= kShortestLength) continue;
      Fail(absl::StrCat("scale[", i, "]"), "must not be 0; for a flat body, use bounds with no thickness");
    }
    return scale;
  }

  template <class Thresholds>
  static void ReadFreeze(const v1::Freeze& message, Thresholds& freeze) {
    if (message.has_enabled()) freeze.enabled = message.enabled();
    if (message.has_speed()) freeze.speed = message.speed();
    if (message.has_spin()) freeze.spin = message.spin();
    if (message.has_frames()) freeze.frames = message.frames();
  }

  static Ground CompileGround(const v1::Ground& message) {
    Ground ground;
    if (message.has_enabled()) ground.enabled = message.enabled();
    if (message.has_height()) ground.height = message.height();
    if (message.has_friction()) ground.friction = message.friction();
    if (message.has_bounce()) ground.bounce = message.bounce();
    return ground;
  }

  static Settle CompileSettle(const v1::Settle& message) {
    Settle settle;
    if (message.has_speed()) settle.speed = message.speed();
    if (message.has_spin()) settle.spin = message.spin();
    if (message.has_hold()) settle.hold = message.hold();
    return settle;
  }

  Settings CompileSettings(const v1::Settings& message) {
    Settings settings;
    if (message.has_fps()) settings.fps = message.fps();
    if (message.has_from_time()) settings.from_time = message.from_time();
    if (message.has_to_time()) settings.to_time = message.to_time();
    if (message.has_first_frame()) settings.first_frame = message.first_frame();
    if (message.has_substeps()) settings.substeps = message.substeps();
    if (message.up_axis() == v1::UP_AXIS_Y) settings.up_axis = UpAxis::kY;
    if (!message.gravity().empty()) settings.gravity = Read<Vector>("gravity", message.gravity());
    settings.ground = CompileGround(message.ground());
    ReadFreeze(message.freeze(), settings.freeze);
    settings.settle = CompileSettle(message.settle());
    return settings;
  }

  Shape CompileShape(const v1::Shape& message) {
    switch (message.geometry_case()) {
      case v1::Shape::kBox:
        return Box{Read<Vector>("shape.box.half", message.box().half())};
      case v1::Shape::kSphere:
        return Sphere{message.sphere().radius()};
      case v1::Shape::kBounds:
        return Bounds{Read<Vector>("shape.bounds.min", message.bounds().min()),
                      Read<Vector>("shape.bounds.max", message.bounds().max()),
                      message.bounds().fit() == v1::FIT_SPHERE ? Fit::kSphere : Fit::kBox};
      case v1::Shape::GEOMETRY_NOT_SET:
        break;
    }
    Fail("shape", "is missing or empty; give it a box, a sphere or bounds");
    return {};
  }

  Matrix CompilePlacement(const v1::Body& body) {
    if (body.matrix().empty()) {
      const auto position = ReadPart<Vector>("position", body.position(), {});
      const Quaternion rotation = ReadRotation(body.rotation());
      return ComposeMatrix(position, rotation, ReadScale(body.scale()));
    }
    if (!body.position().empty() || !body.rotation().empty() || !body.scale().empty()) {
      Fail("matrix", "is given along with position, rotation or scale; use one form or the other");
    }
    return Read<Matrix>("matrix", body.matrix());
  }

  Matrix CompileKey(const v1::Key& key, const v1::Body& body, const Matrix& placement) {
    if (!key.matrix().empty()) {
      if (!key.position().empty() || !key.rotation().empty()) {
        Fail("matrix", "is given along with position or rotation; use one form or the other");
      }
      return Read<Matrix>("matrix", key.matrix());
    }
    Matrix matrix = placement;
    if (!key.rotation().empty()) {
      const Quaternion rotation = ReadRotation(key.rotation());
      matrix = body.matrix().empty() ? ComposeMatrix({}, rotation, ReadScale(body.scale()))
                                     : WithRotation(placement, rotation);
    }
    const auto position = ReadPart<Vector>("position", key.position(), {placement[12], placement[13], placement[14]});
    std::ranges::copy(position, matrix.begin() + 12);
    return matrix;
  }

  Body CompileBody(const v1::Body& message) {
    Body body;
    body.id = message.id();
    if (message.kind() == v1::KIND_PASSIVE) body.kind = Kind::kPassive;
    body.shape = CompileShape(message.shape());
    body.matrix = CompilePlacement(message);
    if (message.has_mass()) body.mass = message.mass();
    if (message.has_friction()) body.friction = message.friction();
    if (message.has_bounce()) body.bounce = message.bounce();
    body.velocity = Read<Vector>("velocity", message.velocity(), Vector{});
    body.angular_velocity = Read<Vector>("angular_velocity", message.angular_velocity(), Vector{});
    ReadFreeze(message.freeze(), body.freeze);
    for (key_index_ = 0; key_index_ < message.keys_size(); ++key_index_) {
      const v1::Key& key = message.keys(key_index_);
      body.keys.push_back({key.time(), CompileKey(key, message, body.matrix)});
    }
    key_index_ = -1;
    return body;
  }

  absl::Status status_;
  const v1::Body* body_ = nullptr;
  int body_index_ = 0;
  int key_index_ = -1;
};

}  // namespace

absl::StatusOr<Scene> Compile(const v1::Scene& message) {
  if (message.has_solver_revision() && message.solver_revision() != static_cast<unsigned>(SolverRevision())) {
    return absl::FailedPreconditionError(absl::StrCat("solver_revision: the scene is pinned to revision ",
                                                      message.solver_revision(), ", and this is ", SolverRevision(),
                                                      "; bake it with that revision, or remove the pin"));
  }
  if (absl::Status status = RefuseUnknown(message); !status.ok()) return status;
  return Compiler().Compile(message);
}

}  // namespace tumble::server
