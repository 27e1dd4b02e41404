#include "client/io/gltf/export/gltf_builder.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <utility>

#include "client/io/common/formats.h"
#include "client/io/gltf/glb.h"
#include "client/io/gltf/scene_graph.h"
#include "proto/common/try.h"
#include "solver/math/assert.h"

namespace tumble::client {
namespace {

constexpr double kScaleRounding = 5e-7;  // A smaller relative change of scale gets no key.

// The values of a buffer view's `target`.
constexpr int kArrayBuffer = 34962;
constexpr int kElementArrayBuffer = 34963;

void PadToWord(std::string& bytes) { bytes.resize((bytes.size() + 3) / 4 * 4); }

std::array<std::vector<double>, 3> ListsOf(const Trs& trs) {
  return {ListOf(trs.translation), ListOf(trs.rotation), ListOf(trs.scale)};
}

// The buffers from index `first_in_text` on are embedded in the JSON as data URIs.
GltfBuilder Build(const FinishedBake& bake, std::size_t first_in_text) {
  GltfBuilder file = bake.input.source ? GltfOfSource(bake) : GltfOfShapes(bake);
  file.WriteViews();
  for (std::size_t i = 0; i < file.buffers.size(); ++i) {
    if (file.buffers[i].empty()) continue;
    file.json["buffers"][i]["byteLength"] = file.buffers[i].size();
    if (i < first_in_text) continue;
    file.json["buffers"][i]["uri"] = "data:application/octet-stream;base64," + absl::Base64Escape(file.buffers[i]);
  }
  return file;
}

}  // namespace

int GltfBuilder::Add(const char* list, Json item) {
  json[list].push_back(std::move(item));
  return static_cast<int>(json[list].size()) - 1;
}

int GltfBuilder::AddView(std::string_view bytes) {
  PadToWord(buffers[0]);
  const int view = Add("bufferViews", {{"buffer", 0}, {"byteOffset", buffers[0].size()}, {"byteLength", bytes.size()}});
  buffers[0].append(bytes);
  return view;
}

Json GltfBuilder::AccessorFor(std::string_view bytes, Use use) {
  if (!views.contains(use)) views[use] = Add("bufferViews", {{"buffer", 0}});
  Json accessor = {{"bufferView", views[use]}, {"byteOffset", data[use].size()}};
  data[use].append(bytes);
  return accessor;
}

int GltfBuilder::AddFloats(const std::vector<float>& numbers, int width, Use use, bool with_bounds) {
  TUMBLE_ASSERT(!numbers.empty() && numbers.size() % width == 0);
  Json accessor = AccessorFor(BytesOf(numbers), use);
  accessor["componentType"] = kFloat32;
  accessor["count"] = numbers.size() / width;
  accessor["type"] = width == 1 ? "SCALAR" : "VEC" + std::to_string(width);
  for (int part = 0; with_bounds && part < width; ++part) {
    float low = numbers[part];
    float high = low;
    for (std::size_t i = part; i < numbers.size(); i += width) {
      low = std::min(low, numbers[i]);
      high = std::max(high, numbers[i]);
    }
    accessor["min"].push_back(low);
    accessor["max"].push_back(high);
  }
  return Add("accessors", std::move(accessor));
}

int GltfBuilder::AddIndices(const std::vector<std::uint32_t>& indices) {
  Json accessor = AccessorFor(BytesOf(indices), Use::kIndices);
  accessor.update({{"componentType", kUint32}, {"count", indices.size()}, {"type", "SCALAR"}});
  return Add("accessors", std::move(accessor));
}

void GltfBuilder::WriteViews() {
  PadToWord(buffers[0]);
  for (const auto& [use, bytes] : std::exchange(data, {})) {
    Json& view = json["bufferViews"][views[use]];
    view.update({{"byteOffset", buffers[0].size()}, {"byteLength", bytes.size()}});
    const int width = use == Use::kVertexPairs ? 2 : use == Use::kVertices ? 3 : use == Use::kVertexQuads ? 4 : 0;
    if (width > 0) view.update({{"target", kArrayBuffer}, {"byteStride", width * sizeof(float)}});
    if (use == Use::kIndices) view["target"] = kElementArrayBuffer;
    buffers[0].append(bytes);
  }
}

void SetRest(const Trs& rest, Json& node) {
  node.erase("matrix");
  for (int part = 0; part < 3; ++part) {
    if (ListsOf(rest)[part] != ListsOf({})[part]) node[kTrsNames[part]] = ListsOf(rest)[part];
  }
}

void BakedClip::Animate(int node, std::span<const Trs> path, const Trs& rest) {
  const std::array<Track, 3> tracks = TracksOf(path, kScaleRounding);
  for (int part = 0; part < 3; ++part) {
    std::vector<int> frames = tracks[part].KeyFrames();
    if (frames.empty() && !tracks[part].IsNear(0, ListsOf(rest)[part])) frames = {0};
    const auto value_at = [&](int frame) {
      return std::vector(tracks[part].At(frame).begin(), tracks[part].At(frame).end());
    };
    if (!frames.empty()) AddChannel(node, kTrsNames[part], value_at, std::move(frames));
  }
}

void BakedClip::PlayMorphTargets(int node, const std::vector<int>& frames) {
  const auto weights_at = [&](int frame) {
    std::vector<double> weights(frames.size());
    weights[std::ranges::lower_bound(frames, std::min(frame, frames.back())) - frames.begin()] = 1;
    return weights;
  };
  AddChannel(node, "weights", weights_at, frames);
}

void BakedClip::Reveal(int node, int frame) {
  AddChannel(node, "scale", [frame](int at) { return std::vector<double>(3, at < frame ? 0 : 1); }, {frame - 1, frame});
  clip_["samplers"].back()["interpolation"] = "STEP";
}

void BakedClip::AddChannel(int node, const char* path, const std::function<std::vector<double>(int)>& value_at,
                           std::vector<int> frames) {
  // The first channel gets keys at both ends of the bake, so that the clip has the full length.
  if (inputs_.empty() && frames.front() > 0) frames.insert(frames.begin(), 0);
  const int last = static_cast<int>(times_.size()) - 1;
  if (inputs_.empty() && frames.back() < last) frames.push_back(last);
  std::vector<float> times;
  std::vector<float> values;
  for (const int frame : frames) {
    const auto time = static_cast<float>(times_[frame]);
    if (!times.empty() && time == times.back()) continue;  // Days into a bake, frames can share a 32-bit time.
    times.push_back(time);
    for (const double number : value_at(frame)) values.push_back(static_cast<float>(number));
  }
  const auto [input, added] = inputs_.try_emplace(std::move(frames));
  if (added) input->second = file_.AddFloats(times, 1, GltfBuilder::Use::kKeys, true);
  const std::size_t width = std::string_view(path) == "weights" ? 1 : values.size() / times.size();
  const int output = file_.AddFloats(values, static_cast<int>(width), GltfBuilder::Use::kKeys, false);
  AddSampledChannel({{"target", {{"node", node}, {"path", path}}}}, {{"input", input->second}, {"output", output}});
}

void BakedClip::AddSampledChannel(Json channel, const Json& sampler) {
  channel["sampler"] = clip_["samplers"].size();
  clip_["channels"].push_back(std::move(channel));
  clip_["samplers"].push_back(sampler);
}

void BakedClip::Finish() {
  if (clip_.contains("channels")) file_.Add("animations", std::move(clip_));
}

int FollowPath(GltfBuilder& file, BakedClip& clip, int node, std::vector<Affine> path) {
  const auto follow = [&](int follower, std::span<const Affine> own) {
    const std::vector<Trs> keys = ToTrsPath(own);
    SetRest(keys[0], file.json["nodes"][follower]);
    clip.Animate(follower, keys, keys[0]);
  };
  if (HasShear(path, kMinGltfShear)) {
    follow(node, FactorOutShear(path));
    node = file.Add("nodes",
                    {{"name", file.json["nodes"][node]["name"].get<std::string>() + " shear"}, {"children", {node}}});
  }
  follow(node, path);
  return node;
}

absl::Status WriteGltf(const FinishedBake& bake, AtomicFile& file) {
  return file.Write(Build(bake, 0).json.dump() + '\n');
}

absl::Status WriteGlb(const FinishedBake& bake, AtomicFile& file) {
  const GltfBuilder gltf = Build(bake, 1);
  TUMBLE_TRY_ASSIGN(const std::string prefix, GlbPrefix(gltf.json.dump(), gltf.buffers[0].size()));
  TUMBLE_TRY(file.Write(prefix));
  return file.Write(gltf.buffers[0]);
}

}  // namespace tumble::client
