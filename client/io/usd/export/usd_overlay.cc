// Writes a bake as a layer over the stage that its scene came from. It holds the motion, and any pieces.
#include <map>
#include <set>
#include <utility>

#include "client/io/common/in_betweens.h"
#include "client/io/usd/export/usd_motion.h"
#include "client/io/usd/export/usd_pieces.h"
#include "client/io/usd/export/usd_text.h"
#include "client/io/usd/stage.h"

namespace tumble::client {
namespace {

// The stage's own operations may have other types, so those of the bake have other names.
constexpr const char* kOperationSuffix = ":tumble";
constexpr double kSamePlacement = 5e-7;  // Metres for a position, and a fraction of its length for an axis.

std::string ParentPath(const std::string& path) { return path.substr(0, path.rfind('/')); }

class OverlayWriter {
 public:
  explicit OverlayWriter(const UsdOutput& out)
      : out_(out),
        layer_(out.layer),
        stage_(*out.bake.input.stage),
        scene_(out.bake.input.scene),
        recording_(out.bake.recording),
        fitter_(scene_, recording_),
        instances_(stage_.instancers.size()) {}

  void Run() {
    std::map<std::string, int> prims;  // In this order, a parent comes before its children.
    for (int body = 0; body < std::ssize(scene_.bodies); ++body) {
      const UsdStage::Body* found = stage_.Find(scene_.bodies[body].id);
      if (found == nullptr) continue;
      if (found->prim) {
        prims[found->prim->path] = body;
      } else {
        instances_[found->instancer].bodies[found->instance] = body;
      }
    }
    for (const auto& [path, body] : prims) AddPrim(*stage_.Find(path)->prim, body);
    for (const FracturedBody& body : out_.bake.input.fractured) AddPieces(body);
    for (std::size_t i = 0; i < instances_.size(); ++i) AddInstancer(stage_.instancers[i], instances_[i]);
    if (!stage_.default_prim.empty()) EditOf("/" + stage_.default_prim);
    WriteEdits();
  }

 private:
  struct Edit {
    std::string head = "over";
    std::set<std::string> metadata;
    std::set<std::string> lines;
    std::vector<std::function<void()>> writers;  // Each writes some of the prim's content.
  };

  struct Instances {
    std::map<int, int> bodies;  // By instance.
    std::set<int> replaced;     // Those that other prims stand in for.
  };

  Edit& EditOf(const std::string& path) {
    for (std::string above = ParentPath(path); !above.empty() && edits_.try_emplace(above).second;)
      above = ParentPath(above);
    return edits_[path];
  }

  // The edit of a prim or of a new sibling of it.
  Edit& EditBeside(const UsdStage::Prim& prim, const std::string& suffix = "") {
    for (const std::string& instance : prim.instances_above) EditOf(instance).metadata.insert("instanceable = false");
    for (const std::string& model : prim.hints_above) EditOf(model).lines.insert("float3[] extentsHint = None");
    return EditOf(suffix.empty() ? prim.path : prim.stem + suffix);
  }

  bool IsBelowMoved(std::string path) const {
    while (!(path = ParentPath(path)).empty()) {
      if (moved_.contains(path)) return true;
    }
    return false;
  }

  // Whether the stage already shows a body as it was baked.
  bool IsUnchanged(int body) const {
    const std::vector<Affine>& path = stage_.Find(scene_.bodies[body].id)->path;
    if (path.empty()) return false;
    const BakeInfo& info = out_.bake.outcome.info;
    for (int frame = 0; frame < info.frame_count; ++frame) {
      const std::size_t in_scene = frame + info.first_frame - scene_.settings.first_frame;
      const Affine& shown = path[std::min(in_scene, path.size() - 1)];
      if (IsDegenerate(shown.linear)) continue;  // A scale of 0 hides the prim. A body cannot have one.
      if (!AreNear(recording_.At(body, frame * info.samples), shown, kSamePlacement)) return false;
    }
    return true;
  }

  // Writes what takes the current prim out of the space of its parent, and returns those operations. A parent that
  // stands still is undone by its inverse, so that the prim still follows whatever later places the whole stage.
  std::vector<std::string> LeaveParent(const UsdStage::Prim& prim) {
    if (prim.parent_moves || IsBelowMoved(prim.path) || IsDegenerate(prim.parent.linear)) return {"!resetXformStack!"};
    if (MatrixOf(prim.parent) == kIdentity) return {};
    const std::string name = absl::StrCat("xformOp:transform:toWorld", kOperationSuffix);
    layer_.Line("matrix4d ", name, " = ", UsdMatrix(MatrixOf(RelativeTo(out_.Scaled(prim.parent), {}))));
    return {name};
  }

  // Puts the current prim at a point of the world.
  void WriteOrigin(const UsdStage::Prim& prim, Vec3 origin) {
    std::vector<std::string> order = LeaveParent(prim);
    layer_.Line("double3 ", order.emplace_back(absl::StrCat("xformOp:translate", kOperationSuffix)), " = ",
                UsdTuple(ListOf(origin)));
    layer_.Line("uniform token[] xformOpOrder = ", UsdStrings(order));
  }

  void AddPrim(const UsdStage::Prim& prim, int body) {
    if (IsUnchanged(body) && !IsBelowMoved(prim.path)) return;
    moved_.insert(prim.path);
    Edit& edit = EditBeside(prim);
    if (!prim.is_xformable) edit.head = "over Xform";
    edit.writers.emplace_back(
        [this, &prim, body] { WriteMotion(out_, fitter_.Fit(body), kOperationSuffix, LeaveParent(prim)); });
  }

  // Adds an Xform in world space beside a prim.
  void AddGroup(const UsdStage::Prim& prim, const std::string& suffix, std::function<void()> write_children) {
    Edit& edit = EditBeside(prim, suffix);
    edit.head = "def Xform";
    edit.writers = {[this, &prim] { WriteOrigin(prim, {}); }, std::move(write_children)};
  }

  void AddPieces(const FracturedBody& body) {
    const UsdStage::Body* found = stage_.Find(body.id);
    if (found == nullptr) return;
    for (const UsdStage::Prim& prim : found->replaced)
      EditBeside(prim).lines.insert(R"(token visibility = "invisible")");
    const auto write = [this, &body] {
      const UsdPieces pieces(out_, body);
      UsdMaterials materials(out_, layer_.path() + "/Looks");
      for (int piece = 0; piece < body.size() && layer_.ok(); ++piece) {
        OpenBody(absl::StrCat("piece", piece), body.first + piece, {});
        pieces.WriteMeshes(piece, materials);
        layer_.Close();
      }
      materials.Write();
    };
    if (found->prim && found->prim->path == "/" + stage_.default_prim) {
      out_.bake.warnings.push_back(
          found->prim->path +
          ": its pieces are outside the default prim, so sublayer the USD output, and do not reference it");
    }
    if (found->prim) return AddGroup(*found->prim, "_pieces", write);
    const UsdStage::Instancer& instancer = stage_.instancers[found->instancer];
    instances_[found->instancer].replaced.insert(found->instance);
    AddGroup(instancer.prim, PrimNames({absl::StrCat("_", instancer.ids[found->instance], "_pieces")})[0], write);
  }

  // `inner` is a transform that the prim's content has within it.
  void OpenBody(const std::string& name, int body, const Affine& inner) {
    layer_.Open("def Xform", name);
    layer_.Line("custom uniform string tumble:id = ", UsdString(scene_.bodies[body].id));
    Path path = fitter_.Fit(body);
    const Affine inverse = RelativeTo(inner, {});
    for (Affine& placement : path.placements) placement = placement * inverse;
    WriteMotion(out_, std::move(path));
  }

  void AddInstancer(const UsdStage::Instancer& instancer, Instances& instances) {
    const bool is_unchanged =
        std::ranges::all_of(instances.bodies, [this](const auto& entry) { return IsUnchanged(entry.second); });
    if (!is_unchanged || IsBelowMoved(instancer.prim.path)) {
      AddSheared(instancer, instances);
      EditBeside(instancer.prim).writers.emplace_back([&, this] { WriteInstances(instancer, instances); });
    }
    if (instances.replaced.empty()) return;
    std::vector<std::int64_t> ids;
    ids.reserve(instances.replaced.size());
    for (const int instance : instances.replaced) ids.push_back(instancer.ids[instance]);
    EditBeside(instancer.prim).metadata.insert("append inactiveIds = " + UsdIntegers(ids));
  }

  // An instance cannot be sheared, as it is in the world under a stretched parent. It gets a prim of its own.
  void AddSheared(const UsdStage::Instancer& instancer, Instances& instances) {
    std::map<int, int> sheared;
    for (const auto& [instance, body] : instances.bodies) {
      if (IsSheared(recording_.At(body, 0) * RelativeTo(PrototypeOf(instancer, instance).placement, {}))) {
        sheared.emplace(instance, body);
        instances.replaced.insert(instance);
      }
    }
    if (sheared.empty()) return;
    AddGroup(instancer.prim, "_sheared", [this, &instancer, sheared] {
      for (const auto& [instance, body] : sheared) {
        const auto& [path, placement] = PrototypeOf(instancer, instance);
        OpenBody(PrimNames({absl::StrCat("instance", instancer.ids[instance])})[0], body, placement);
        layer_.Open("def", "prototype", "prepend references = <" + path + ">");
        layer_.Close();
        layer_.Close();
      }
    });
  }

  static const UsdStage::Instancer::Prototype& PrototypeOf(const UsdStage::Instancer& instancer, int instance) {
    return instancer.prototypes[instancer.prototype_indices[instance]];
  }

  void WriteInstances(const UsdStage::Instancer& instancer, const Instances& instances) {
    const auto count = static_cast<int>(instancer.ids.size());
    if (instancer.moves && std::ssize(instances.bodies) < count) {
      out_.bake.warnings.push_back(instancer.prim.path +
                                   ": its instances that are not bodies stand still in the USD output");
    }
    std::vector<int> body_of(count, -1);
    for (const auto& [instance, body] : instances.bodies) body_of[instance] = body;
    std::vector<Affine> inverses;
    inverses.reserve(instancer.prototypes.size());
    for (const auto& [path, placement] : instancer.prototypes)
      inverses.push_back(IsDegenerate(placement.linear) ? Affine{} : RelativeTo(placement, {}));
    const Vec3 origin = recording_.LocalOrigin(4) * out_.scale;
    WriteOrigin(instancer.prim, origin);
    // The stage's own values of these would not fit the new ones.
    for (const char* blocked : {"quath[] orientations", "vector3f[] accelerations", "float3[] extent"})
      layer_.Line(blocked, " = None");
    const auto placement = [&](int instance, int sample) {
      const Affine world =
          body_of[instance] < 0 ? instancer.placements[instance] : recording_.At(body_of[instance], sample);
      const Affine own = out_.Scaled(world * inverses[instancer.prototype_indices[instance]]);
      return Affine{own.linear, own.origin - origin};
    };
    const auto spin = [&](int instance, int sample) {
      return body_of[instance] < 0 ? Vec3{} : recording_.SpinAt(body_of[instance], sample);
    };
    WriteInstanceMotion(out_, {count, placement, spin});
  }

  // "/" sorts before all that a name can have, so each prim's descendants follow it without a gap.
  void WriteEdits() {
    for (const auto& [path, edit] : edits_) {
      while (layer_.path() != ParentPath(path)) layer_.Close();
      layer_.Open(edit.head, path.substr(path.rfind('/') + 1), absl::StrJoin(edit.metadata, "; "));
      for (const std::string& line : edit.lines) layer_.Line(line);
      for (const std::function<void()>& write : edit.writers) {
        if (layer_.ok()) write();
      }
    }
    while (!layer_.path().empty()) layer_.Close();
  }

  const UsdOutput& out_;
  UsdLayer& layer_;
  const UsdStage& stage_;
  const Scene& scene_;
  const Recording& recording_;
  KeyFitter fitter_;
  std::vector<Instances> instances_;   // For each instancer of the stage.
  std::set<std::string> moved_;        // The paths of the prims whose motion comes from the bake.
  std::map<std::string, Edit> edits_;  // By path.
};

// It keeps a link in the file's own name, since the paths within a layer are relative to that.
std::string RelativeAssetPath(const std::filesystem::path& file, const std::filesystem::path& folder) {
  const std::filesystem::path own_folder = std::filesystem::absolute(file).parent_path();
  const std::string path = (std::filesystem::relative(own_folder, folder) / file.filename()).lexically_normal();
  return path.starts_with("../") ? path : "./" + path;
}

}  // namespace

void WriteOverlay(UsdOutput& out) {
  const UsdStage& stage = *out.bake.input.stage;
  const Settings& settings = out.bake.input.scene.settings;
  out.scale = 1 / stage.metres_per_unit;
  // This undoes the rounding of seconds.
  out.first_time_code = std::round(out.bake.StartTime() * stage.time_codes_per_second * 1e6) / 1e6;
  out.frame_length = stage.time_codes_per_second / settings.fps;
  std::vector<std::string> metadata = out.Metadata(stage.metres_per_unit, stage.up_axis, stage.time_codes_per_second);
  if (!stage.metadata.empty()) metadata.push_back(stage.metadata);
  if (!stage.default_prim.empty()) metadata.push_back("defaultPrim = " + UsdString(stage.default_prim));
  if (!out.bake.input.usd.no_sublayer)
    metadata.push_back("subLayers = [" + UsdAsset(RelativeAssetPath(stage.path, out.path.parent_path())) + "]");
  out.layer.Begin(metadata);
  OverlayWriter(out).Run();
}

}  // namespace tumble::client
