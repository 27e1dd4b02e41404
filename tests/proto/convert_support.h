#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <string>

#include "proto/convert/convert_scene.h"

namespace tumble {

inline v1::Scene Parse(const std::string& text) {
  v1::Scene scene;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &scene)) << text;
  return scene;
}

// A scene with a valid body, and then the body "crate" with `fields`. It gets a valid shape unless they start with one.
inline v1::Scene WithCrate(const std::string& fields) {
  const std::string shape = "shape { sphere { radius: 1 } }";
  return Parse("bodies { id: 'first' " + shape + " } bodies { id: 'crate' " + fields +
               (fields.starts_with("shape") ? "" : " " + shape) + " }");
}

inline std::string ErrorOf(const v1::Scene& scene) {
  const absl::Status status = ConvertScene(scene).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
  return std::string(status.message());
}

}  // namespace tumble
