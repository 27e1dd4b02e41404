// Writes a bake in OpenUSD's text format. See docs/reference/outputs.md.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/io/common/deformation.h"
#include "client/io/common/formats.h"
#include "client/io/common/in_betweens.h"
#include "client/io/common/recording.h"
#include "client/io/common/scene_geometry.h"
#include "client/io/common/tracks.h"
#include "client/io/usd/usd_pieces.h"
#include "client/io/usd/usd_text.h"
#include "client/sdk/bake_assembler.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

constexpr double kUsdRounding = 1e-10;  // A smaller relative change of scale or shear is ignored.

// Writes a frame at a time, because the samples of a character take tens of megabytes.
absl::Status WriteDeformation(const FinishedBake& bake, const DisplayMesh& mesh, AtomicFile& file) {
  const std::vector<double>& times = bake.recording.times();
  const std::vector<int> frames = DeformingFrames(mesh.keys, times);
  if (frames.empty()) return absl::OkStatus();
  std::string extents;
  TUMBLE_TRY(file.Write("        point3f[] points.timeSamples = {\n"));
  for (const int frame : frames) {
    const std::vector<Vec3> points = DeformedPoints(mesh.keys, times[frame]);
    const std::string label = absl::StrCat("            ", UsdNumber(bake.FrameAt(frame)), ": ");
    TUMBLE_TRY(file.Write(absl::StrCat(label, UsdVectors(points), ",\n")));
    absl::StrAppend(&extents, label, UsdExtent(points), ",\n");
  }
  return file.Write(absl::StrCat("        }\n        float3[] extent.timeSamples = {\n", extents, "        }\n"));
}

absl::Status WriteUsdMesh(const FinishedBake& bake, const DisplayMesh& mesh, std::size_t index, AtomicFile& file) {
  std::string text = absl::StrFormat(R"(    def Mesh "shape%d"
    {
        uniform token subdivisionScheme = "none"
        uniform bool doubleSided = 1
        float3[] extent = %s
        point3f[] points = %s
        int[] faceVertexCounts = [%s]
        int[] faceVertexIndices = [%s]
)",
                                     index, UsdExtent(mesh.points), UsdVectors(mesh.points),
                                     absl::StrJoin(std::vector<int>(mesh.corners.size() / 3, 3), ", "),
                                     absl::StrJoin(mesh.corners, ", "));
  if (mesh.smooth) absl::StrAppend(&text, "        normal3f[] normals = ", UsdVectors(mesh.Normals()), "\n");
  TUMBLE_TRY(file.Write(text));
  TUMBLE_TRY(WriteDeformation(bake, mesh, file));
  return file.Write("    }\n");
}

// Collects a body's transform operations, outermost first.
class XformOps {
 public:
  // `frames` has the frame number of each key.
  explicit XformOps(std::vector<double> frames) : frames_(std::move(frames)) {}

  void Add(const char* type, const char* name, const Track& track, std::string (*format)(std::span<const double>)) {
    order_.push_back(absl::StrCat("\"xformOp:", name, "\""));
    absl::StrAppend(&text_, "        ", type, " xformOp:", name, " = ", format(track.At(0)), "\n");
    const std::vector<int> keys = track.NeededKeys();
    if (keys.empty()) return;
    absl::StrAppend(&text_, "        ", type, " xformOp:", name, ".timeSamples = {\n");
    for (const int key : keys)
      absl::StrAppend(&text_, "            ", UsdNumber(frames_[key]), ": ", format(track.At(key)), ",\n");
    text_ += "        }\n";
  }

  std::string Text() const {
    return absl::StrCat(text_, "        uniform token[] xformOpOrder = [", absl::StrJoin(order_, ", "), "]\n");
  }

 private:
  std::vector<double> frames_;
  std::string text_;
  std::vector<std::string> order_;
};

// Writes separate operations and not one matrix. USD interpolates a matrix number by number, which would shrink a
// spinning body between frames.
std::string UsdMotion(const FinishedBake& bake, Path fitted) {
  const std::vector<Affine>& path = fitted.placements;
  for (double& sample : fitted.samples) sample = bake.FrameAt(sample);
  const std::vector<Trs> keys = ToTrsPath(path);
  const auto [translation, rotation, scale] = TracksOf(keys, kUsdRounding);
  XformOps ops(std::move(fitted.samples));
  ops.Add("double3", "translate", translation, UsdTuple);
  ops.Add("quatd", "orient", rotation, UsdQuaternion);
  if (!HasShear(path, kUsdRounding)) {
    ops.Add("double3", "scale", scale, UsdTuple);
    return ops.Text();
  }
  Track stretch(16, kUsdRounding * Smallest(Abs(keys[0].scale)));
  for (std::size_t i = 0; i < path.size(); ++i)
    stretch.Add(MatrixOf({TransposeTimes(ToMatrix(keys[i].rotation), path[i].linear)}));
  ops.Add("matrix4d", "transform:stretch", stretch, UsdMatrix);
  return ops.Text();
}

std::string UsdInstances(const BodyGeometry& body) {
  std::string text =
      absl::StrCat("        color3f[] primvars:displayColor = [", UsdTuple<float>(StyleOf(body.role).color), "]\n");
  for (std::size_t i = 0; i < body.instances.size(); ++i) {
    absl::StrAppendFormat(&text, R"(        def Mesh "shape%s" (prepend references = </Shapes/shape%d>)
        {
            matrix4d xformOp:transform = %s
            uniform token[] xformOpOrder = ["xformOp:transform"]
        }
)",
                          i > 0 ? std::to_string(i) : "", body.instances[i].mesh,
                          UsdMatrix(MatrixOf(body.instances[i].placement)));
  }
  return text;
}

}  // namespace

absl::Status WriteUsd(const FinishedBake& bake, AtomicFile& file) {
  const Settings& settings = bake.input.scene.settings;
  const BakeInfo& info = bake.outcome.info;
  TUMBLE_TRY(file.Write(absl::StrFormat(R"(#usda 1.0
(
    defaultPrim = "Bake"
    upAxis = "%s"
    metersPerUnit = 1
    framesPerSecond = %s
    timeCodesPerSecond = %s
    startTimeCode = %d
    endTimeCode = %d
)

class "Shapes"
{
)",
                                        settings.up_axis == UpAxis::kY ? "Y" : "Z", UsdNumber(settings.fps),
                                        UsdNumber(settings.fps), info.first_frame,
                                        info.first_frame + (info.frame_count - 1))));
  const SceneGeometry geometry = BuildGeometry(bake.input.scene, bake.recording.times()[0], bake.input.fractured);
  for (std::size_t i = 0; i < geometry.meshes.size(); ++i) TUMBLE_TRY(WriteUsdMesh(bake, geometry.meshes[i], i, file));
  TUMBLE_TRY(file.Write("}\n\ndef Xform \"Bake\" (kind = \"component\")\n{\n"));
  const std::vector<std::string> names = PrimNames(info.ids);
  const UsdPieces pieces(bake, names);
  TUMBLE_TRY(file.Write(pieces.Materials()));
  KeyFitter fitter(bake.input.scene, bake.recording);
  for (int body = 0; body < std::ssize(names); ++body) {
    const std::string id = UsdString(info.ids[body]);
    TUMBLE_TRY(file.Write(absl::StrCat(
        "    def Xform \"", names[body], "\"", names[body] == info.ids[body] ? "" : " (displayName = " + id + ")",
        "\n    {\n        custom uniform string tumble:id = ", id, "\n", UsdMotion(bake, fitter.Fit(body)),
        UsdInstances(geometry.bodies[body]), pieces.MeshesOf(body), "    }\n")));
  }
  return file.Write("}\n");
}

}  // namespace tumble::client
