#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "client/cli/batch/field_path.h"

namespace tumble::client {

inline constexpr int kMostTasks = 100'000;

// One field of a wedge, and the values that it takes.
struct Sweep {
  struct Value {
    std::string text;
    std::vector<JsonScalar> items;  // One, unless the field is a list.
  };

  // Reads FIELD=A,B,C or FIELD=FIRST:LAST:COUNT. A list's value is in brackets.
  static absl::StatusOr<Sweep> Parse(const std::string& text);

  // Fails if the scene has no such place.
  absl::Status Apply(const Value& value, google::protobuf::Message& scene) const;

  std::string name;  // The field, as it was written.
  FieldPath path;
  std::vector<Value> values;
};

}  // namespace tumble::client
