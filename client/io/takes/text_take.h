// What the readers of .jsonl and .csv takes share.
#pragma once

#include <absl/status/status.h>

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "client/sdk/bake_receiver.h"

namespace tumble::client {

// Passes each line of a UTF-8 or UTF-16 file to `read` as UTF-8, with its number and its line break, if it has one.
absl::Status ForEachLine(std::FILE* file, const std::function<absl::Status(int number, std::string_view line)>& read);

// One sample as a text file gives it.
struct TextSample {
  double frame = 0;
  double time = 0;
  std::vector<std::string> ids;
  std::vector<Matrix> matrices;
  std::vector<BodyVelocity> velocities;  // Empty if the file has none.
};

// Checks that samples follow each other as those of a bake do, and passes them to a receiver.
class TextSamples {
 public:
  explicit TextSamples(BakeReceiver& receiver) : receiver_(receiver) {}

  // `line` is where the sample starts.
  absl::Status Add(const TextSample& sample, int line);
  absl::Status End();

 private:
  BakeReceiver& receiver_;
  BakeInfo info_;
  Frame last_ = {};
};

}  // namespace tumble::client
