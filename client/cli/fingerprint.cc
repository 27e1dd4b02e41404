#include "client/cli/fingerprint.h"

#include <absl/strings/str_cat.h>

#include <array>
#include <fstream>
#include <map>
#include <span>
#include <vector>

#include "proto/common/checksum.h"

namespace tumble::client {
namespace {

// Hashes everything except the scene's solver_revision, to 16 hexadecimal digits. The entries of each field are hashed
// one by one, because protobuf may serialise a map in any order.
std::string HashScene(const v1::Scene& scene) {
  Checksum hash;
  const auto add = [&hash](int field, const std::string& bytes) {
    const std::string head = std::to_string(field) + ' ' + std::to_string(bytes.size()) + ' ';
    hash.Add(std::as_bytes(std::span(head)));
    hash.Add(std::as_bytes(std::span(bytes)));
  };
  const google::protobuf::Reflection& reflection = *v1::Scene::GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(scene, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr || field->is_map()) continue;
    if (!field->is_repeated()) add(field->number(), reflection.GetMessage(scene, field).SerializeAsString());
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(scene, field); ++i) {
      add(field->number(), reflection.GetRepeatedMessage(scene, field, i).SerializeAsString());
    }
  }
  std::map<std::string, const v1::Shape*> shapes;
  for (const auto& [name, shape] : scene.shapes()) shapes[name] = &shape;
  for (const auto& [name, shape] : shapes) {
    add(v1::Scene::kShapesFieldNumber, name);
    add(v1::Scene::kShapesFieldNumber, shape->SerializeAsString());
  }
  return hash.Hex();
}

}  // namespace

std::string Fingerprint(const LoadedScene& loaded, const UsdOptions& usd) {
  std::string scene = absl::StrCat(HashScene(loaded.scene), "-", loaded.scene.solver_revision());
  if (usd.metres_per_unit) absl::StrAppend(&scene, "-units", *usd.metres_per_unit);
  if (usd.up_axis) absl::StrAppend(&scene, usd.up_axis == UpAxis::kY ? "-y" : "-z");
  absl::StrAppend(&scene, usd.prim_each ? "-prims" : "", usd.no_sublayer ? "-alone" : "");
  if (loaded.files.empty()) return scene;
  Checksum hash;
  for (const std::string& path : loaded.files) {
    std::ifstream file(path, std::ios::binary);  // In blocks, because the file may be large.
    for (std::array<char, 1U << 16U> block{}; file.read(block.data(), block.size()).gcount() > 0;) {
      hash.Add(std::as_bytes(std::span(block).first(file.gcount())));
    }
  }
  return absl::StrCat(scene, "-", hash.Hex());
}

}  // namespace tumble::client
