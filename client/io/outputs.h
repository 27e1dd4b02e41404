#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/io/common/files.h"
#include "client/io/common/formats.h"
#include "client/io/common/recording.h"
#include "client/sdk/bake_receiver.h"

namespace tumble::client {

// Returns the extensions that -o accepts, without their dots.
std::vector<std::string> OutputFormats();

enum class Content : std::uint8_t { kMatrices, kVelocities, kImpacts, kBreaks, kInBetweens };

// The set of files that a bake is written to. No file appears or changes until Commit().
class Outputs final : public BakeReceiver {
 public:
  // The extension chooses the format. Fails with kInvalidArgument if it is unknown, or if the file cannot be created.
  absl::Status Add(const std::string& path, Content content = Content::kMatrices);

  // Whether any format needs the shapes. If so, the bake is recorded, and Finish() needs a valid `input`.
  bool NeedsShapes() const { return needs_shapes_; }
  bool HasUsd() const { return has_usd_; }
  bool HasPreview() const { return has_preview_; }

  absl::Status Begin(const BakeInfo& info) override;
  absl::Status Receive(const Frame& frame) override;
  absl::Status End(const BakeInfo& info) override;

  // Completes all files and flushes them to disk, which may take a while. Returns any warnings.
  absl::StatusOr<std::vector<std::string>> Finish(const BakeInput& input, const BakeOutcome& outcome);
  // Moves all files to their paths, or none of them if one fails.
  absl::Status Commit();

 private:
  struct Output {
    std::unique_ptr<AtomicFile> file;
    absl::Status (*write_at_end)(const FinishedBake& bake,
                                 AtomicFile& file);  // Null if one of `writers_` fills the file.
  };

  std::vector<Output> outputs_;
  std::vector<std::unique_ptr<BakeReceiver>> writers_;
  std::map<std::filesystem::path, Content> contents_;
  bool needs_shapes_ = false;
  bool has_usd_ = false;
  bool has_preview_ = false;
  Recording recording_;
};

}  // namespace tumble::client
