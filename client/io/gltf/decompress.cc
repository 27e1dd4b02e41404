// Decodes the buffer views that meshopt has compressed, and the primitives that Draco has.
#include <absl/strings/str_cat.h>
#include <draco/compression/decode.h>
#include <meshoptimizer.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "client/io/gltf/extensions.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

constexpr std::size_t kMaxDecodedBytes = std::size_t{1} << 31U;  // Of all views, so that a small file stays small.
constexpr int kTriangleMode = 4;

// meshoptimizer asserts these rules of the extension.
bool FitsMeshopt(const std::string& mode, const std::string& filter, std::size_t count, std::size_t stride) {
  if (mode != "ATTRIBUTES")
    return filter == "NONE" && (stride == 2 || stride == 4) && (mode == "INDICES" || count % 3 == 0);
  if (filter == "OCTAHEDRAL") return stride == 4 || stride == 8;
  if (filter == "QUATERNION") return stride == 8;
  return (filter == "NONE" || filter == "EXPONENTIAL") && stride > 0 && stride % 4 == 0 && stride <= 256;
}

// `room` is how many more bytes may be decoded.
absl::StatusOr<std::string> DecodeMeshopt(const GltfDocument& document, const Json& source, std::size_t& room) {
  const std::string& buffer = document.buffers[source["buffer"].get<int>()];
  const std::size_t offset = source.value("byteOffset", std::size_t{0});
  const std::size_t size = source["byteLength"];
  const std::size_t count = source["count"];
  const std::size_t stride = source["byteStride"];
  const std::string mode = source["mode"];
  const std::string filter = source.value("filter", "NONE");
  if (offset + size > buffer.size())
    return absl::InvalidArgumentError("its meshopt data runs past the end of its buffer");
  if (!FitsMeshopt(mode, filter, count, stride))
    return absl::InvalidArgumentError("its meshopt filter is unknown, or does not suit its mode, count and byteStride");
  if (count * stride > room) return absl::InvalidArgumentError("the file's meshopt data would take over 2 GiB");
  room -= count * stride;
  std::string bytes(count * stride, '\0');
  auto* decode = &meshopt_decodeVertexBuffer;
  if (mode == "TRIANGLES") decode = &meshopt_decodeIndexBuffer;
  if (mode == "INDICES") decode = &meshopt_decodeIndexSequence;
  if (decode(bytes.data(), count, stride, reinterpret_cast<const unsigned char*>(&buffer[offset]), size) != 0) {
    return absl::InvalidArgumentError(
        "its meshopt data is damaged, or is newer than EXT_meshopt_compression; export it with that, or uncompressed");
  }
  if (filter == "OCTAHEDRAL") meshopt_decodeFilterOct(bytes.data(), count, stride);
  if (filter == "QUATERNION") meshopt_decodeFilterQuat(bytes.data(), count, stride);
  if (filter == "EXPONENTIAL") meshopt_decodeFilterExp(bytes.data(), count, stride);
  return bytes;
}

void DecodeViews(GltfDocument& document) {
  std::size_t room = kMaxDecodedBytes;
  for (int index = 0; index < std::ssize(Member(document.json, "bufferViews")); ++index) {
    const Json& view = document.At("bufferViews", index);
    if (!document.buffers[view["buffer"].get<int>()].empty()) continue;  // The file has it uncompressed too.
    for (const char* name : kMeshoptExtensions) {
      const Json& source = Extension(view, name);
      if (!source.empty()) document.meshopt_views.emplace(index, DecodeMeshopt(document, source, room));
    }
  }
}

using DracoMesh = absl::StatusOr<std::unique_ptr<draco::Mesh>>;

DracoMesh DecodeDraco(const GltfDocument& document, int view) {
  TUMBLE_TRY_ASSIGN(const std::string_view bytes, ViewBytes(document, view));
  draco::DecoderBuffer buffer;
  buffer.Init(bytes.data(), bytes.size());
  draco::StatusOr<std::unique_ptr<draco::Mesh>> mesh = draco::Decoder().DecodeMeshFromBuffer(&buffer);
  if (mesh.ok()) return std::move(mesh).value();
  return absl::InvalidArgumentError("its Draco data cannot be decoded: " + mesh.status().error_msg_string());
}

absl::StatusOr<std::vector<double>> DracoIndices(const DracoMesh& mesh) {
  TUMBLE_TRY(mesh.status());
  std::vector<double> indices;
  for (draco::FaceIndex face(0); face < (*mesh)->num_faces(); ++face) {
    for (const draco::PointIndex& point : (*mesh)->face(face)) indices.push_back(point.value());
  }
  return indices;
}

absl::StatusOr<std::vector<double>> DracoAttribute(const DracoMesh& mesh, int id, const Json& accessor) {
  TUMBLE_TRY(mesh.status());
  const int width = NumbersPerElement(accessor["type"]);
  const int index = (*mesh)->GetAttributeIdByUniqueId(id);
  if (index < 0 || (*mesh)->attribute(index)->num_components() != width)
    return absl::InvalidArgumentError(absl::StrCat("its Draco data has no attribute ", id, " of that type"));
  draco::PointAttribute& attribute = *(*mesh)->attribute(index);
  attribute.set_normalized(accessor.value("normalized", false));
  std::vector<double> numbers(std::size_t{(*mesh)->num_points()} * width);
  for (draco::PointIndex point(0); point < (*mesh)->num_points(); ++point) {
    double* const element = &numbers[std::size_t{point.value()} * width];
    if (!attribute.ConvertValue(attribute.mapped_index(point), static_cast<std::int8_t>(width), element) ||
        !std::all_of(element, element + width, [](double number) { return std::isfinite(number); }))
      return absl::InvalidArgumentError("holds a number that is not finite");
  }
  return numbers;
}

// Primitives may share an accessor, since it holds no data. And some exporters give it the count that it had before
// Draco merged or split points. `reference` is the primitive's index of the accessor.
void SetDracoAccessor(absl::StatusOr<std::vector<double>> numbers, Json& reference, GltfDocument& document) {
  Json& accessors = document.json["accessors"];
  if (document.draco_accessors.contains(reference)) {
    accessors.push_back(Json(accessors[reference.get<int>()]));
    reference = accessors.size() - 1;
  }
  Json& accessor = accessors[reference.get<int>()];
  if (numbers.ok()) accessor["count"] = numbers->size() / NumbersPerElement(accessor["type"]);
  document.draco_accessors.emplace(reference, std::move(numbers));
}

void DecodePrimitive(Json& primitive, GltfDocument& document) {
  const Json source = Extension(primitive, kDracoExtension);
  Json& attributes = primitive["attributes"];
  if (source.empty() || !attributes.contains("POSITION") ||
      document.At("accessors", attributes["POSITION"]).contains("bufferView"))
    return;
  const DracoMesh mesh = DecodeDraco(document, source["bufferView"]);
  for (const auto& [name, id] : source["attributes"].items()) {
    if (attributes.contains(name))
      SetDracoAccessor(DracoAttribute(mesh, id, document.At("accessors", attributes[name])), attributes[name],
                       document);
  }
  if (!mesh.ok()) return;
  if (!primitive.contains("indices")) {
    primitive["indices"] = document.json["accessors"].size();
    document.json["accessors"].push_back({{"componentType", kUint32}, {"type", "SCALAR"}});
  }
  if (primitive.contains("mode")) primitive["mode"] = kTriangleMode;  // Draco decodes strips to separate triangles.
  SetDracoAccessor(DracoIndices(mesh), primitive["indices"], document);
}

}  // namespace

void Decompress(GltfDocument& document) {
  DecodeViews(document);
  for (std::size_t mesh = 0; mesh < Member(document.json, "meshes").size(); ++mesh) {
    for (Json& primitive : document.json["meshes"][mesh]["primitives"]) DecodePrimitive(primitive, document);
  }
}

}  // namespace tumble::client
