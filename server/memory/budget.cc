#include "server/memory/budget.h"

#include <absl/strings/str_cat.h>
#include <malloc.h>

#include "server/observe/quantities.h"

namespace tumble::server {

bool MemoryAccount::Charge(std::int64_t bytes) {
  constexpr std::int64_t kAlwaysGranted = std::int64_t{4} << 20U;  // So that a large job cannot starve a small one.
  TUMBLE_ASSERT(bytes >= 0);
  const std::int64_t own = used_ += bytes;
  const std::int64_t all = budget_.used_ += bytes;
  for (std::int64_t peak = peak_; own > peak && !peak_.compare_exchange_weak(peak, own);) {
  }
  if (own <= kAlwaysGranted || (own <= budget_.account_limit() && all <= budget_.limit())) return true;
  Release(bytes);
  refused_ = true;
  return false;
}

void MemoryAccount::Release(std::int64_t bytes) {
  used_ -= bytes;
  budget_.used_ -= bytes;
}

absl::Status MemoryAccount::CheckRefusal(const std::string& subject) const {
  if (!refused_) return absl::OkStatus();
  const std::string need = absl::StrCat(subject, " needs at least ", FormatBytes(peak_), " of memory, but ");
  const std::string budget = absl::StrCat("this server's budget of ", FormatBytes(budget_.limit()), " (--max-memory)");
  if (peak_ <= budget_.account_limit()) {
    return absl::ResourceExhaustedError(need + "other work is using the rest of " + budget + "; try again later");
  }
  return absl::OutOfRangeError(need + "one job may use only 90% of " + budget +
                               "; raise the budget, or use fewer bodies or simpler shapes");
}

void MemoryAccount::ClearRefusal(std::int64_t peak) {
  TUMBLE_ASSERT(peak >= 0 && peak <= peak_);
  peak_ = peak;
  refused_ = false;
}

void MemoryAccount::Trim() const {
  constexpr std::int64_t kWorthTrimming = std::int64_t{8} << 20U;
  if (peak_ >= kWorthTrimming) malloc_trim(0);
}

}  // namespace tumble::server
