#include "client/io/scene/json_rows.h"

#include <absl/strings/str_cat.h>

#include <cmath>

#include "tumble/v1/spec.pb.h"

namespace tumble::client {

int RowLength(const google::protobuf::FieldDescriptor& field) {
  return static_cast<int>(field.options().GetExtension(v1::spec).row_length());
}

bool IsSquare(const google::protobuf::FieldDescriptor& field) {
  return field.name() == "matrix" || field.name() == "inertia";
}

std::string FinishRows(const google::protobuf::FieldDescriptor& field, google::protobuf::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const int length = RowLength(field);
  const int rows = reflection.FieldSize(message, &field) / length;
  if (IsSquare(field) && rows != length) return absl::StrCat("needs ", length, " rows, but has ", rows);
  if (field.name() != "matrix") return "";

  // Some programs list a matrix's rows, and others its columns. Only the place of the translation tells which.
  constexpr double kRounding = 1e-6;
  const auto at = [&](int list, int item) { return reflection.GetRepeatedDouble(message, &field, 4 * list + item); };
  const bool may_be_rows = std::abs(at(3, 0)) + std::abs(at(3, 1)) + std::abs(at(3, 2)) <= kRounding;
  const bool may_be_columns = std::abs(at(0, 3)) + std::abs(at(1, 3)) + std::abs(at(2, 3)) <= kRounding;
  if (!may_be_rows) return "";
  if (may_be_columns) {
    const double skew = std::abs(at(0, 1) - at(1, 0)) + std::abs(at(0, 2) - at(2, 0)) + std::abs(at(1, 2) - at(2, 1));
    const double size = std::abs(at(0, 0)) + std::abs(at(1, 1)) + std::abs(at(2, 2));
    return skew > kRounding * size ? "has no translation to tell whether its lists are rows or columns; give its 16 "
                                     "numbers as one list, column by column"
                                   : "";
  }
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < row; ++column) {
      reflection.SwapElements(&message, &field, 4 * row + column, 4 * column + row);
    }
  }
  return "";
}

}  // namespace tumble::client
