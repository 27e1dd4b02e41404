#pragma once

#include <chrono>
#include <deque>
#include <string>

namespace tumble::client {

// Shows a bake's progress and time left on standard error, if that is a terminal. With `as_lines`, it prints plain
// lines for a program to read instead, even without a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(bool as_lines);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Clear(); }

  void ShowText(const std::string& text);
  void ShowFrames(int done, int total);
  void Clear();

 private:
  using Clock = std::chrono::steady_clock;

  struct Sample {
    Clock::time_point time;
    int done;
  };

  bool as_lines_;
  bool draws_bar_;
  bool showing_ = false;
  // The estimate uses only the last few seconds, because frames get slower as bodies land, and faster as they freeze.
  std::deque<Sample> samples_;
};

}  // namespace tumble::client
