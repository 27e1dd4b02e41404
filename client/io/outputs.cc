#include "client/io/outputs.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <array>
#include <system_error>
#include <utility>

#include "client/io/usd/helper.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

struct Format {
  const char* extension;
  std::unique_ptr<BakeReceiver> (*make_writer)(AtomicFile& file);
  absl::Status (*write_at_end)(const FinishedBake& bake, AtomicFile& file);
  Content content = Content::kMatrices;
};

constexpr std::array kFormats = {Format{".npy", MakeNpyWriter},
                                 Format{".jsonl", MakeJsonLinesWriter},
                                 Format{".csv", MakeCsvWriter},
                                 Format{".glb", nullptr, WriteGlb},
                                 Format{".gltf", nullptr, WriteGltf},
                                 Format{".usda", nullptr, WriteUsda},
                                 Format{".usdc", nullptr, WriteUsdc},
                                 Format{".usd", nullptr, WriteUsdc},
                                 Format{".html", nullptr, WritePreview},
                                 Format{".npy", MakeVelocityNpyWriter, nullptr, Content::kVelocities},
                                 Format{".csv", MakeImpactCsvWriter, nullptr, Content::kImpacts},
                                 Format{".csv", nullptr, WriteBreakCsv, Content::kBreaks},
                                 Format{".npy", nullptr, WriteInBetweenNpy, Content::kInBetweens}};

template <class Work>
absl::Status CatchingDiskErrors(const Work& work) {
  try {
    return work();
  } catch (const std::system_error& error) {
    return absl::UnknownError(error.what());
  }
}

}  // namespace

std::vector<std::string> OutputFormats() {
  std::vector<std::string> words;
  for (const Format& format : kFormats) {
    if (format.content == Content::kMatrices) words.emplace_back(format.extension + 1);
  }
  return words;
}

absl::Status Outputs::Add(const std::string& path, Content content) {
  std::string known;
  for (const Format& format : kFormats) {
    if (format.content != content) continue;
    absl::StrAppend(&known, known.empty() ? "" : ", ", format.extension);
    if (!absl::EndsWithIgnoreCase(path, format.extension)) continue;
    std::error_code error;
    const auto whole_path = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
    const auto taken = contents_.emplace(whole_path, content).first;
    if (!error && taken->second != content)
      return absl::InvalidArgumentError("cannot write " + path + " twice, with different content");
    TUMBLE_TRY_ASSIGN(std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
    if (format.make_writer != nullptr) writers_.push_back(format.make_writer(*file));
    if (format.write_at_end == WriteUsdc) TUMBLE_TRY(UsdHelper::Find().status());
    has_preview_ = has_preview_ || format.write_at_end == WritePreview;
    has_usd_ = has_usd_ || format.write_at_end == WriteUsda || format.write_at_end == WriteUsdc;
    if (format.write_at_end != nullptr && content != Content::kBreaks) {
      needs_shapes_ = true;
      recording_.SpillTo(file->path().parent_path());  // TMPDIR is often small, or is itself in memory.
    }
    outputs_.push_back({std::move(file), format.write_at_end});
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("cannot write " + path + ": its name must end in " +
                                    (content == Content::kMatrices ? "one of " : "") + known);
}

absl::Status Outputs::Begin(const BakeInfo& info) {
  for (const auto& writer : writers_) TUMBLE_TRY(writer->Begin(info));
  return absl::OkStatus();
}

absl::Status Outputs::Receive(const Frame& frame) {
  if (needs_shapes_) {
    TUMBLE_TRY(CatchingDiskErrors([&] {
      recording_.Add(frame);
      return absl::OkStatus();
    }));
  }
  for (const auto& writer : writers_) TUMBLE_TRY(writer->Receive(frame));
  return absl::OkStatus();
}

absl::Status Outputs::End(const BakeInfo& info) {
  for (const auto& writer : writers_) TUMBLE_TRY(writer->End(info));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> Outputs::Finish(const BakeInput& input, const BakeOutcome& outcome) {
  std::vector<std::string> warnings;
  for (const Output& output : outputs_) {
    if (output.write_at_end != nullptr)
      TUMBLE_TRY(CatchingDiskErrors(
          [&] { return output.write_at_end({input, recording_, outcome, warnings}, *output.file); }));
    TUMBLE_TRY(output.file->Prepare());
  }
  return warnings;
}

absl::Status Outputs::Commit() {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    absl::Status status = outputs_[i].file->Commit();
    if (status.ok()) continue;
    while (i > 0) outputs_[--i].file->Undo();
    return status;
  }
  return absl::OkStatus();
}

}  // namespace tumble::client
