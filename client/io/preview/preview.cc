// Writes the preview page with the bake embedded in it. client/io/preview/page/bake.js describes the data.
#include "client/io/preview/preview.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "client/io/common/formats.h"
#include "client/io/common/recording.h"
#include "client/io/common/scene_geometry.h"
#include "client/io/common/tracks.h"
#include "client/io/preview/mesh_keys.h"
#include "client/io/preview/page/page.h"
#include "client/io/preview/page_joints.h"
#include "client/io/preview/script_text.h"
#include "client/io/preview/source_meshes.h"
#include "client/sdk/bake_assembler.h"
#include "client/sdk/verdict/verdict.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

using Json = nlohmann::json;

constexpr double kVisibleStretch = 1e-5;                        // A smaller relative change gets no key.
constexpr std::size_t kMaxPageBytes = std::size_t{500} << 20U;  // A browser's longest string is 512 MiB.

template <class T>
std::string Base64Of(const std::vector<T>& numbers) {
  const std::string_view bytes = BytesOf(numbers);
  return absl::Base64Escape({bytes.data(), bytes.size()});
}

// The samples of all bodies' keys in one list. Body i has the keys from starts[i] up to starts[i + 1].
struct KeyIndex {
  std::vector<std::uint32_t> starts = {0};
  std::vector<std::uint32_t> samples;

  void EndBody() { starts.push_back(samples.size()); }
  Json With(Json columns) const {
    columns.update({{"starts", Base64Of(starts)}, {"samples", Base64Of(samples)}});
    return columns;
  }
};

// Collects each body's keys: poses (position and rotation), and stretches (scale and shear), which rarely change.
class PageKeys {
 public:
  explicit PageKeys(const FinishedBake& bake) : settings_(bake.input.scene.settings), times_(bake.recording.times()) {
    const v1::Summary& summary = bake.outcome.summary;
    if (summary.has_settled_frame())
      settled_from_ = (summary.settled_frame() - bake.outcome.info.first_frame) * bake.outcome.info.samples;
  }

  void Add(std::span<const Affine> path) {
    const std::vector<Trs> keys = ToTrsPath(path);
    Mat3 shown = {};
    for (int sample = 0; sample < std::ssize(path); ++sample) {
      AddPose(sample, keys[sample], Moves(keys, sample));
      const Mat3 stretch = TransposeTimes(ToMatrix(keys[sample].rotation), path[sample].linear);
      if (sample > 0 && AreClose(shown, stretch, kVisibleStretch)) continue;
      stretch_index_.samples.push_back(sample);
      shown = stretch;
      AppendFloats(stretch.columns, stretches_);
    }
    pose_index_.EndBody();
    stretch_index_.EndBody();
  }

  void WriteTo(Json& page) const {
    page["poses"] = pose_index_.With(
        {{"positions", Base64Of(positions_)}, {"rotations", Base64Of(rotations_)}, {"moving", Base64Of(moving_)}});
    page["stretches"] = stretch_index_.With({{"matrices", Base64Of(stretches_)}});
  }

 private:
  // Whether the body moves between the previous sample and this one, on the scene's clock. The first sample uses the
  // motion that follows it, and one that holds the time stays as the one before.
  bool Moves(const std::vector<Trs>& keys, int sample) const {
    if (keys.size() == 1 || sample >= settled_from_) return false;
    const int end = std::max(sample, 1);
    const double seconds = times_[end] - times_[end - 1];
    if (seconds == 0) return sample > 0 && moving_.back() != 0;
    const Trs& from = keys[end - 1];
    const Trs& to = keys[end];
    return Length(to.translation - from.translation) > settings_.settle.speed.value_or(kDefaultRestSpeed) * seconds ||
           2 * Length((to.rotation * Conjugate(from.rotation)).v) >
               settings_.settle.spin.value_or(kDefaultRestSpin) * seconds;
  }

  void AddPose(int sample, const Trs& key, bool moving) {
    const std::vector<float> position = ToFloats({&key.translation, 1});
    std::vector<std::int16_t> rotation;
    for (const double part : ListOf(key.rotation))
      rotation.push_back(static_cast<std::int16_t>(std::lround(part * INT16_MAX)));
    if (sample > 0 && (moving_.back() != 0) == moving &&
        std::equal(position.rbegin(), position.rend(), positions_.rbegin()) &&
        std::equal(rotation.rbegin(), rotation.rend(), rotations_.rbegin())) {
      return;
    }
    pose_index_.samples.push_back(sample);
    positions_.insert(positions_.end(), position.begin(), position.end());
    rotations_.insert(rotations_.end(), rotation.begin(), rotation.end());
    moving_.push_back(moving ? 1 : 0);
  }

  const Settings& settings_;
  std::span<const double> times_;
  int settled_from_ = std::numeric_limits<int>::max();
  KeyIndex pose_index_;
  std::vector<float> positions_;
  std::vector<std::int16_t> rotations_;
  std::vector<std::uint8_t> moving_;
  KeyIndex stretch_index_;
  std::vector<float> stretches_;
};

Json PageMesh(const RenderMesh& mesh, bool is_smooth = true) {
  Json json = {{"points", Base64Of(ToFloats(mesh.points))}, {"triangles", Base64Of(mesh.corners)}};
  if (const std::vector<float> normals = mesh.ValuesOf("NORMAL"); is_smooth && !normals.empty())
    json["normals"] = Base64Of(normals);
  return json;
}

// Adds the meshes of the bake's source file, and their instances.
void AddSourceMeshes(const FinishedBake& bake, SceneGeometry& geometry, Json& meshes) {
  const SourceMeshes source = ReadSourceMeshes(bake);
  const int first = static_cast<int>(meshes.size());
  for (const RenderMesh& mesh : source.meshes) meshes.emplace_back(PageMesh(mesh))["rendered"] = true;
  for (std::size_t body = 0; body < source.of_body.size(); ++body) {
    for (const auto& [mesh, placement] : source.of_body[body])
      geometry.bodies[body].instances.push_back({first + mesh, placement});
  }
}

// Adds the meshes of the pieces, and their instances. Returns an entry of the page's `fractures` for each whole.
Json AddPieceMeshes(const FinishedBake& bake, SceneGeometry& geometry, Json& meshes) {
  Json fractures = Json::array();
  for (const FracturedBody& whole : bake.input.fractured) {
    const auto add = [&](const FracturedBody::Surface& surface, int piece) {
      const RenderMesh& mesh = surface.of_piece[piece];
      if (mesh.corners.empty()) return;
      geometry.bodies[whole.first + piece].instances.push_back({static_cast<int>(meshes.size())});
      const bool is_inner = &surface == &whole.inside;
      meshes.push_back(PageMesh(mesh, !is_inner));
      if (is_inner) meshes.back()["inner"] = true;
    };
    for (int piece = 0; piece < whole.size(); ++piece) {
      for (const FracturedBody::Surface& surface : whole.outside) add(surface, piece);
      add(whole.inside, piece);
    }
    fractures.push_back({{"first", whole.first}, {"cracked", whole.FirstCrackedSamples(bake.recording, bake.outcome)}});
  }
  return fractures;
}

void AddGeometry(const FinishedBake& bake, Json& page) {
  const std::vector<double>& times = bake.recording.times();
  SceneGeometry geometry = BuildGeometry(bake.input.scene, times[0], bake.input.fractured);
  page["meshes"] = page["kinds"] = Json::array();
  const std::vector<PageMeshKeys> keys = PackMeshKeys(geometry.meshes, times);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const DisplayMesh& mesh = geometry.meshes[i];
    page["meshes"].push_back(
        {{"points", Base64Of(ToFloats(mesh.points))}, {"triangles", Base64Of(mesh.corners)}, {"smooth", mesh.smooth}});
    if (keys[i].frames.empty()) continue;
    page["meshes"].back()["keys"] = {
        {"samples", Base64Of(keys[i].frames)}, {"boxes", Base64Of(keys[i].boxes)}, {"steps", Base64Of(keys[i].steps)}};
  }
  page["fractures"] = AddPieceMeshes(bake, geometry, page["meshes"]);
  AddSourceMeshes(bake, geometry, page["meshes"]);
  std::vector<std::uint32_t> bodies;
  std::vector<std::uint32_t> meshes;
  std::vector<float> matrices;
  for (std::size_t body = 0; body < geometry.bodies.size(); ++body) {
    page["kinds"].push_back(StyleOf(geometry.bodies[body].role).name);
    for (const auto& [mesh, placement] : geometry.bodies[body].instances) {
      bodies.push_back(body);
      meshes.push_back(mesh);
      AppendFloats(placement.linear.columns, matrices);
      AppendFloats({&placement.origin, 1}, matrices);
    }
  }
  page["pieces"] = {{"bodies", Base64Of(bodies)}, {"meshes", Base64Of(meshes)}, {"matrices", Base64Of(matrices)}};
}

Json PageMetadata(const FinishedBake& bake, Vec3 origin) {
  const Settings& settings = bake.input.scene.settings;
  const BakeInfo& info = bake.outcome.info;
  const v1::Summary& summary = bake.outcome.summary;
  const bool y_up = settings.up_axis == UpAxis::kY;
  return {{"title", bake.input.title},
          {"upAxis", y_up ? "y" : "z"},
          {"origin", ListOf(origin)},
          {"ground", settings.ground.enabled ? Json(settings.ground.height - (y_up ? origin.y : origin.z)) : Json()},
          {"fps", settings.fps},
          {"firstFrame", info.first_frame},
          {"frameCount", info.frame_count},
          {"samples", info.samples},
          {"settled", summary.partial() ? Json() : Json(summary.settled())},
          {"settledFrame", summary.has_settled_frame() ? Json(summary.settled_frame()) : Json()},
          {"report", summary.has_report() ? Json(ReportJson(summary.report())) : Json()},
          {"bakeFirstFrame", bake.outcome.header.first_frame()},
          {"warnings", info.warnings},
          {"ids", info.ids}};
}

}  // namespace

std::string PreviewData(const FinishedBake& bake) {
  const Vec3 origin = bake.recording.LocalOrigin();
  Json page = PageMetadata(bake, origin);
  AddGeometry(bake, page);
  page["joints"] = PageJoints(bake, origin);
  PageKeys keys(bake);
  for (int body = 0; body < std::ssize(bake.outcome.info.ids); ++body) keys.Add(bake.recording.PathOf(body, origin));
  keys.WriteTo(page);
  return ScriptText(page);
}

std::optional<std::string> PreviewDataIn(std::string_view page) {
  if (!page.starts_with(PreviewOpening())) return std::nullopt;
  page.remove_prefix(PreviewOpening().size());
  if (!page.ends_with(PreviewClosing())) return std::nullopt;
  return std::string(page.substr(0, page.size() - PreviewClosing().size()));
}

absl::Status WritePreview(const FinishedBake& bake, AtomicFile& file) {
  const std::string text = PreviewData(bake);
  if (text.size() > kMaxPageBytes)
    bake.warnings.emplace_back("the preview is over 500 MiB, which is too large for a browser; write fewer frames");
  TUMBLE_TRY(file.Write(PreviewOpening()));
  TUMBLE_TRY(file.Write(text));
  return file.Write(PreviewClosing());
}

}  // namespace tumble::client
