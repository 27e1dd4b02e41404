// Declares the writer of each output format, and the helpers that the writers share. See docs/reference/outputs.md.
#pragma once

#include <array>
#include <charconv>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/io/common/files.h"
#include "client/io/common/fractured_body.h"
#include "client/io/common/recording.h"
#include "client/sdk/bake_assembler.h"

namespace tumble::client {

class GltfSceneGraph;
struct UsdStage;

// The table formats write each sample as it arrives. The last two fail if the bake did not record their content.
std::unique_ptr<BakeReceiver> MakeNpyWriter(AtomicFile& file);
std::unique_ptr<BakeReceiver> MakeJsonLinesWriter(AtomicFile& file);
std::unique_ptr<BakeReceiver> MakeCsvWriter(AtomicFile& file);
std::unique_ptr<BakeReceiver> MakeVelocityNpyWriter(AtomicFile& file);
std::unique_ptr<BakeReceiver> MakeImpactCsvWriter(AtomicFile& file);

// The flags of USD output.
struct UsdOptions {
  std::optional<double> metres_per_unit;
  std::optional<UpAxis> up_axis;
  bool prim_each = false;
  bool no_sublayer = false;
};

// The scene that was baked, for the formats that include its shapes.
struct BakeInput {
  std::string title;
  Scene scene;
  std::shared_ptr<const GltfSceneGraph> source;  // The glTF file to add the bake to, or null.
  std::vector<FracturedBody> fractured;          // In order. `scene` has their pieces in their place.
  std::shared_ptr<const UsdStage> stage;         // The stage that USD output is a layer over, or null.
  UsdOptions usd;
};

struct FinishedBake {
  // The frame number at which a sample of the recording plays, or a place between two.
  double FrameAt(double sample) const { return outcome.info.first_frame + sample / outcome.info.samples; }

  // The time on the source's clock at which the first frame that was received plays.
  double StartTime() const {
    return FrameTime(input.scene.settings, outcome.info.first_frame - input.scene.settings.first_frame);
  }

  const BakeInput& input;
  const Recording& recording;
  const BakeOutcome& outcome;
  std::vector<std::string>& warnings;  // A writer may append to these.
};

// The formats with shapes are written once the whole bake has arrived.
absl::Status WriteGltf(const FinishedBake& bake, AtomicFile& file);
absl::Status WriteGlb(const FinishedBake& bake, AtomicFile& file);
absl::Status WriteUsda(const FinishedBake& bake, AtomicFile& file);
absl::Status WriteUsdc(const FinishedBake& bake, AtomicFile& file);  // It needs OpenUSD.
absl::Status WritePreview(const FinishedBake& bake, AtomicFile& file);
absl::Status WriteInBetweenNpy(const FinishedBake& bake, AtomicFile& file);

// It needs only the outcome.
absl::Status WriteBreakCsv(const FinishedBake& bake, AtomicFile& file);

inline absl::Status NotRecorded(const std::string& what) {
  return absl::FailedPreconditionError("the bake has no " + what + "; submit its scene with --record " + what);
}

// Quotes a field as RFC 4180 describes. Text that a spreadsheet would run as a formula gets a leading apostrophe. So
// does text that already begins with one, so that a reader can always remove the first.
std::string CsvField(std::string text);

// Appends the shortest text that reads back as the same bits.
inline void AppendNumber(double value, std::string& text) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

inline void AppendNumbers(std::span<const double> numbers, std::string& text) {
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (i > 0) text += ',';
    AppendNumber(numbers[i], text);
  }
}

inline void AppendFloats(std::span<const Vec3> vectors, std::vector<float>& floats) {
  for (const Vec3& v : vectors) {
    for (const double number : {v.x, v.y, v.z}) floats.push_back(static_cast<float>(number));
  }
}

inline std::vector<float> ToFloats(std::span<const Vec3> vectors) {
  std::vector<float> floats;
  AppendFloats(vectors, floats);
  return floats;
}

}  // namespace tumble::client
