#include "client/io/gltf/export/gltf_builder.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "client/io/common/formats.h"
#include "client/io/gltf/scene_graph.h"
#include "proto/common/checksum.h"
#include "solver/math/assert.h"

namespace tumble::client {
namespace {

constexpr double kScaleRounding = 5e-7;  // A smaller relative change of scale gets no key.

std::array<std::vector<double>, 3> ListsOf(const Trs& trs) {
  return {ListOf(trs.translation), ListOf(trs.rotation), ListOf(trs.scale)};
}

Json ChannelFor(int node, const char* path) { return {{"target", {{"node", node}, {"path", path}}}}; }

}  // namespace

int GltfBuilder::Add(const char* list, Json item) {
  TUMBLE_ASSERT(!finished.contains(list));
  json[list].push_back(std::move(item));
  return static_cast<int>(json[list].size()) - 1;
}

int GltfBuilder::AddFinished(const char* list, const Json& item) {
  finished[list].Add(item.dump());
  return static_cast<int>(Member(json, list).size()) + finished[list].count - 1;
}

int GltfBuilder::AddView(std::string_view bytes) {
  PadToWord(buffers[0]);
  const int view = Add("bufferViews", {{"buffer", 0}, {"byteOffset", buffers[0].size()}, {"byteLength", bytes.size()}});
  buffers[0].append(bytes);
  return view;
}

Json GltfBuilder::AccessorFor(std::string_view bytes, Use use) {
  if (!views.contains(use)) views[use] = Add("bufferViews", {{"buffer", 0}});
  Spool& spool = data.try_emplace(use, folder).first->second;
  Json accessor = {{"bufferView", views[use]}, {"byteOffset", spool.size()}};
  spool.Append(bytes);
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
  return AddFinished("accessors", accessor);
}

int GltfBuilder::AddIndices(const std::vector<std::uint32_t>& indices) {
  Json accessor = AccessorFor(BytesOf(indices), Use::kIndices);
  accessor.update({{"componentType", kUint32}, {"count", indices.size()}, {"type", "SCALAR"}});
  return AddFinished("accessors", accessor);
}

void SetRest(const Trs& rest, Json& node) {
  node.erase("matrix");
  for (int part = 0; part < 3; ++part) {
    if (ListsOf(rest)[part] != ListsOf({})[part]) node[kTrsNames[part]] = ListsOf(rest)[part];
  }
}

void BakedClip::Animate(int node, std::span<const double> samples, std::span<const Trs> keys, const Trs& rest) {
  const std::array<Track, 3> tracks = TracksOf(keys, kScaleRounding);
  for (int part = 0; part < 3; ++part) {
    if (tracks[part].NeededKeys().empty() && tracks[part].IsNear(0, ListsOf(rest)[part])) continue;
    AddTrack(ChannelFor(node, kTrsNames[part]), samples, tracks[part], static_cast<int>(tracks[part].At(0).size()));
  }
}

void BakedClip::PlayMorphTargets(int node, const std::vector<int>& samples) {
  Track weights(static_cast<int>(samples.size()), 0);
  for (std::size_t target = 0; target < samples.size(); ++target) {
    std::vector<double> value(samples.size());
    value[target] = 1;
    weights.Add(value);
  }
  AddTrack(ChannelFor(node, "weights"), std::vector<double>(samples.begin(), samples.end()), weights, 1);
}

void BakedClip::Reveal(int node, int sample) {
  Track scale(3, 0);
  for (const double size : {0, 1}) scale.Add(ListOf(Replicate(size)));
  AddTrack(ChannelFor(node, "scale"), std::array{sample - 1.0, sample + 0.0}, scale, 3, true);
}

void BakedClip::AddTrack(Json channel, std::span<const double> samples, const Track& track, int width, bool has_steps) {
  std::vector<int> keys = track.NeededKeys();
  if (keys.empty()) keys = {0};
  std::vector<float> times;
  std::vector<float> values;
  const auto add = [&](double sample, int key) {
    const auto time = static_cast<float>(start_ + sample / samples_per_second_);
    if (!times.empty() && time == times.back()) return;  // Days into a bake, keys can share a 32-bit time.
    times.push_back(time);
    for (const double number : track.At(key)) values.push_back(static_cast<float>(number));
  };
  // The first channel gets keys at both ends of the bake, so that the clip has the full length.
  if (inputs_.empty()) add(0, keys.front());
  for (const int key : keys) add(samples[key], key);
  if (inputs_.empty()) add(last_sample_, keys.back());

  const std::span bytes = std::as_bytes(std::span(times));
  const auto [input, added] = inputs_.try_emplace({Checksum::Of(bytes, 0), Checksum::Of(bytes, 1)});
  if (added) input->second = file_.AddFloats(times, 1, GltfBuilder::Use::kKeys, true);
  Json sampler = {{"input", input->second}, {"output", file_.AddFloats(values, width, GltfBuilder::Use::kKeys, false)}};
  if (has_steps) sampler["interpolation"] = "STEP";
  AddSampledChannel(std::move(channel), sampler);
}

void BakedClip::AddSampledChannel(Json channel, const Json& sampler) {
  channel["sampler"] = samplers_.count;
  channels_.Add(channel.dump());
  samplers_.Add(sampler.dump());
}

void BakedClip::Finish() {
  if (channels_.count == 0) return;
  GltfBuilder::TextList& clips = file_.finished["animations"];
  clips.Add(absl::StrCat(R"({"name":"Tumble","extras":{")", kBakedMark, R"(":true},"channels":[)", channels_.text,
                         R"(],"samplers":[)", samplers_.text, "]}"));
  for (const Json& clip : Member(file_.json, "animations")) clips.Add(clip.dump());
  file_.json.erase("animations");
}

int FollowPath(GltfBuilder& file, BakedClip& clip, int node, Path path) {
  const auto follow = [&](int follower, std::span<const Affine> own) {
    const std::vector<Trs> keys = ToTrsPath(own);
    SetRest(keys[0], file.json["nodes"][follower]);
    clip.Animate(follower, path.samples, keys, keys[0]);
  };
  if (HasShear(path.placements, kMinGltfShear)) {
    follow(node, FactorOutShear(path.placements));
    node = file.Add("nodes",
                    {{"name", file.json["nodes"][node]["name"].get<std::string>() + " shear"}, {"children", {node}}});
  }
  follow(node, path.placements);
  return node;
}

}  // namespace tumble::client
