#include "server/memory/budget.h"

#include <absl/strings/str_cat.h>
#include <malloc.h>

#include "server/observe/quantities.h"

namespace tumble::server {
namespace {

// An account is never refused this much, so no small job suffers from a large one.
constexpr std::int64_t kAlwaysGranted = std::int64_t{4} << 20U;

constexpr std::int64_t kWorthTrimming = std::int64_t{8} << 20U;

}  // namespace

bool MemoryAccount::Take(std::int64_t bytes) {
  const std::int64_t own = held_ += bytes;
  const std::int64_t all = budget_.held_ += bytes;
  for (std::int64_t peak = peak_; own > peak && !peak_.compare_exchange_weak(peak, own);) {
  }
  if (own <= kAlwaysGranted || (own <= budget_.share() && all <= budget_.limit())) return true;
  Return(bytes);
  refused_ = true;
  return false;
}

void MemoryAccount::Return(std::int64_t bytes) {
  held_ -= bytes;
  budget_.held_ -= bytes;
}

absl::Status MemoryAccount::Refusal(const std::string& subject) const {
  if (!refused_) return absl::OkStatus();
  const auto size = [](std::int64_t bytes) { return FormatBytes(static_cast<double>(bytes)); };
  if (peak_ <= budget_.share()) {
    return absl::ResourceExhaustedError(absl::StrCat(subject, " needs at least ", size(peak_),
                                                     " of memory, and other work holds the rest of this server's ",
                                                     size(budget_.limit()), " (--max-memory); try again later"));
  }
  return absl::OutOfRangeError(absl::StrCat(
      subject, " needs at least ", size(peak_), " of memory, and one job may have nine tenths of this server's ",
      size(budget_.limit()), " (--max-memory); raise that, or use fewer bodies or simpler shapes"));
}

void MemoryAccount::Trim() const {
  if (peak_ >= kWorthTrimming) malloc_trim(0);
}

}  // namespace tumble::server
