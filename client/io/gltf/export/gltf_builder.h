// Builds the glTF file that a bake is written to.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/io/common/formats.h"
#include "client/io/common/spool.h"
#include "client/io/common/tracks.h"
#include "client/io/gltf/document.h"

namespace tumble::client {

// A glTF file that is being written. New binary data goes at the end of its first buffer.
struct GltfBuilder {
  enum class Use : std::uint8_t { kKeys, kVertices, kIndices, kVertexPairs, kVertexQuads };

  // The items that follow those of one of the JSON's lists, as text. That takes far less memory than Json does.
  struct TextList {
    void Add(std::string_view item) { text.append(count++ > 0 ? "," : "").append(item); }

    int count = 0;
    std::string text;
  };

  std::filesystem::path folder;  // For the spools.
  Json json;
  std::map<std::string, TextList> finished;  // By the name of the list.
  std::vector<std::string> buffers = {""};
  std::map<Use, Spool> data;  // Accessor data, which follows the first buffer.
  std::map<Use, int> views;   // The index of the buffer view for each use.

  // These return the index of the new item. One that is finished cannot be changed, and no other can follow it.
  int Add(const char* list, Json item);
  int AddFinished(const char* list, const Json& item);
  int AddView(std::string_view bytes);
  int AddFloats(const std::vector<float>& numbers, int width, Use use, bool with_bounds);
  int AddIndices(const std::vector<std::uint32_t>& indices);

 private:
  Json AccessorFor(std::string_view bytes, Use use);
};

inline void PadToWord(std::string& bytes) { bytes.resize((bytes.size() + 3) / 4 * 4); }

// Sets a node's translation, rotation and scale, and removes its matrix.
void SetRest(const Trs& rest, Json& node);

// The animation clip that holds the bake.
class BakedClip {
 public:
  // The first sample of the bake plays at `start`, in seconds.
  BakedClip(GltfBuilder& file, const FinishedBake& bake, double start)
      : file_(file),
        start_(start),
        samples_per_second_(bake.input.scene.settings.fps * bake.outcome.info.samples),
        last_sample_(bake.recording.sample_count() - 1) {}

  // Adds a channel for each of translation, rotation and scale, unless it always equals `rest`. Each of `keys` plays at
  // its entry of `samples`.
  void Animate(int node, std::span<const double> samples, std::span<const Trs> keys, const Trs& rest);

  // Adds a channel with the keys of `track` that are needed. Its accessor has `width` numbers in each element.
  void AddTrack(Json channel, std::span<const double> samples, const Track& track, int width, bool has_steps = false);

  // Adds a channel that shows the node's first morph target at the first of `samples`, its second at the second, and so
  // on, and blends from each to the next.
  void PlayMorphTargets(int node, const std::vector<int>& samples);

  // Adds a channel that takes a node from a scale of 0 to 1 at a sample after the first.
  void Reveal(int node, int sample);

  // Adds a channel with its sampler. They may come from another animation.
  void AddSampledChannel(Json channel, const Json& sampler);

  // Adds the clip to the file, unless it has no channels. It goes first, since that is the one that importers play.
  void Finish();

 private:
  GltfBuilder& file_;
  double start_;
  double samples_per_second_;
  int last_sample_;
  std::map<std::array<std::uint64_t, 2>, int> inputs_;  // The accessor for each list of key times, by a hash of them.
  GltfBuilder::TextList channels_;
  GltfBuilder::TextList samplers_;
};

// Makes a node follow a path. Returns that node, or the parent that it has been given because the path has shear.
int FollowPath(GltfBuilder& file, BakedClip& clip, int node, Path path);

// Each fills an empty file.
void BuildFromShapes(const FinishedBake& bake, GltfBuilder& file);
void BuildFromSource(const FinishedBake& bake, GltfBuilder& file);

}  // namespace tumble::client
