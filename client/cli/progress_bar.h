#pragma once

#include <chrono>
#include <deque>
#include <string>

namespace tumble::client {

// A line on standard error that shows a bake's progress and time left. Silent unless that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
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

  bool enabled_;
  bool showing_ = false;
  std::deque<Sample>
      samples_;  // Of the last few seconds: frames get dearer as bodies land, and cheaper as they freeze.
};

}  // namespace tumble::client
