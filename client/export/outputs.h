#pragma once

#include <absl/status/status.h>

#include <memory>
#include <string>
#include <vector>

#include "client/export/atomic_file.h"
#include "client/sdk/bake_receiver.h"

namespace tumble::client {

// The files that a bake goes to. Nothing appears, and no earlier file changes, until Commit().
class Outputs final : public BakeReceiver {
 public:
  // The extension picks the format. Fails with kInvalidArgument if it is unknown or the file cannot be made.
  absl::Status Add(const std::string& path);

  absl::Status Begin(const BakeInfo& info) override;
  absl::Status Receive(const Frame& frame) override;

  // Gets all of them onto the disk, which may take a while. Commit() is then quick, and for all or none.
  absl::Status Prepare();
  absl::Status Commit();

 private:
  struct Output {
    std::unique_ptr<AtomicFile> file;
    std::unique_ptr<BakeReceiver> writer;
  };

  template <class Action>
  absl::Status ForEach(const Action& action);

  std::vector<Output> outputs_;
};

}  // namespace tumble::client
