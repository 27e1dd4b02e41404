#include "client/io/takes/take_file.h"

#include <absl/strings/ascii.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "client/io/common/affine.h"

namespace tumble::client {

absl::StatusOr<TakeFile> TakeFile::Open(const std::string& path) {
  std::string extension = absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
  if (extension != ".npy" && extension != ".jsonl" && extension != ".csv") {
    return absl::InvalidArgumentError("is not a .npy, .jsonl or .csv file, nor a job's id");
  }
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    return absl::InvalidArgumentError("cannot be read: " + (error ? error.message() : "it is not a regular file"));
  }
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return absl::InvalidArgumentError("cannot be read: " + std::generic_category().message(errno));
  return TakeFile(file, std::move(extension));
}

absl::Status TakeFile::Read(const Scene& scene, BakeReceiver& receiver, std::vector<std::string>& warnings) {
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0) return absl::InvalidArgumentError("cannot be read from its start");
  if (extension_ == ".npy") return ReadNpyTake(file_.get(), scene, receiver, warnings);
  return extension_ == ".csv" ? ReadCsvTake(file_.get(), receiver) : ReadJsonLinesTake(file_.get(), receiver);
}

bool IsSamePlacement(const Matrix& a, const Matrix& b) {
  constexpr double kTolerance = 1e-6;  // In metres, or as a fraction of an axis.
  constexpr double kRounding = 1e-14;  // As a fraction of the distance from the world's origin.
  return Length(Origin(a) - Origin(b)) <= kTolerance + kRounding * Length(Origin(a)) &&
         AreClose(Linear(a), Linear(b), kTolerance);
}

}  // namespace tumble::client
