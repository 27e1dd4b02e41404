// Counts what each bake allocates, so that one that takes too much fails alone and the process lives.
#pragma once

#include <absl/status/status.h>

#include <atomic>
#include <cstdint>
#include <string>

namespace tumble::server {

// The memory that all accounts share. Thread-safe.
class MemoryBudget {
 public:
  // 0 is no limit.
  explicit MemoryBudget(std::int64_t bytes) : limit_(bytes == 0 ? INT64_MAX : bytes) {}

  std::int64_t limit() const { return limit_; }
  std::int64_t held() const { return held_; }

  // The most for one account. The rest keeps small jobs going beside the largest.
  std::int64_t share() const { return limit_ / 10 * 9; }

 private:
  friend class MemoryAccount;

  const std::int64_t limit_;
  std::atomic<std::int64_t> held_ = 0;
};

// What one run, or the reading of one scene, has taken from the budget. Thread-safe.
class MemoryAccount {
 public:
  explicit MemoryAccount(MemoryBudget& budget) : budget_(budget) {}
  MemoryAccount(const MemoryAccount&) = delete;
  MemoryAccount& operator=(const MemoryAccount&) = delete;
  ~MemoryAccount() { budget_.held_ -= held_; }

  // Returns false, and takes nothing, if that would pass the budget or one account's share of it.
  bool Take(std::int64_t bytes);
  void Return(std::int64_t bytes);

  // The most that it has held or asked for.
  std::int64_t peak() const { return peak_; }

  // Why Take() failed, if it did: kOutOfRange if `subject` could never fit, and else kResourceExhausted.
  absl::Status Refusal(const std::string& subject) const;

  // For work that was refused and can be done without: takes back the refusal, and the peak to what it was before.
  void ForgetRefusal(std::int64_t peak) {
    peak_ = peak;
    refused_ = false;
  }

  // Hands freed memory back to the system, if it has had much. glibc would keep it for the thread that freed it.
  void Trim() const;

 private:
  MemoryBudget& budget_;
  std::atomic<std::int64_t> held_ = 0;
  std::atomic<std::int64_t> peak_ = 0;
  std::atomic<bool> refused_ = false;
};

// While it lives, this thread's `new` and `delete` go through `account`, and a refusal is std::bad_alloc. With null
// they go through none: use that around code that shares state with other threads, and so must not be cut short.
class MemoryScope {
 public:
  explicit MemoryScope(MemoryAccount* account);
  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;
  ~MemoryScope();

 private:
  MemoryAccount* outer_;
};

// As a MemoryScope that lasts to the thread's end.
void ChargeThreadTo(MemoryAccount* account);

}  // namespace tumble::server
