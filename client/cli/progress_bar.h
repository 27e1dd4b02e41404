#pragma once

#include <chrono>
#include <deque>
#include <string>

namespace tumble::client {

// A line on standard error that shows a bake's progress and time left. Silent unless that is a terminal.
// `as_lines` is for a program to read: it prints a plain line now and then instead, wherever that goes.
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
  bool drawn_;
  bool showing_ = false;
  // Of the last few seconds: frames get dearer as bodies land, and cheaper as they freeze.
  std::deque<Sample> samples_;
};

}  // namespace tumble::client
