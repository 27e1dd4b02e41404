// Builds the glTF file that a bake is written to.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/io/common/formats.h"
#include "client/io/common/tracks.h"
#include "client/io/gltf/document.h"

namespace tumble::client {

// A glTF file that is being written. New binary data goes at the end of its first buffer.
struct GltfBuilder {
  enum class Use : std::uint8_t { kKeys, kVertices, kIndices, kVertexPairs, kVertexQuads };

  Json json;
  std::vector<std::string> buffers = {""};
  std::map<Use, std::string> data;  // Accessor data, held here until WriteViews().
  std::map<Use, int> views;         // The index of the buffer view for each use.

  // These return the index of the new item.
  int Add(const char* list, Json item);
  int AddView(std::string_view bytes);
  int AddFloats(const std::vector<float>& numbers, int width, Use use, bool with_bounds);
  int AddIndices(const std::vector<std::uint32_t>& indices);

  // Appends `data` to the first buffer. Call it after everything has been added.
  void WriteViews();

 private:
  Json AccessorFor(std::string_view bytes, Use use);
};

// Sets a node's translation, rotation and scale, and removes its matrix.
void SetRest(const Trs& rest, Json& node);

// The animation clip that holds the bake.
class BakedClip {
 public:
  BakedClip(GltfBuilder& file, std::vector<double> times) : file_(file), times_(std::move(times)) {}

  // Adds a channel for each of translation, rotation and scale, unless it equals `rest` in every frame.
  void Animate(int node, std::span<const Trs> path, const Trs& rest);

  // Adds a channel that shows the node's first morph target in the first of `frames`, its second in the second, and so
  // on, and blends from each to the next.
  void PlayMorphTargets(int node, const std::vector<int>& frames);

  // Adds a channel that takes a node from a scale of 0 to 1 at a frame after the first.
  void Reveal(int node, int frame);

  // Adds a channel with its sampler. They may come from another animation.
  void AddSampledChannel(Json channel, const Json& sampler);

  // Adds the clip to the file, unless it has no channels.
  void Finish();

 private:
  void AddChannel(int node, const char* path, const std::function<std::vector<double>(int frame)>& value_at,
                  std::vector<int> frames);

  GltfBuilder& file_;
  std::vector<double> times_;
  std::map<std::vector<int>, int> inputs_;  // The accessor of key times for each list of frames.
  Json clip_ = {{"name", "Tumble"}, {"extras", {{kBakedMark, true}}}};
};

// Makes a node follow a path. Returns that node, or the parent that it has been given because the path has shear.
int FollowPath(GltfBuilder& file, BakedClip& clip, int node, std::vector<Affine> path);

inline constexpr double kMinGltfShear = 1e-6;  // Less shear is just the rounding of 32-bit matrices.

GltfBuilder GltfOfShapes(const FinishedBake& bake);
GltfBuilder GltfOfSource(const FinishedBake& bake);

}  // namespace tumble::client
