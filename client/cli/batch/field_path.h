// Names fields of a scene, as in `bodies[rock*].velocity[0]`.
#pragma once

#include <absl/status/statusor.h>
#include <google/protobuf/message.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/io/scene/json_fields.h"

namespace tumble::client {

class FieldPath {
 public:
  // A path that begins with no field of the scene's is one in every body, or else in the settings.
  static absl::StatusOr<FieldPath> Parse(const std::string& text);

  const google::protobuf::FieldDescriptor& field() const { return *steps_.back().field; }

  // Whether it ends at a whole list, and not at one value.
  bool IsList() const { return field().is_repeated() && !steps_.back().pick; }

  // `values` suit the field. Returns how many places were set.
  int Set(std::span<const JsonScalar> values, google::protobuf::Message& scene) const;

  bool operator==(const FieldPath&) const = default;

 private:
  struct Step {
    const google::protobuf::FieldDescriptor* field;
    std::optional<std::string> pick;  // In a list: an id, a pattern of ids or an index. Absent is all.
    bool operator==(const Step&) const = default;
  };

  static int Follow(std::span<const Step> steps, std::span<const JsonScalar> values,
                    google::protobuf::Message& message);

  std::vector<Step> steps_;
};

}  // namespace tumble::client
