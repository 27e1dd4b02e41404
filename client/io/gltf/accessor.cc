#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "client/io/gltf/document.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// An accessor without a buffer view is all zeros. This limit keeps a tiny file from taking gigabytes of memory.
constexpr std::size_t kMaxImpliedZeros = 1U << 25U;

// An array in a buffer view: an accessor's elements, or its sparse indices or values.
struct ArrayLayout {
  const Json& location;  // The object that has the `bufferView` and the `byteOffset`.
  std::size_t count;
  int width;        // Numbers per element.
  bool normalized;  // Whether integers are scaled to the range from -1 or 0 to 1.
};

template <class Component>
absl::StatusOr<std::vector<double>> ReadArrayOf(const GltfDocument& document, const ArrayLayout& layout) {
  const auto& [location, count, width, normalized] = layout;
  const int view_index = location["bufferView"];
  const Json& view = document.At("bufferViews", view_index);
  TUMBLE_TRY_ASSIGN(const std::string_view bytes, ViewBytes(document, view_index));
  const std::size_t offset = location.value("byteOffset", std::size_t{0});
  const std::size_t stride = std::max(view.value("byteStride", std::size_t{0}), sizeof(Component) * width);
  if (count > 0 && offset + (count - 1) * stride + sizeof(Component) * width > bytes.size()) {
    return absl::InvalidArgumentError(absl::StrCat("runs past the end of bufferViews[", view_index, "]"));
  }
  std::vector<double> numbers(count * width);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    Component component{};
    std::memcpy(&component, &bytes[offset + i / width * stride + i % width * sizeof(Component)], sizeof(Component));
    numbers[i] = static_cast<double>(component);
    if (!std::isfinite(numbers[i])) return absl::InvalidArgumentError("holds a number that is not finite");
    if (normalized && sizeof(Component) < 4) {  // glTF normalises only 8-bit and 16-bit integers.
      numbers[i] = std::max(numbers[i] / std::numeric_limits<Component>::max(), -1.0);
    }
  }
  return numbers;
}

absl::StatusOr<std::vector<double>> ReadArray(const GltfDocument& document, int type, const ArrayLayout& layout) {
  if (type == kInt8) return ReadArrayOf<std::int8_t>(document, layout);
  if (type == kUint8) return ReadArrayOf<std::uint8_t>(document, layout);
  if (type == kInt16) return ReadArrayOf<std::int16_t>(document, layout);
  if (type == kUint16) return ReadArrayOf<std::uint16_t>(document, layout);
  return type == kUint32 ? ReadArrayOf<std::uint32_t>(document, layout) : ReadArrayOf<float>(document, layout);
}

absl::StatusOr<std::vector<double>> ReadElements(const GltfDocument& document, int index, int width) {
  const Json& accessor = document.At("accessors", index);
  if (const int actual = NumbersPerElement(accessor["type"]); actual != width) {
    return absl::InvalidArgumentError(absl::StrCat("needs ", width, " numbers in each element, but has ", actual));
  }
  if (document.draco_accessors.contains(index)) return document.draco_accessors.at(index);
  const std::size_t count = accessor["count"];
  const int type = accessor["componentType"];
  const bool normalized = accessor.value("normalized", false);
  std::vector<double> numbers;
  if (accessor.contains("bufferView")) {
    TUMBLE_TRY_ASSIGN(numbers, ReadArray(document, type, {accessor, count, width, normalized}));
  } else if (count * width <= kMaxImpliedZeros) {
    numbers.resize(count * width);
  } else {
    return absl::InvalidArgumentError(absl::StrCat("has a count of ", count, ", but no bufferView"));
  }
  if (!accessor.contains("sparse")) return numbers;

  // A sparse accessor replaces some of the elements.
  const Json& sparse = accessor["sparse"];
  const std::size_t replaced = sparse["count"];
  TUMBLE_TRY_ASSIGN(const std::vector<double> indices,
                    ReadArray(document, sparse["indices"]["componentType"], {sparse["indices"], replaced, 1, false}));
  TUMBLE_TRY_ASSIGN(const std::vector<double> values,
                    ReadArray(document, type, {sparse["values"], replaced, width, normalized}));
  for (std::size_t i = 0; i < replaced; ++i) {
    const auto element = static_cast<std::size_t>(indices[i]);
    if (element >= count) return absl::InvalidArgumentError("has a sparse index beyond its count");
    std::copy_n(&values[i * width], width, &numbers[element * width]);
  }
  return numbers;
}

}  // namespace

absl::StatusOr<std::vector<double>> ReadAccessor(const GltfDocument& document, int index, int width) {
  absl::StatusOr<std::vector<double>> numbers = ReadElements(document, index, width);
  if (numbers.ok()) return numbers;
  return absl::InvalidArgumentError(absl::StrCat("accessors[", index, "]: ", numbers.status().message()));
}

}  // namespace tumble::client
