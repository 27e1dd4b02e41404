#include "proto/convert/scene_message.h"

#include <type_traits>
#include <variant>

#include "solver/scene/fields.h"
#include "solver/scene/presets.h"

namespace tumble {
namespace {

namespace pb = google::protobuf;

// One field of one message.
struct Target {
  pb::Message& message;
  const pb::Reflection& reflection;
  const pb::FieldDescriptor* field;
};

template <Described Struct>
void WriteFields(const Struct& value, pb::Message& message);
void WriteFields(const Shape& shape, pb::Message& message);

// Sets a field, or adds an item to it if it is a list.
template <class T>
void WriteValue(const T& value, const Target& target) {
  const auto& [message, reflection, field] = target;
  const bool adds = field->is_repeated();
  if constexpr (Described<T> || std::is_same_v<T, Shape>) {
    pb::Message& child = *(adds ? reflection.AddMessage(&message, field) : reflection.MutableMessage(&message, field));
    WriteFields(value, child);
  } else if constexpr (std::is_enum_v<T>) {
    reflection.SetEnumValue(&message, field, static_cast<int>(value) + 1);
  } else if constexpr (std::is_same_v<T, std::string>) {
    adds ? reflection.AddString(&message, field, value) : reflection.SetString(&message, field, value);
  } else if constexpr (std::is_same_v<T, bool>) {
    adds ? reflection.AddBool(&message, field, value) : reflection.SetBool(&message, field, value);
  } else if constexpr (std::is_same_v<T, int>) {
    reflection.SetInt32(&message, field, value);
  } else if constexpr (std::is_same_v<T, std::uint32_t>) {
    adds ? reflection.AddUInt32(&message, field, value) : reflection.SetUInt32(&message, field, value);
  } else if constexpr (std::is_same_v<T, double>) {
    adds ? reflection.AddDouble(&message, field, value) : reflection.SetDouble(&message, field, value);
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const auto& [name, shape] : value)
      WriteFields(shape, (*static_cast<v1::Scene&>(message).mutable_shapes())[name]);
  } else {
    for (const auto& item : value) WriteValue(item, target);
  }
}

template <class T>
void WriteMember(const std::optional<T>& value, const std::optional<T>& /*usual*/, bool /*required*/,
                 const Target& target) {
  if (value) WriteValue(*value, target);
}

template <class T>
void WriteMember(const T& value, const T& usual, bool required, const Target& target) {
  constexpr bool kIsList = requires { value.get_allocator(); } && !std::is_same_v<T, std::string>;
  if constexpr (Described<T>) {
    WriteValue(value, target);
    if (target.reflection.GetMessage(target.message, target.field).ByteSizeLong() == 0)
      target.reflection.ClearField(&target.message, target.field);
  } else if constexpr (kIsList || std::is_same_v<T, Shape>) {
    WriteValue(value, target);
  } else if (required || value != usual) {
    WriteValue(value, target);
  }
}

template <Described Struct>
void WriteFields(const Struct& value, pb::Message& message) {
  static const Struct usual{};
  const auto visit = [&](const FieldSpec& spec, const auto& member, const auto& usual_member) {
    // A key without a matrix would take its owner's.
    WriteMember(member, usual_member, spec.required || std::is_same_v<Struct, Key>,
                {message, *message.GetReflection(), message.GetDescriptor()->FindFieldByNumber(spec.number)});
  };
  Fields<Struct>::ForEach(visit, value, usual);
}

// The alternatives of a Shape are in the order of the message's fields.
void WriteFields(const Shape& shape, pb::Message& message) {
  const Target target = {message, *message.GetReflection(),
                         v1::Shape::descriptor()->field(static_cast<int>(shape.index()))};
  if (const auto* ref = std::get_if<Ref>(&shape)) return WriteValue(ref->name, target);
  std::visit([&](const auto& choice) { WriteValue(choice, target); }, shape);
}

}  // namespace

v1::Scene SceneMessage(const Scene& scene) {
  v1::Scene message;
  WriteFields(scene, message);
  // A body that leaves its friction out would get its material's.
  const std::vector<std::optional<Preset>> materials = MaterialsOf(scene);
  for (int body = 0; body < message.bodies_size(); ++body) {
    if (materials[body]) message.mutable_bodies(body)->set_friction(scene.bodies[body].friction);
  }
  return message;
}

}  // namespace tumble
