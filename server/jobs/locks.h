#pragma once

#include <absl/cleanup/cleanup.h>

#include <chrono>
#include <mutex>
#include <optional>

namespace tumble::server {

// The locks over all jobs and bakes, in the order in which they are taken.
struct Locks {
  std::mutex changes;  // Held through a change to the catalog or the files, so that one ends before the next begins.
  std::mutex state;    // Guards what is in memory. Never held while the disk is used, so a slow disk stalls no reader.
  std::optional<std::chrono::steady_clock::time_point> on_disk_since;  // While a change waits for the disk.
};

// Holds both.
class ChangeLock {
 public:
  explicit ChangeLock(Locks& locks) : locks_(locks), changes_(locks.changes), state_(locks.state) {}

  // Lets go of the state for `work`. Meanwhile readers and attached jobs may come and go, and runs may start.
  template <class Work>
  auto OnDisk(const Work& work) {
    locks_.on_disk_since = std::chrono::steady_clock::now();
    state_.unlock();
    const absl::Cleanup relock = [this] {
      state_.lock();
      locks_.on_disk_since.reset();
    };
    return work();
  }

 private:
  Locks& locks_;
  std::unique_lock<std::mutex> changes_;
  std::unique_lock<std::mutex> state_;
};

}  // namespace tumble::server
