// Counts the memory that each bake allocates, so that a bake that needs too much fails without ending the process.
#pragma once

#include <absl/status/status.h>

#include <atomic>

#include "solver/math/assert.h"

namespace tumble::server {

// The memory that all accounts share, in bytes. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::int64_t bytes) : limit_(bytes == 0 ? INT64_MAX : bytes) {}  // 0 means no limit.
  ~MemoryBudget() { TUMBLE_ASSERT(used_ == 0); }  // Every account must have been destroyed.

  std::int64_t limit() const { return limit_; }
  std::int64_t used() const { return used_; }

  // One account may use 90% of the budget, so that small jobs can still run beside the largest.
  std::int64_t account_limit() const { return limit_ / 10 * 9; }

 private:
  friend class MemoryAccount;

  const std::int64_t limit_;
  std::atomic<std::int64_t> used_ = 0;
};

// The part of the budget that one run, or the parsing of one scene, is using. Thread-safe.
class MemoryAccount {
 public:
  explicit MemoryAccount(MemoryBudget& budget) : budget_(budget) {}
  ~MemoryAccount() { budget_.used_ -= used_; }

  // Returns false, and charges nothing, if the bytes would exceed the budget or the limit for one account.
  bool Charge(std::int64_t bytes);
  void Release(std::int64_t bytes);

  std::int64_t limit() const { return budget_.account_limit(); }

  // The highest usage so far, including any charge that was refused.
  std::int64_t peak() const { return peak_; }

  // Fails if a charge was refused: with kOutOfRange if `subject` could never fit, and otherwise kResourceExhausted.
  absl::Status CheckRefusal(const std::string& subject) const;

  // Call after giving up optional work that was refused memory. `peak` is the value of peak() before that work.
  void ClearRefusal(std::int64_t peak);

  // Returns freed memory to the system if the peak was large. glibc would otherwise keep it for the same thread.
  void Trim() const;

 private:
  MemoryBudget& budget_;
  std::atomic<std::int64_t> used_ = 0;  // May be negative, after freeing blocks that were allocated elsewhere.
  std::atomic<std::int64_t> peak_ = 0;
  std::atomic<bool> refused_ = false;
};

// Charges this thread's `new` and `delete` to `account` until the end of the scope. A refusal throws std::bad_alloc. A
// null account turns charging off: use that around changes to shared state, which an exception must not interrupt.
class MemoryScope {
 public:
  explicit MemoryScope(MemoryAccount* account);
  MemoryScope(const MemoryScope&) = delete;
  ~MemoryScope();

 private:
  MemoryAccount* outer_;
};

// Runs `work` outside the thread's account, so that the budget cannot interrupt a change to shared state.
template <class Work>
auto Uncharged(const Work& work) {
  const MemoryScope scope(nullptr);
  return work();
}

// Charges the calling thread's allocations to `account` for the rest of the thread's life.
void ChargeThreadTo(MemoryAccount* account);

}  // namespace tumble::server
