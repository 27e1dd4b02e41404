#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>

namespace tumble::client {

// Shows the progress and time left of a command's bakes on standard error, if that is a terminal. With `as_lines`, it
// prints plain lines for a program to read instead, even without a terminal. Thread-safe.
class ProgressBar {
 public:
  // A bake that has not begun is expected to be as long as the average of those that have.
  explicit ProgressBar(bool as_lines, int bakes = 1);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Clear(); }

  // Shown until the first bake begins.
  void ShowWaiting(const std::string& text);

  void BeginBake(int frames);
  void SkipBake();
  void AddFrame();

  // Takes back frames that a bake will not deliver, because it came to rest or `failed`.
  void DropFrames(int frames, bool failed);

  // Erases the bar until it is next drawn. Call this before printing anything else.
  static void Clear();

 private:
  using Clock = std::chrono::steady_clock;

  struct Reading {
    Clock::time_point time;
    std::int64_t done;
  };

  void ShowText(const std::string& text) const;
  void ShowFrames();  // Needs `mutex_`.

  const bool as_lines_;
  const bool draws_bar_;
  std::mutex mutex_;
  int bakes_left_;
  int bakes_begun_ = 0;
  std::int64_t frames_done_ = 0;
  std::int64_t frames_begun_ = 0;  // The total of the bakes that have begun.
  // The estimate uses only the last few seconds, because frames get slower as bodies land, and faster as they freeze.
  std::deque<Reading> readings_;
};

}  // namespace tumble::client
