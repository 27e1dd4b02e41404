#include "proto/convert/convert_scene.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <type_traits>
#include <utility>

#include "proto/common/field_error.h"
#include "proto/common/field_names.h"
#include "proto/convert/convert_placement.h"
#include "proto/convert/unknown_fields.h"
#include "solver/scene/first_fault.h"
#include "solver/scene/presets.h"
#include "tumble/simulation.h"
#include "tumble/v1/spec.pb.h"

namespace tumble {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// One field of one message.
struct Source {
  const Message& message;
  const google::protobuf::Reflection& reflection;
  const FieldDescriptor* field;
  const FieldSpec& spec;

  int size() const { return reflection.FieldSize(message, field); }

  // A scalar that is not `optional` has no absent state, and an enum is absent when it is UNSPECIFIED.
  bool IsGiven() const {
    if (field->is_repeated()) return size() > 0;
    return (!field->has_presence() && field->enum_type() == nullptr) || reflection.HasField(message, field);
  }

  template <class T>
  T Item(int index) const {
    if constexpr (std::is_same_v<T, double>) return reflection.GetRepeatedDouble(message, field, index);
    if constexpr (std::is_same_v<T, std::uint32_t>) return reflection.GetRepeatedUInt32(message, field, index);
    if constexpr (std::is_same_v<T, bool>) return reflection.GetRepeatedBool(message, field, index);
    if constexpr (std::is_same_v<T, std::string>) return reflection.GetRepeatedString(message, field, index);
  }
};

// Copies each field to its member, as solver/scene/fields.h pairs them, with an overload of Read() for each kind of
// member. It checks only what a struct cannot get wrong, such as the length of a list. Validate() checks the values.
class Converter {
 public:
  explicit Converter(FirstFault& faults) : faults_(faults) {}

  template <Described Struct>
  void ReadFields(const Message& message, Struct& value) {
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    const google::protobuf::Descriptor& type = *message.GetDescriptor();
    const auto visit = [&](const FieldSpec& spec, auto& member) {
      const Source source = {message, reflection, type.FindFieldByNumber(spec.number), spec};
      if (source.IsGiven()) {
        Read(source, member);
      } else if (spec.required) {
        ReadMissing(source, member);
      }
      if (spec.number == 1) faults_.AboutOwnerOf(value);  // An id is always the first field.
    };
    Fields<Struct>::ForEach(visit, value);
    if constexpr (requires { ConvertPlacement(message, value, faults_); }) ConvertPlacement(message, value, faults_);
  }

 private:
  // The alternatives of a Shape are in the order of the message's fields.
  void ReadFields(const Message& message, Shape& shape) {
    const auto& choices = static_cast<const v1::Shape&>(message);
    const FieldDescriptor* field = v1::Shape::descriptor()->FindFieldByNumber(choices.geometry_case());
    if (field == nullptr) return faults_.FailMissing("", "give it one of " + ListFields(*v1::Shape::descriptor()));
    if (choices.has_ref()) return static_cast<void>(shape = Ref{choices.ref()});
    [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      ((field->index() == kIndex ? static_cast<void>(shape.emplace<kIndex>()) : void()), ...);
    }(std::make_index_sequence<std::variant_size_v<Shape>>());
    const FieldSpec spec = {.name = field->name()};
    std::visit([&](auto& choice) { Read({message, *message.GetReflection(), field, spec}, choice); }, shape);
  }

  template <class T>
  void ReadMissing(const Source& source, T& member) {
    const FieldDescriptor& field = *source.field;
    if (field.enum_type() != nullptr) {
      faults_.FailMissing(source.spec.name, "give one of " + absl::StrJoin(ShortWords(*field.enum_type()), ", "));
    } else if (field.has_optional_keyword()) {
      faults_.FailMissing(source.spec.name, "give it in " + field.options().GetExtension(v1::spec).unit());
    } else {
      Read(source, member);  // An empty list or message gets an error of its own.
    }
  }

  template <class T>
  void Read(const Source& source, T& member) {
    const auto& [message, reflection, field, spec] = source;
    if constexpr (Described<T> || std::is_same_v<T, Shape>) {
      const Message& child = reflection.GetMessage(message, field);
      faults_.In(spec.name, [&] { ReadFields(child, member); });
    } else if constexpr (std::is_enum_v<T>) {
      member = static_cast<T>(reflection.GetEnumValue(message, field) - 1);
    } else if constexpr (std::is_same_v<T, std::string>) {
      member = reflection.GetString(message, field);
    } else if constexpr (std::is_same_v<T, bool>) {
      member = reflection.GetBool(message, field);
    } else if constexpr (std::is_same_v<T, int>) {
      member = reflection.GetInt32(message, field);
    } else if constexpr (std::is_same_v<T, std::uint32_t>) {
      member = reflection.GetUInt32(message, field);
    } else {
      static_assert(std::is_same_v<T, double>);
      member = reflection.GetDouble(message, field);
    }
  }

  template <class T>
  void Read(const Source& source, std::optional<T>& member) {
    Read(source, member.emplace());
  }

  template <class T, std::size_t kSize>
  void Read(const Source& source, std::array<T, kSize>& member) {
    const int size = source.size();
    if (size == kSize) {
      for (int i = 0; i < size; ++i) member[i] = source.Item<T>(i);
    } else if constexpr (!std::is_same_v<std::array<T, kSize>, Tensor>) {
      const char* items = std::is_same_v<T, bool> ? " of true or false" : " numbers";
      faults_.FailLength(source.spec.name, absl::StrCat(kSize, items), kSize, size);
    } else if (size == 3) {
      member = {source.Item<T>(0), 0, 0, 0, source.Item<T>(1), 0, 0, 0, source.Item<T>(2)};
    } else {
      faults_.FailLength(source.spec.name, "3 moments or a tensor of 9 numbers", 3, size);
    }
  }

  template <class T>
  void Read(const Source& source, std::vector<std::array<T, 3>>& rows) {
    const int size = source.size();
    if (size % 3 != 0) return faults_.FailLength(source.spec.name, "numbers in threes", 3, size);
    rows.resize(size / 3);
    for (int i = 0; i < size; ++i) rows[i / 3][i % 3] = source.Item<T>(i);
  }

  template <class T>
  void Read(const Source& source, std::vector<T>& items) {
    items.resize(source.size());
    int index = 0;
    if constexpr (Described<T>) {
      faults_.InEach(source.spec.name, items, [&](T& item) {
        ReadFields(source.reflection.GetRepeatedMessage(source.message, source.field, index++), item);
      });
    } else {
      for (T& item : items) item = source.Item<T>(index++);
    }
  }

  // In order of name, since the message's own order differs from run to run, and so would the first fault.
  void Read(const Source& source, decltype(Scene::shapes)& shapes) {
    const auto& entries = static_cast<const v1::Scene&>(source.message).shapes();
    for (const auto& entry : entries) shapes.try_emplace(entry.first);
    for (auto& entry : shapes) {
      faults_.InEntry(source.spec.name, entry.first, [&] { ReadFields(entries.at(entry.first), entry.second); });
    }
  }

  FirstFault& faults_;
};

}  // namespace

Scene ConvertUnchecked(const v1::Scene& message, FirstFault& faults) {
  Scene scene;
  FindUnknownFields(message, faults);
  if (faults.ok()) Converter(faults).ReadFields(message, scene);
  if (!faults.ok()) return scene;
  // Only the message shows whether a body has a friction of its own.
  const std::vector<std::optional<Preset>> materials = MaterialsOf(scene);
  for (int body = 0; body < message.bodies_size(); ++body) {
    if (materials[body] && !message.bodies(body).has_friction())
      scene.bodies[body].friction = ValuesOf(*materials[body]).friction;
  }
  return scene;
}

absl::StatusOr<Scene> ConvertScene(const v1::Scene& message) {
  if (message.has_solver_revision() && message.solver_revision() != static_cast<unsigned>(SolverRevision())) {
    const std::string text =
        absl::StrCat("solver_revision: the scene is pinned to revision ", message.solver_revision(), ", and this is ",
                     SolverRevision(), "; bake it with that revision, or remove the pin");
    return WithFieldError(absl::FailedPreconditionError(text), "scene.solver_revision", FieldReason::kWrongRevision);
  }
  FirstFault faults;
  Scene scene = ConvertUnchecked(message, faults);
  if (const Status status = faults.ok() ? Validate(scene) : faults.status(); !status.ok()) return ToAbslStatus(status);
  return scene;
}

absl::StatusOr<Scene> WithPieces(Scene scene, const std::stop_token& stop) {
  if (!NeedsExpansion(scene)) return scene;
  Result<Scene> expanded = Expand(scene, stop);
  if (!expanded.ok()) return ToAbslStatus(expanded.status());
  return *std::move(expanded);
}

}  // namespace tumble
