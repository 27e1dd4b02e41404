#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/io/common/shot.h"
#include "client/io/common/tracks.h"
#include "client/io/gltf/json.h"

namespace tumble::client {

// A glTF file that is being written. What is added goes to the end of its first buffer.
struct GltfBuilder {
  enum class Use : std::uint8_t { kKeys, kVertices, kIndices };

  Json json;
  std::vector<std::string> buffers = {""};
  std::map<Use, std::string> data;  // Until Seal(), each in a buffer view of its own.
  std::map<Use, int> views;

  // These return the index of what they add.
  int Add(const char* list, Json item);
  int AddView(std::string_view bytes);
  int AddFloats(const std::vector<float>& numbers, int width, Use use, bool with_bounds);
  int AddIndices(const std::vector<std::uint32_t>& indices);

  void Seal();

 private:
  Json AccessorFor(std::string_view bytes, Use use);
};

// Sets a node's own placement.
void SetRest(const Trs& rest, Json& node);

// The animation that a bake adds.
class BakedClip {
 public:
  BakedClip(GltfBuilder& file, std::vector<double> times) : file_(file), times_(std::move(times)) {}

  // Keys whatever of `path` is not as `rest` has it throughout.
  void Animate(int node, std::span<const Trs> path, const Trs& rest);

  // Takes over a channel of another animation.
  void Keep(Json channel, const Json& sampler);

  // Adds it to the file, unless nothing moves.
  void Finish();

 private:
  void AddChannel(int node, int part, const Track& track, std::vector<int> frames);

  GltfBuilder& file_;
  std::vector<double> times_;
  std::map<std::vector<int>, int> inputs_;  // The accessor of each set of frames.
  Json clip_ = {{"name", "Tumble"}, {"extras", {{kBakedMark, true}}}};
};

inline constexpr double kLeastGltfShear = 1e-6;  // Less than this is the rounding of 32-bit matrices.

GltfBuilder GltfOfShapes(const Shot& shot);
GltfBuilder GltfOfSource(const Shot& shot);

}  // namespace tumble::client
