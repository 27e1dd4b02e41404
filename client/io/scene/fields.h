// Finds and sets a scene's fields by name. The JSON reader, error messages and --vary all use it.
#pragma once

#include <absl/status/status.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <span>
#include <string>
#include <vector>

#include "client/io/scene/json_reader.h"
#include "proto/common/field_names.h"

namespace tumble::client {

// Finds a field by its snake_case, camelCase or JSON name. Returns null if there is none.
const google::protobuf::FieldDescriptor* FindField(const google::protobuf::Descriptor& type, const std::string& key);

// Returns the name that `word` is most likely a misspelling of, if any is close. In a tie, the first wins.
std::optional<std::string> NearestName(std::string_view word, std::span<const std::string> names);

// Returns the message for an unknown field, with a suggestion and the list of valid fields.
std::string DescribeUnknownField(const google::protobuf::Descriptor& type, const std::string& key);

struct PathStep {
  const google::protobuf::FieldDescriptor* field;
  std::optional<std::string> selector;  // The text in the brackets after the name, if there are any.

  bool operator==(const PathStep&) const = default;
};
using FieldPath = std::vector<PathStep>;

// Parses a path from the top of a scene to a value or a list of values, such as `bodies[rock*].velocity[0]`. If it
// fails, `path` holds the steps before the error.
absl::Status ParseFieldPath(std::string_view text, FieldPath& path);

// Some flat lists can also be written as rows, such as [[x, y, z], ...]. Returns the length of a row, or 0 if not.
int RowLength(const google::protobuf::FieldDescriptor& field);

// Whether the field is a square matrix.
bool IsSquare(const google::protobuf::FieldDescriptor& field);

// Describes a valid value of the field, in words that can follow "must be".
std::string DescribeExpected(const google::protobuf::FieldDescriptor& field);

std::string Describe(const JsonScalar& value);

// Sets the field, or appends to it if it is a list. Returns false if the value has the wrong type.
bool Store(const JsonScalar& value, const google::protobuf::FieldDescriptor& field, google::protobuf::Message& message);

}  // namespace tumble::client
