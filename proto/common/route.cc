#include "proto/common/route.h"

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "proto/common/checksum.h"
#include "tumble/v1/scene.pb.h"

namespace tumble {
namespace {

constexpr std::size_t kSceneRouteLength = 8;
constexpr std::size_t kMaxRouteLength = 63;

bool IsMadeOf(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

}  // namespace

bool IsRoute(std::string_view text) {
  return !text.empty() && text.size() <= kMaxRouteLength && text[0] != '-' &&
         IsMadeOf(text, "abcdefghijklmnopqrstuvwxyz0123456789-");
}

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

std::string RouteOfScene(const v1::Scene& scene) { return HashScene(scene).substr(0, kSceneRouteLength); }

std::string RouteOfJob(std::string_view job_id) {
  const std::size_t hyphen = job_id.rfind('-');
  const std::string_view route = job_id.substr(0, hyphen == std::string_view::npos ? kSceneRouteLength : hyphen);
  return std::string(IsRoute(route) ? route : kAnyRoute);
}

std::string MakeJobId(std::string random_digits, std::string_view server_name, std::string_view route) {
  if (!server_name.empty()) return std::string(server_name) + '-' + random_digits;
  if (route.size() == kSceneRouteLength && IsMadeOf(route, "0123456789abcdef")) {
    std::ranges::copy(route, random_digits.begin());
  }
  return random_digits;
}

}  // namespace tumble
