#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/io/common/atomic_file.h"
#include "client/io/common/recording.h"
#include "client/io/common/shot.h"
#include "client/sdk/bake_receiver.h"

namespace tumble::client {

// The extensions, without their dots.
std::vector<std::string> OutputFormats();

enum class Content : std::uint8_t { kMatrices, kVelocities, kImpacts };

// The files that a bake goes to. Nothing appears, and no earlier file changes, until Commit().
class Outputs final : public BakeReceiver {
 public:
  // The extension picks the format. Fails with kInvalidArgument if it is unknown or the file cannot be made.
  absl::Status Add(const std::string& path, Content content = Content::kMatrices);

  // If so, the bake is kept in memory, and Finish() reads its `subject`.
  bool ShowsShapes() const { return recording_.has_value(); }

  absl::Status Begin(const BakeInfo& info) override;
  absl::Status Receive(const Frame& frame) override;
  absl::Status End(const BakeInfo& info) override;

  // Gets all of them onto the disk, which may take a while, and returns any warnings. Commit() is then quick, and for
  // all or none.
  absl::StatusOr<std::vector<std::string>> Finish(const Subject& subject, const BakeOutcome& outcome);
  absl::Status Commit();

 private:
  struct Output {
    std::unique_ptr<AtomicFile> file;
    std::unique_ptr<BakeReceiver> writer;  // Either this writes as frames arrive, or the next does at the end.
    absl::Status (*write_shot)(const Shot& shot, const TextSink& sink);
  };

  std::vector<Output> outputs_;
  std::map<std::filesystem::path, Content> contents_;
  std::optional<Recording> recording_;
};

}  // namespace tumble::client
