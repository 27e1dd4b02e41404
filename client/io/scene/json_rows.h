// Lists of numbers that may also be written as rows, such as [[x, y, z], ...].
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <string>

namespace tumble::client {

// 0 if the field is only ever flat.
int RowLength(const google::protobuf::FieldDescriptor& field);

// Whether it has as many rows as each has numbers.
bool IsSquare(const google::protobuf::FieldDescriptor& field);

// Puts the numbers of a field that was read as whole rows in its flat order. Returns what is wrong, or nothing.
std::string FinishRows(const google::protobuf::FieldDescriptor& field, google::protobuf::Message& message);

}  // namespace tumble::client
