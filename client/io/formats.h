// One receiver for each output format. Each writes to its file as frames arrive; docs/reference/cli.md describes them.
#pragma once

#include <array>
#include <charconv>
#include <memory>
#include <span>
#include <string>

#include "client/io/common/atomic_file.h"
#include "client/sdk/bake_receiver.h"

namespace tumble::client {

std::unique_ptr<BakeReceiver> MakeNpyWriter(AtomicFile& file);
std::unique_ptr<BakeReceiver> MakeJsonLinesWriter(AtomicFile& file);
std::unique_ptr<BakeReceiver> MakeCsvWriter(AtomicFile& file);

// These fail with kFailedPrecondition on a bake that did not record what they write.
std::unique_ptr<BakeReceiver> MakeVelocityNpyWriter(AtomicFile& file);
std::unique_ptr<BakeReceiver> MakeImpactCsvWriter(AtomicFile& file);

inline absl::Status NotRecorded(const std::string& what) {
  return absl::FailedPreconditionError("the bake has no " + what + "; submit its scene with --record " + what);
}

// RFC 4180. A spreadsheet would run some cells as formulas, so those get an apostrophe first; so do those that have
// one, so that a reader can always take one off.
std::string CsvField(std::string text);

// The shortest text that reads back as the same bits.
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

}  // namespace tumble::client
