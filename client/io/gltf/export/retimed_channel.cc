#include "client/io/gltf/export/retimed_channel.h"

#include <algorithm>
#include <vector>

#include "client/io/gltf/curve.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// Each sample, and each of the curve's own keys that plays between two of them. With those, a curve of straight lines
// or of steps is copied exactly.
std::vector<double> RetimedKeys(const Curve& curve, const Recording& recording) {
  std::vector<double> samples(recording.sample_count());
  for (int sample = 0; sample < std::ssize(samples); ++sample) samples[sample] = sample;
  for (const double time : curve.times()) samples.push_back(recording.SampleAt(time));
  std::ranges::sort(samples);
  samples.erase(std::ranges::unique(samples).begin(), samples.end());
  return samples;
}

absl::Status AddRetimedRotation(const GltfDocument& document, const Json& channel, const Json& sampler,
                                const Recording& recording, BakedClip& clip) {
  TUMBLE_TRY_ASSIGN(const Curve curve, Curve::Read(document, sampler, 4));
  const std::vector<double> samples = RetimedKeys(curve, recording);
  Track track(4, 0);
  Quat last = kNoRotation;
  for (const double sample : samples) {
    last = NearestSign(QuatAt(curve.At(recording.TimeAt(sample))), last);
    track.Add(ListOf(last));
  }
  clip.AddTrack(channel, samples, track, 4, Member(sampler, "interpolation") == "STEP");
  return absl::OkStatus();
}

}  // namespace

absl::Status AddRetimedChannel(const GltfDocument& document, const Json& channel, const Json& sampler,
                               const Recording& recording, BakedClip& clip) {
  if (channel["target"]["path"] == "rotation") return AddRetimedRotation(document, channel, sampler, recording, clip);
  const Json& output = document.At("accessors", sampler["output"]);
  const int width = NumbersPerElement(output["type"]);
  if (width > 4 || (output["componentType"] != kFloat32 && !output.value("normalized", false)))
    return absl::InvalidArgumentError("its values are whole numbers or matrices");
  TUMBLE_TRY_ASSIGN(const std::vector<Curve> curves, Curve::ReadNumbers(document, sampler));
  const std::vector<double> samples = RetimedKeys(curves[0], recording);
  Track track(static_cast<int>(curves.size()), 0);
  std::vector<double> value(curves.size());
  for (const double sample : samples) {
    std::ranges::transform(curves, value.begin(),
                           [&](const Curve& one) { return one.At(recording.TimeAt(sample))[0]; });
    track.Add(value);
  }
  clip.AddTrack(channel, samples, track, width, Member(sampler, "interpolation") == "STEP");
  return absl::OkStatus();
}

}  // namespace tumble::client
