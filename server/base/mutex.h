// A mutex with Clang's thread-safety annotations, which scripts/lint checks. libstdc++ does not annotate std::mutex,
// and Debian's absl::Mutex does not work under ThreadSanitizer.
#pragma once

#include <absl/base/thread_annotations.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "solver/math/assert.h"

// Abseil has no macro for this attribute, which MutexUnlock needs for the analysis to follow it.
#if ABSL_HAVE_ATTRIBUTE(release_capability)
#define TUMBLE_RELEASES(mutex) __attribute__((release_capability(mutex)))
#else
#define TUMBLE_RELEASES(mutex)
#endif

namespace tumble::server {

// Wait on it with a std::condition_variable_any.
class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    mutex_.lock();
    if (kAssertsEnabled) owner_ = std::this_thread::get_id();
  }

  void unlock() ABSL_UNLOCK_FUNCTION() {
    AssertHeld();
    if (kAssertsEnabled) owner_ = std::thread::id();
    mutex_.unlock();
  }

  // For code that the analysis cannot follow, such as a callback. It is checked at run time if assertions are on.
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() { TUMBLE_ASSERT(owner_ == std::this_thread::get_id()); }

 private:
  std::mutex mutex_;
  std::atomic<std::thread::id> owner_;
};

// Holds a mutex until the end of the scope.
class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) { mutex.lock(); }
  MutexLock(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

// Releases a held mutex until the end of the scope.
class ABSL_SCOPED_LOCKABLE MutexUnlock {
 public:
  explicit MutexUnlock(Mutex& mutex) TUMBLE_RELEASES(mutex) : mutex_(mutex) { mutex.unlock(); }
  MutexUnlock(const MutexUnlock&) = delete;
  ~MutexUnlock() ABSL_UNLOCK_FUNCTION() { mutex_.lock(); }

 private:
  Mutex& mutex_;
};

}  // namespace tumble::server
