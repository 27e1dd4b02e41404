#include "client/io/usd/stage.h"

#include <nlohmann/json.hpp>

#include "client/io/usd/helper.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

using nlohmann::json;

Affine PlacementFrom(const json& numbers) { return ToAffine(numbers.get<Matrix>()); }

UsdStage::Prim PrimFrom(const json& prim) {
  return {prim.at("path"),         prim.at("stem"),         PlacementFrom(prim.at("parent")),
          prim.at("parent_moves"), prim.at("is_xformable"), prim.at("instances_above"),
          prim.at("hints_above")};
}

RenderMesh MeshFrom(const json& found) {
  RenderMesh mesh = {.corners = found.at("corners"), .values = found.value("values", std::vector<float>())};
  const std::vector<double> numbers = found.at("points");
  for (std::size_t at = 0; at < numbers.size(); at += 3) mesh.points.push_back(Vec3At(&numbers[at]));
  return mesh;
}

UsdStage::Surface SurfaceFrom(const json& mesh) {
  const json& look = mesh.at("look");
  UsdStage::Surface surface = {{look.at("name"),
                                look.at("color"),
                                look.at("is_see_through"),
                                {},
                                look.at("bindings"),
                                look.at("is_double_sided")},
                               MeshFrom(mesh)};
  for (const json& attribute : mesh.at("attributes")) {
    const std::string name = attribute[0];
    surface.mesh.attributes.push_back({name, attribute[1]});
    if (name != "NORMAL") surface.primvars[name] = attribute[2];
  }
  return surface;
}

UsdStage::Body BodyFrom(const json& found) {
  UsdStage::Body body = {.instancer = found.value("instancer", 0), .instance = found.value("instance", 0)};
  if (found.contains("prim")) body.prim = std::make_unique<const UsdStage::Prim>(PrimFrom(found["prim"]));
  for (const json& matrix : found.value("path", json::array())) body.path.push_back(PlacementFrom(matrix));
  if (found.contains("shown")) body.shown = found["shown"];
  if (!found.contains("meshes")) return body;
  for (const json& mesh : found["meshes"]) body.meshes.push_back(SurfaceFrom(mesh));
  for (const json& prim : found.at("replaced")) body.replaced.push_back(PrimFrom(prim));
  return body;
}

UsdStage::Instancer InstancerFrom(const json& found) {
  UsdStage::Instancer instancer = {.prim = PrimFrom(found.at("prim")),
                                   .moves = found.at("moves"),
                                   .prototype_indices = found.at("prototype_indices"),
                                   .ids = found.at("ids")};
  for (const json& prototype : found.at("prototypes"))
    instancer.prototypes.push_back({prototype.at("path"), PlacementFrom(prototype.at("matrix"))});
  for (const json& matrix : found.at("matrices")) instancer.placements.push_back(PlacementFrom(matrix));
  return instancer;
}

}  // namespace

absl::StatusOr<UsdStage> DescribeStage(const std::string& path, const Scene& scene, bool for_preview) {
  const Settings& settings = scene.settings;
  json request = {{"from", settings.from_time}, {"fps", settings.fps}, {"frames", FrameCount(settings)}};
  request["for_preview"] = for_preview;
  for (const char* list : {"ids", "fractured", "passive"}) request[list] = json::array();
  for (const Body& body : scene.bodies) {
    request["ids"].push_back(body.id);
    if (body.kind == Kind::kPassive) request["passive"].push_back(body.id);
    if (body.fracture) request["fractured"].push_back(body.id);
  }
  TUMBLE_TRY_ASSIGN(const std::string text, UsdHelper::Ask("describe", path, request));
  const json answer = json::parse(text);
  UsdStage stage = {.path = path,
                    .files = answer.at("files"),
                    .metres_per_unit = answer.at("metres"),
                    .up_axis = answer.at("up_axis") == "Y" ? UpAxis::kY : UpAxis::kZ,
                    .time_codes_per_second = answer.at("rate"),
                    .metadata = answer.at("metadata"),
                    .default_prim = answer.at("default_prim")};
  for (std::size_t body = 0; body < scene.bodies.size(); ++body) {
    const json& found = answer.at("bodies").at(body);
    if (!found.is_null()) stage.bodies.emplace(scene.bodies[body].id, BodyFrom(found));
  }
  for (const json& found : answer.at("instancers")) stage.instancers.push_back(InstancerFrom(found));
  for (const json& found : answer.at("shown")) stage.shown.push_back(MeshFrom(found));
  return stage;
}

}  // namespace tumble::client
