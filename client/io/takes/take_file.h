// Reads a bake back from a .npy, .jsonl or .csv file that tumble wrote.
#pragma once

#include <absl/status/statusor.h>

#include <cstdio>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/sdk/bake_receiver.h"

namespace tumble::client {

// Errors are kInvalidArgument, or the receiver's own, in messages that do not repeat the path.
class TakeFile {
 public:
  static absl::StatusOr<TakeFile> Open(const std::string& path);

  // Passes the whole file to `receiver`, and holds only one sample in memory. It can be called again. The number of
  // frames is known only in End(). A .npy file has no ids or times, so it gets those of `scene`, which must be plain.
  absl::Status Read(const Scene& scene, BakeReceiver& receiver, std::vector<std::string>& warnings);

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  TakeFile(std::FILE* file, std::string extension) : file_(file), extension_(std::move(extension)) {}

  std::unique_ptr<std::FILE, Closer> file_;
  std::string extension_;
};

// Whether two placements differ by no more than rounding.
bool IsSamePlacement(const Matrix& a, const Matrix& b);

// The reader of each format.
absl::Status ReadNpyTake(std::FILE* file, const Scene& scene, BakeReceiver& receiver,
                         std::vector<std::string>& warnings);
absl::Status ReadJsonLinesTake(std::FILE* file, BakeReceiver& receiver);
absl::Status ReadCsvTake(std::FILE* file, BakeReceiver& receiver);

}  // namespace tumble::client
