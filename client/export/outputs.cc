#include "client/export/outputs.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <array>
#include <utility>

#include "client/export/formats.h"

namespace tumble::client {
namespace {

struct Format {
  const char* extension;
  std::unique_ptr<BakeReceiver> (*make_writer)(AtomicFile& file);
};

constexpr std::array kFormats = {Format{".npy", MakeNpyWriter}, Format{".jsonl", MakeJsonLinesWriter},
                                 Format{".csv", MakeCsvWriter}};

}  // namespace

absl::Status Outputs::Add(const std::string& path) {
  std::string known;
  for (const Format& format : kFormats) {
    absl::StrAppend(&known, known.empty() ? "" : ", ", format.extension);
    if (!absl::EndsWithIgnoreCase(path, format.extension)) continue;
    absl::StatusOr<std::unique_ptr<AtomicFile>> file = AtomicFile::Create(path);
    if (!file.ok()) return file.status();
    std::unique_ptr<BakeReceiver> writer = format.make_writer(**file);
    outputs_.push_back({*std::move(file), std::move(writer)});
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("cannot write " + path + ": its name must end in one of " + known);
}

template <class Action>
absl::Status Outputs::ForEach(const Action& action) {
  for (Output& output : outputs_) {
    if (absl::Status status = action(output); !status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status Outputs::Begin(const BakeInfo& info) {
  return ForEach([&](Output& output) { return output.writer->Begin(info); });
}

absl::Status Outputs::Receive(const Frame& frame) {
  return ForEach([&](Output& output) { return output.writer->Receive(frame); });
}

absl::Status Outputs::Prepare() {
  return ForEach([](Output& output) { return output.file->Prepare(); });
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
