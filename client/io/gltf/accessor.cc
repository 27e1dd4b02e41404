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

constexpr std::size_t kMostImpliedZeros = 1U << 25U;

// Elements in a buffer view.
struct Run {
  int view;
  std::size_t offset;
  std::size_t count;
  int width;
  int component_type;
  bool normalized;
};

template <class T>
double Component(const char* bytes, bool normalized) {
  T value{};
  std::memcpy(&value, bytes, sizeof(T));
  const auto number = static_cast<double>(value);
  return normalized ? std::max(number / std::numeric_limits<T>::max(), -1.0) : number;
}

double ComponentAt(const char* bytes, const Run& run) {
  switch (run.component_type) {
    case TINYGLTF_COMPONENT_TYPE_BYTE:
      return Component<std::int8_t>(bytes, run.normalized);
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_BYTE:
      return Component<std::uint8_t>(bytes, run.normalized);
    case TINYGLTF_COMPONENT_TYPE_SHORT:
      return Component<std::int16_t>(bytes, run.normalized);
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_SHORT:
      return Component<std::uint16_t>(bytes, run.normalized);
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_INT:
      return Component<std::uint32_t>(bytes, false);
    default:
      return Component<float>(bytes, false);
  }
}

absl::StatusOr<std::vector<double>> ReadRun(const GltfDocument& document, const Run& run) {
  const tinygltf::BufferView& view = document.model.bufferViews[run.view];
  const std::string& buffer = document.buffers[view.buffer];
  if (buffer.empty()) return absl::InvalidArgumentError("is compressed; export the file without meshopt compression");
  const std::size_t size = tinygltf::GetComponentSizeInBytes(run.component_type);
  const std::size_t stride = std::max(view.byteStride, size * run.width);
  if (run.count > 0 && run.offset + (run.count - 1) * stride + size * run.width > view.byteLength) {
    return absl::InvalidArgumentError(absl::StrCat("runs past the end of bufferViews[", run.view, "]"));
  }
  std::vector<double> numbers(run.count * run.width);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] =
        ComponentAt(&buffer[view.byteOffset + run.offset + i / run.width * stride + i % run.width * size], run);
    if (!std::isfinite(numbers[i])) return absl::InvalidArgumentError("holds a number that is not finite");
  }
  return numbers;
}

absl::Status ApplySparse(const GltfDocument& document, const tinygltf::Accessor& accessor, int width,
                         std::vector<double>& numbers) {
  const auto& [count, is_sparse, indices, values] = accessor.sparse;
  const auto size = [](int number) { return static_cast<std::size_t>(number); };
  TUMBLE_TRY_ASSIGN(
      const std::vector<double> places,
      ReadRun(document, {indices.bufferView, size(indices.byteOffset), size(count), 1, indices.componentType, false}));
  TUMBLE_TRY_ASSIGN(const std::vector<double> elements,
                    ReadRun(document, {values.bufferView, size(values.byteOffset), size(count), width,
                                       accessor.componentType, accessor.normalized}));
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto place = static_cast<std::size_t>(places[i]);
    if (place >= accessor.count) return absl::InvalidArgumentError("has a sparse index beyond its count");
    std::copy_n(&elements[i * width], width, &numbers[place * width]);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<double>> ReadElements(const GltfDocument& document, const tinygltf::Accessor& accessor,
                                                 int width) {
  if (const int own = tinygltf::GetNumComponentsInType(accessor.type); own != width) {
    return absl::InvalidArgumentError(absl::StrCat("has ", own, " numbers in each element, where ", width, " belong"));
  }
  std::vector<double> numbers;
  if (accessor.bufferView >= 0) {
    TUMBLE_TRY_ASSIGN(numbers, ReadRun(document, {accessor.bufferView, accessor.byteOffset, accessor.count, width,
                                                  accessor.componentType, accessor.normalized}));
  } else if (accessor.count * width <= kMostImpliedZeros) {
    numbers.resize(accessor.count * width);
  } else {
    return absl::InvalidArgumentError(absl::StrCat("has a count of ", accessor.count, ", and no bufferView"));
  }
  if (accessor.sparse.isSparse) TUMBLE_TRY(ApplySparse(document, accessor, width, numbers));
  return numbers;
}

}  // namespace

absl::StatusOr<std::vector<double>> ReadAccessor(const GltfDocument& document, int index, int width) {
  absl::StatusOr<std::vector<double>> numbers = ReadElements(document, document.model.accessors[index], width);
  if (numbers.ok()) return numbers;
  return absl::InvalidArgumentError(absl::StrCat("accessors[", index, "]: ", numbers.status().message()));
}

}  // namespace tumble::client
