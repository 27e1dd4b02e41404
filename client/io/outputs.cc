#include "client/io/outputs.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <array>
#include <utility>

#include "client/io/formats.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

struct Format {
  const char* extension;
  std::unique_ptr<BakeReceiver> (*make_writer)(AtomicFile& file);
  absl::Status (*write_shot)(const Shot& shot, const TextSink& sink);
  Content content = Content::kMatrices;
};

constexpr std::array kFormats = {Format{".npy", MakeNpyWriter},
                                 Format{".jsonl", MakeJsonLinesWriter},
                                 Format{".csv", MakeCsvWriter},
                                 Format{".glb", nullptr, WriteGlb},
                                 Format{".gltf", nullptr, WriteGltf},
                                 Format{".usda", nullptr, WriteUsd},
                                 Format{".html", nullptr, WritePreview},
                                 Format{".npy", MakeVelocityNpyWriter, nullptr, Content::kVelocities},
                                 Format{".csv", MakeImpactCsvWriter, nullptr, Content::kImpacts}};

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
    absl::StatusOr<std::unique_ptr<AtomicFile>> file = AtomicFile::Create(path);
    if (!file.ok()) return file.status();
    std::unique_ptr<BakeReceiver> writer = format.make_writer == nullptr ? nullptr : format.make_writer(**file);
    if (!writer) recording_.emplace();
    outputs_.push_back({*std::move(file), std::move(writer), format.write_shot});
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("cannot write " + path + ": its name must end in " +
                                    (content == Content::kMatrices ? "one of " : "") + known);
}

absl::Status Outputs::Begin(const BakeInfo& info) {
  for (const Output& output : outputs_) {
    if (output.writer) TUMBLE_TRY(output.writer->Begin(info));
  }
  return absl::OkStatus();
}

absl::Status Outputs::Receive(const Frame& frame) {
  if (recording_) recording_->Add(frame);
  for (const Output& output : outputs_) {
    if (output.writer) TUMBLE_TRY(output.writer->Receive(frame));
  }
  return absl::OkStatus();
}

absl::Status Outputs::End(const BakeInfo& info) {
  for (const Output& output : outputs_) {
    if (output.writer) TUMBLE_TRY(output.writer->End(info));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> Outputs::Finish(const Subject& subject, const BakeOutcome& outcome) {
  std::vector<std::string> warnings;
  for (const Output& output : outputs_) {
    const TextSink sink = [&output](std::string_view bytes) { return output.file->Write(bytes); };
    if (recording_ && !output.writer) TUMBLE_TRY(output.write_shot({subject, *recording_, outcome, warnings}, sink));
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
