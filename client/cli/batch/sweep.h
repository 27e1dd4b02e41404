#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "client/io/scene/fields.h"

namespace tumble::client {

inline constexpr int kMaxTasks = 100'000;

// One --vary flag: a field, and the values that a wedge gives it.
struct Sweep {
  struct Value {
    std::string text;
    std::vector<JsonScalar> items;  // A single item, unless the field is a list.
  };

  // Parses FIELD=A,B,C or FIELD=FIRST:LAST:COUNT. FIRST..LAST stands for those whole numbers, also among A,B,C. The
  // value of a list is written in brackets.
  static absl::StatusOr<Sweep> Parse(const std::string& text);

  // Sets the field to `value`. Fails if the path matches nothing in the scene.
  absl::Status Apply(const Value& value, google::protobuf::Message& scene) const;

  const google::protobuf::FieldDescriptor& field() const { return *path.back().field; }
  bool IsWholeList() const { return field().is_repeated() && !path.back().selector; }

  std::string name;  // The field, as the user wrote it.
  FieldPath path;
  std::vector<Value> values;
};

}  // namespace tumble::client
