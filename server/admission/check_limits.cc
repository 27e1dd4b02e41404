#include "server/admission/check_limits.h"

#include <absl/strings/str_cat.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <map>

#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "proto/convert/convert_scene.h"
#include "solver/scene/presets.h"
#include "solver/scene/sample_clock.h"
#include "tumble/report.h"
#include "tumble/text.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::server {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using Wire = google::protobuf::internal::WireFormatLite;

std::string DescribeExcess(std::int64_t count, const char* what, std::int64_t limit, const char* flag) {
  return absl::StrCat("has ", count, " ", what, ", but this server's limit is ", limit, " (", flag, ")");
}

// `path` is within the scene, and empty for the scene as a whole.
absl::Status OverLimit(const std::string& path, const std::string& problem, std::string_view body = "") {
  return ToAbslStatus({FieldError{path, FieldReason::kOverLimit}, DescribeFault(path, body, problem)});
}

absl::Status Check(const char* subject, std::int64_t count, const char* what, std::int64_t limit, const char* flag,
                   const char* path = "") {
  if (count <= limit) return absl::OkStatus();
  return OverLimit(path, absl::StrCat(subject, " ", DescribeExcess(count, what, limit, flag)));
}

// Walks the wire format of a request, and counts the entries that would each take memory once parsed.
struct EntryCounter {
  std::int64_t bodies = 0;
  std::int64_t joints = 0;
  std::int64_t items = 0;
  bool too_deep = false;

  // Returns false if the bytes are malformed or nested too deeply.
  bool CountMessage(google::protobuf::io::CodedInputStream& input, const Descriptor& type) {
    while (const std::uint32_t tag = input.ReadTag()) {
      const FieldDescriptor* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
      const Wire::WireType wire_type = Wire::GetTagWireType(tag);
      // Tumble's messages have no groups. An unknown group is entered, so that its contents are counted too.
      if (wire_type == Wire::WIRETYPE_START_GROUP || wire_type == Wire::WIRETYPE_END_GROUP) {
        ++items;
        continue;
      }
      const bool delimited = wire_type == Wire::WIRETYPE_LENGTH_DELIMITED;
      CountField(field, wire_type);
      const Descriptor* inner = field != nullptr && delimited ? field->message_type() : nullptr;
      if (inner == nullptr ? !Wire::SkipField(&input, tag) : !CountNested(input, *inner)) return false;
    }
    return true;
  }

  bool CountNested(google::protobuf::io::CodedInputStream& input, const Descriptor& type) {
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size)) return false;
    const auto [limit, depth_left] = input.IncrementRecursionDepthAndPushLimit(size);
    too_deep = depth_left < 0;
    return !too_deep && CountMessage(input, type) && input.DecrementRecursionDepthAndPopLimit(limit);
  }

  void CountField(const FieldDescriptor* field, Wire::WireType wire_type) {
    if (field == nullptr) {
      ++items;
    } else if (field->message_type() == v1::Body::descriptor() || field->message_type() == v1::Bone::descriptor()) {
      ++bodies;
    } else if (field->message_type() == v1::Joint::descriptor()) {
      ++joints;
    } else if (wire_type == Wire::WireTypeForFieldType(static_cast<Wire::FieldType>(field->type()))) {
      items += field->is_repeated() && !field->is_packable() ? 1 : 0;
    } else {
      // Unless this is a packed list of numbers, the wire type is wrong, and the parser keeps it as an unknown field.
      items += field->is_packable() && wire_type == Wire::WIRETYPE_LENGTH_DELIMITED ? 0 : 1;
    }
  }
};

struct ShapeSize {
  std::int64_t mesh_size = 0;
  std::int64_t nesting = 0;
};

// Finds the largest mesh and the deepest nesting in a shape. Each named shape is measured only once.
class ShapeMeasurer {
 public:
  explicit ShapeMeasurer(const Scene& scene) : scene_(scene) {}

  ShapeSize Measure(const Shape& shape) {
    if (const auto* hull = std::get_if<Hull>(&shape)) return {std::ssize(hull->points)};
    if (const auto* masses = std::get_if<PointMasses>(&shape)) return {std::ssize(masses->points)};
    if (const auto* mesh = std::get_if<Mesh>(&shape)) {
      return {std::max(std::ssize(mesh->points), std::ssize(mesh->triangles))};
    }
    ShapeSize size;
    const auto include = [&size](const ShapeSize& inner) {
      size = {std::max(size.mesh_size, inner.mesh_size), std::max(size.nesting, inner.nesting + 1)};
    };
    if (const auto* ref = std::get_if<Ref>(&shape)) {
      const auto [named, is_new] = named_.try_emplace(ref->name);
      if (is_new) named->second = Measure(scene_.shapes.at(ref->name));
      include(named->second);
    } else if (const auto* compound = std::get_if<Compound>(&shape)) {
      for (const Part& part : compound->parts) include(Measure(part.shape));
    }
    return size;
  }

 private:
  const Scene& scene_;
  std::map<std::string, ShapeSize> named_;
};

absl::Status CheckShapes(const Scene& scene, const Limits& limits) {
  ShapeMeasurer measurer(scene);
  for (std::size_t i = 0; i < scene.bodies.size(); ++i) {
    const ShapeSize size = measurer.Measure(scene.bodies[i].shape);
    if (size.mesh_size <= limits.mesh_size && size.nesting <= limits.nesting) continue;
    return OverLimit(absl::StrCat("bodies[", i, "].shape"),
                     size.nesting > limits.nesting
                         ? DescribeExcess(size.nesting, "levels of compounds and refs", limits.nesting, "--max-nesting")
                         : DescribeExcess(size.mesh_size, "points or triangles", limits.mesh_size, "--max-mesh-size"),
                     scene.bodies[i].id);
  }
  return absl::OkStatus();
}

// With retime, the frames that are solved may be more or fewer than those of the output.
absl::Status CheckFrames(const Settings& settings, const Limits& limits) {
  const std::int64_t frames = FrameCount(settings);
  if (settings.retime.empty()) return Check("the bake", frames, "frames", limits.frames, "--max-frames", "settings.to");
  constexpr std::int64_t kMaxRetimes = 65'536;  // They must fit in a stream's header, next to its ids.
  const char* path = "settings.retime";
  if (std::ssize(settings.retime) > kMaxRetimes) {
    return OverLimit(path, absl::StrCat("has ", settings.retime.size(), " entries, but the limit is ", kMaxRetimes));
  }
  TUMBLE_TRY(Check("the bake", frames, "frames", limits.frames, "--max-frames", path));
  const auto solved = static_cast<std::int64_t>(CountSolvedFrames(settings));
  return Check("the bake", solved, "frames to solve", limits.frames, "--max-frames", path);
}

absl::Status TooManyBonds(const Limits& limits) {
  return OverLimit("", absl::StrCat("the scene has more bonds and joints than this server's limit of ", limits.joints,
                                    " (--max-joints); use fewer pieces"));
}

}  // namespace

absl::Status CheckRequestLimits(google::protobuf::io::ZeroCopyInputStream& bytes, std::int64_t size,
                                const Descriptor& type, const Limits& limits) {
  TUMBLE_TRY(Check("the request", size, "bytes", limits.request_bytes, "--max-request-size"));
  google::protobuf::io::CodedInputStream input(&bytes);
  EntryCounter counts;
  counts.CountMessage(input, type);
  if (counts.too_deep) {
    return OverLimit("", absl::StrCat("the scene nests compounds more than ", limits.nesting, " deep; flatten them"));
  }
  TUMBLE_TRY(Check("the scene", counts.bodies, "bodies and bones", limits.bodies, "--max-bodies"));
  TUMBLE_TRY(Check("the scene", counts.joints, "joints", limits.joints, "--max-joints"));
  return Check("the scene", counts.items, "keys, parts and other items", limits.items, "--max-items");
}

absl::Status CheckSceneLimits(const Scene& scene, const Limits& limits) {
  TUMBLE_TRY(Check("the scene", OutputCount(scene), "bodies, pieces and bones", limits.bodies, "--max-bodies"));
  // Glued pieces have at least enough bonds to hold them together.
  std::int64_t joints = std::ssize(scene.joints);
  for (const Body& body : scene.bodies) {
    if (body.fracture && (body.fracture->strength || OwnMaterialOf(body))) joints += body.fracture->pieces - 1;
  }
  if (joints > limits.joints) return TooManyBonds(limits);
  TUMBLE_TRY(CheckFrames(scene.settings, limits));
  TUMBLE_TRY(
      Check("a frame", scene.settings.substeps, "substeps", limits.substeps, "--max-substeps", "settings.substeps"));
  const bool velocities = scene.settings.record.velocities;
  const std::int64_t body_bytes = velocities ? sizeof(Matrix) + sizeof(BodyVelocity) : sizeof(Matrix);
  TUMBLE_TRY(Check("the bake", SampleCount(scene.settings) * OutputCount(scene) * body_bytes,
                   velocities ? "bytes of matrices and velocities" : "bytes of matrices", limits.output_bytes,
                   "--max-output-size"));
  return CheckShapes(scene, limits);
}

absl::StatusOr<Scene> ExpandWithinLimits(Scene scene, const Limits& limits, MemoryAccount& memory,
                                         const std::stop_token& stop) {
  // What a bake needs at the least. Trying to charge it refuses a hopeless scene before any work is done.
  constexpr std::int64_t kBytesPerPiece = 4096;
  constexpr std::int64_t kBytesPerBond = 1024;
  const auto reserve = [&memory](std::int64_t bytes) {
    if (memory.Charge(bytes)) memory.Release(bytes);
    return memory.CheckRefusal("the scene");
  };
  if (NeedsExpansion(scene)) {
    std::int64_t pieces = 0;
    for (const Body& body : scene.bodies) pieces += body.fracture ? body.fracture->pieces : 0;
    TUMBLE_TRY(reserve(pieces * kBytesPerPiece));
    TUMBLE_TRY_ASSIGN(scene, WithPieces(std::move(scene), stop));
    TUMBLE_TRY(CheckSceneLimits(scene, limits));
  }
  const std::int64_t allowed = limits.joints - std::ssize(scene.joints);
  const std::int64_t fitting = memory.limit() / kBytesPerBond;
  if (!HasMoreBondsThan(scene, std::min(allowed, fitting), stop)) return scene;
  if (fitting < allowed) TUMBLE_TRY(reserve((fitting + 1) * kBytesPerBond));
  return TooManyBonds(limits);
}

std::int64_t OutputCount(const Scene& scene) {
  std::int64_t count = 0;
  for (const Body& body : scene.bodies) count += body.fracture ? body.fracture->pieces : 1;
  for (const Rig& rig : scene.rigs) count += std::ssize(rig.bones);
  return count;
}

}  // namespace tumble::server
