// Writes a bake as a stage of its own, with the meshes and materials of its bodies.
#include <map>
#include <optional>
#include <utility>

#include "client/io/common/in_betweens.h"
#include "client/io/usd/export/usd_gltf_meshes.h"
#include "client/io/usd/export/usd_motion.h"
#include "client/io/usd/export/usd_pieces.h"
#include "client/io/usd/export/usd_text.h"

namespace tumble::client {
namespace {

class StageWriter {
 public:
  explicit StageWriter(const UsdOutput& out)
      : out_(out),
        layer_(out.layer),
        scene_(out.bake.input.scene),
        recording_(out.bake.recording),
        ids_(out.bake.outcome.info.ids),
        names_(PrimNames(ids_)),
        taken_(names_.begin(), names_.end()),
        fitter_(scene_, recording_),
        shapes_(out),
        materials_(out, "/Bake/" + TakePrimName("Looks", taken_)) {}

  void Run() {
    std::vector<UsdSkeleton> skeletons;
    skeletons.reserve(scene_.rigs.size());
    for (auto first = static_cast<int>(scene_.bodies.size()); const Rig& rig : scene_.rigs) {
      skeletons.emplace_back(out_, rig, first);
      first += static_cast<int>(rig.bones.size());
    }
    std::optional<UsdGltfMeshes> source;
    if (out_.bake.input.source) source.emplace(out_, shapes_, materials_).Read(skeletons);
    if (!out_.bake.input.usd.prim_each) FindInstances();

    layer_.Open("def Xform", "Bake", R"(kind = "component")");
    WriteBodies();
    WriteInstancer();
    for (std::size_t rig = 0; rig < skeletons.size(); ++rig) {
      layer_.Open("def SkelRoot", TakePrimName(scene_.rigs[rig].id, taken_));
      skeletons[rig].Write();
      if (source) source->WriteSkins(skeletons[rig]);
      layer_.Close();
    }
    if (source && source->HasOthers()) {
      layer_.Open("def Xform", TakePrimName("Set", taken_));
      source->WriteOthers();
      layer_.Close();
    }
    materials_.Write();
    layer_.Close();
    shapes_.Write();
  }

 private:
  // Only keys can change a body's shear.
  bool CanBeInstance(int body) {
    if (shapes_.bodies()[body].instances.empty()) return false;
    if (scene_.bodies[body].keys.empty()) return !IsSheared(recording_.At(body, 0));
    return std::ranges::none_of(recording_.PathOf(body), IsSheared);
  }

  void FindInstances() {
    std::map<std::vector<double>, std::vector<int>> alike;
    for (int body = 0; body < std::ssize(scene_.bodies); ++body) {
      if (CanBeInstance(body)) alike[shapes_.bodies()[body].Key()].push_back(body);
    }
    for (const auto& [key, bodies] : alike) {
      if (bodies.size() < 2) continue;
      for (const int body : bodies) prototype_of_[body] = static_cast<int>(prototypes_.size());
      prototypes_.push_back(bodies[0]);
    }
  }

  void WriteBodies() {
    auto whole = out_.bake.input.fractured.begin();
    std::optional<UsdPieces> pieces;
    for (int body = 0; body < std::ssize(ids_) && layer_.ok(); ++body) {
      if (prototype_of_.contains(body)) continue;
      if (whole != out_.bake.input.fractured.end() && body == whole->first) pieces.emplace(out_, *whole);
      const std::string id = UsdString(ids_[body]);
      layer_.Open("def Xform", names_[body], names_[body] == ids_[body] ? "" : "displayName = " + id);
      layer_.Line("custom uniform string tumble:id = ", id);
      WriteMotion(out_, fitter_.Fit(body));
      shapes_.WriteReferences(shapes_.bodies()[body], materials_);
      if (pieces) pieces->WriteMeshes(body - whole->first, materials_);
      layer_.Close();
      if (pieces && body + 1 == whole->first + whole->size()) {
        pieces.reset();
        ++whole;
      }
    }
  }

  // An instance's position is its centre of mass. Only that moves in a straight line while the body spins.
  void WriteInstancer() {
    if (prototypes_.empty()) return;
    std::vector<Vec3> centres;
    centres.reserve(prototypes_.size());
    for (const int body : prototypes_)
      centres.push_back(scene_.bodies[body].kind == Kind::kPassive ? Vec3{} : fitter_.masses().CentreOf(body));
    std::vector<int> bodies;
    std::vector<int> indices;
    std::vector<std::string> ids;
    for (const auto& [body, prototype] : prototype_of_) {
      bodies.push_back(body);
      indices.push_back(prototype);
      ids.push_back(ids_[body]);
    }
    const Vec3 origin = out_.InStage({.origin = recording_.LocalOrigin(4)}).origin;
    layer_.Open("def PointInstancer", TakePrimName("Instances", taken_));
    WriteTranslation(origin);
    layer_.Line("int[] protoIndices = ", UsdIntegers(indices));
    layer_.Line("int64[] ids = ", UsdIntegers(bodies));
    layer_.Line("custom uniform string[] tumble:ids = ", UsdStrings(ids));
    const auto placement = [&](int instance, int sample) {
      const Affine world =
          out_.InStage(recording_.At(bodies[instance], sample) * Affine{.origin = centres[indices[instance]]});
      return Affine{world.linear, world.origin - origin};
    };
    const auto spin = [&](int instance, int sample) { return out_.turn * recording_.SpinAt(bodies[instance], sample); };
    WriteInstanceMotion(out_, {static_cast<int>(bodies.size()), placement, spin});
    WritePrototypes(centres);
    layer_.Close();
  }

  void WritePrototypes(std::span<const Vec3> centres) {
    layer_.Line("rel prototypes = ", UsdList(prototypes_, [this](int body, std::string& text) {
                  absl::StrAppend(&text, "<", layer_.path(), "/Prototypes/", names_[body], ">");
                }));
    layer_.Open("def Scope", "Prototypes");
    for (std::size_t i = 0; i < prototypes_.size(); ++i) {
      layer_.Open("def Xform", names_[prototypes_[i]]);
      WriteTranslation(centres[i] * -out_.scale);
      shapes_.WriteReferences(shapes_.bodies()[prototypes_[i]], materials_);
      layer_.Close();
    }
    layer_.Close();
  }

  void WriteTranslation(Vec3 offset) {
    if (LengthSquared(offset) == 0) return;
    layer_.Line("double3 xformOp:translate = ", UsdTuple(ListOf(offset)));
    layer_.Line(R"(uniform token[] xformOpOrder = ["xformOp:translate"])");
  }

  const UsdOutput& out_;
  UsdLayer& layer_;
  const Scene& scene_;
  const Recording& recording_;
  const std::vector<std::string>& ids_;
  std::vector<std::string> names_;
  std::unordered_set<std::string> taken_;  // The names below /Bake.
  KeyFitter fitter_;
  UsdShapes shapes_;
  UsdMaterials materials_;
  std::vector<int> prototypes_;      // The first body of each.
  std::map<int, int> prototype_of_;  // For each body that is an instance.
};

}  // namespace

void WriteOwnStage(UsdOutput& out) {
  const Settings& settings = out.bake.input.scene.settings;
  const UsdOptions& options = out.bake.input.usd;
  const double metres_per_unit = options.metres_per_unit.value_or(1);
  const UpAxis up_axis = options.up_axis.value_or(settings.up_axis);
  constexpr Mat3 kZToY = {{Vec3{1, 0, 0}, Vec3{0, 0, -1}, Vec3{0, 1, 0}}};
  out.scale = 1 / metres_per_unit;
  if (up_axis != settings.up_axis) out.turn = up_axis == UpAxis::kY ? kZToY : Transposed(kZToY);
  out.first_time_code = out.bake.outcome.info.first_frame;
  std::vector<std::string> metadata = out.Metadata(metres_per_unit, up_axis, settings.fps);
  metadata.insert(metadata.begin(), {R"(defaultPrim = "Bake")", "framesPerSecond = " + UsdNumber(settings.fps)});
  out.layer.Begin(metadata);
  StageWriter(out).Run();
}

}  // namespace tumble::client
