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

// A good body, then "crate" with `fields` and, unless they give one, a good shape.
inline v1::Scene WithCrate(const std::string& fields) {
  const std::string shape = "shape { sphere { radius: 1 } }";
  return Parse("bodies { id: 'first' " + shape + " } bodies { id: 'crate' " + fields +
               (fields.starts_with("shape") ? "" : " " + shape) + " }");
}

inline std::string Refusal(const v1::Scene& scene) {
  const absl::Status status = ConvertScene(scene).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
  return std::string(status.message());
}

}  // namespace tumble
