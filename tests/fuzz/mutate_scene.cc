// Random bytes hardly ever make a valid scene, so this changes one field at a time.
#include <array>
#include <limits>
#include <random>
#include <vector>

#include "tests/fuzz/targets.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  void Mutate(v1::Scene& scene) {
    std::vector<Message*> messages;
    Collect(scene, messages);
    Message& message = *messages[Below(std::ssize(messages))];
    std::vector<const FieldDescriptor*> set;
    message.GetReflection()->ListFields(message, &set);
    const auto& type = *message.GetDescriptor();
    const FieldDescriptor* field =
        set.empty() || Below(2) == 0 ? type.field(Below(type.field_count())) : set[Below(std::ssize(set))];
    if (Below(10) == 0) return message.GetReflection()->ClearField(&message, field);
    field->is_repeated() ? MutateList(message, field) : MutateValue(message, field);
  }

 private:
  int Below(std::ptrdiff_t count) { return static_cast<int>(random_() % count); }

  // Returns a boundary value of the validated ranges, or an ordinary value.
  double Number(double old) {
    constexpr std::array kEdges = {0.0, 1.0, 1e-300, 1e-12, 1e-9, 1e-6, 1e-3, 0.5, 1e3, 1e6, 1e9, 1e12, 1e30, 1e300};
    constexpr std::array kNonFinite = {std::numeric_limits<double>::infinity(),
                                       std::numeric_limits<double>::quiet_NaN()};
    const int kind = Below(40);
    if (kind == 0) return kNonFinite[Below(2)];
    if (kind < 20) return kEdges[Below(kEdges.size())] * (Below(4) == 0 ? -1 : 1);
    return kind < 30 ? old * Below(300) / 100 : Below(300) / 100.0;
  }

  std::string Name() {
    return names_.empty() || Below(8) == 0 ? std::to_string(Below(9)) : names_[Below(std::ssize(names_))];
  }

  void Collect(Message& message, std::vector<Message*>& messages) {
    messages.push_back(&message);
    const Reflection& access = *message.GetReflection();
    std::vector<const FieldDescriptor*> fields;
    access.ListFields(message, &fields);
    for (const FieldDescriptor* field : fields) {
      if (field->name() == "id" || field->name() == "key") names_.push_back(access.GetString(message, field));
      if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) continue;
      if (!field->is_repeated()) Collect(*access.MutableMessage(&message, field), messages);
      for (int i = 0; field->is_repeated() && i < access.FieldSize(message, field); ++i) {
        Collect(*access.MutableRepeatedMessage(&message, field, i), messages);
      }
    }
  }

  void MutateValue(Message& message, const FieldDescriptor* field) {
    const Reflection& access = *message.GetReflection();
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return access.SetDouble(&message, field, Number(access.GetDouble(message, field)));
      case FieldDescriptor::CPPTYPE_INT32:
        return access.SetInt32(&message, field, std::array{0, 1, 2, 50, -7, INT32_MAX, INT32_MIN}[Below(7)]);
      case FieldDescriptor::CPPTYPE_BOOL:
        return access.SetBool(&message, field, Below(2) == 0);
      case FieldDescriptor::CPPTYPE_ENUM:
        return access.SetEnumValue(&message, field, Below(field->enum_type()->value_count()));
      case FieldDescriptor::CPPTYPE_STRING:
        return access.SetString(&message, field, Name());
      case FieldDescriptor::CPPTYPE_MESSAGE:
        access.MutableMessage(&message, field);
        return;
      default:
        return;
    }
  }

  void MutateList(Message& message, const FieldDescriptor* field) {
    const Reflection& access = *message.GetReflection();
    const int size = access.FieldSize(message, field);
    const int at = size == 0 ? 0 : Below(size);
    const int length =
        field->name() == "rotation" && field->type() == FieldDescriptor::TYPE_DOUBLE ? 4 : 2 + (Below(4) > 0 ? 1 : 0);
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_DOUBLE:
        if (size > 0)
          return access.SetRepeatedDouble(&message, field, at, Number(access.GetRepeatedDouble(message, field, at)));
        for (int i = 0; i < length; ++i) access.AddDouble(&message, field, Number(1));
        return;
      case FieldDescriptor::CPPTYPE_UINT32:
        if (size > 0) access.SetRepeatedUInt32(&message, field, at, Below(size));
        return;
      case FieldDescriptor::CPPTYPE_BOOL:
        access.ClearField(&message, field);
        for (int i = 0; i < 3; ++i) access.AddBool(&message, field, Below(2) == 0);
        return;
      case FieldDescriptor::CPPTYPE_STRING:
        return access.AddString(&message, field, Name());
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return MutateEntries(message, field, size, at);
      default:
        return;
    }
  }

  // Removes an entry, or adds one: an empty entry, or a copy with a new id.
  void MutateEntries(Message& message, const FieldDescriptor* field, int size, int at) {
    const Reflection& access = *message.GetReflection();
    if (size > 0 && Below(2) == 0) {
      access.SwapElements(&message, field, at, size - 1);
      return access.RemoveLast(&message, field);
    }
    Message& added = *access.AddMessage(&message, field);
    if (size > 0) added.CopyFrom(access.GetRepeatedMessage(message, field, at));
    if (const FieldDescriptor* id = added.GetDescriptor()->FindFieldByName("id")) {
      added.GetReflection()->SetString(&added, id, std::to_string(Below(1000)));
    }
  }

  std::minstd_rand random_;
  std::vector<std::string> names_;
};

}  // namespace

std::string MutateScene(std::string_view bytes, unsigned seed) {
  v1::Scene scene;
  if (!scene.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) scene.Clear();
  Mutator(seed).Mutate(scene);
  return scene.SerializeAsString();
}

}  // namespace tumble::fuzz
