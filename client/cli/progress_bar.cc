#include "client/cli/progress_bar.h"

#include <absl/strings/str_format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <iostream>

#include "solver/math/assert.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr auto kRedrawInterval = std::chrono::milliseconds(100);
constexpr std::size_t kReadings = 50;
constexpr int kMaxBarWidth = 30;
constexpr int kColumnsForFrames = 60;  // A narrower terminal shows only the percentage and the time left.

std::atomic<bool> bar_is_showing = false;

int TerminalColumns() {
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string FormatTimeLeft(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::ceil(seconds));
  if (whole < 60) return absl::StrFormat("%d s left", whole);
  if (whole < 3600) return absl::StrFormat("%d min %02d s left", whole / 60, whole % 60);
  return absl::StrFormat("%d h %02d min left", whole / 3600, whole % 3600 / 60);
}

}  // namespace

ProgressBar::ProgressBar(bool as_lines, int bakes)
    : as_lines_(as_lines), draws_bar_(!as_lines && isatty(STDERR_FILENO) == 1), bakes_left_(bakes) {}

void ProgressBar::ShowWaiting(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (bakes_begun_ == 0) ShowText(text);
}

void ProgressBar::BeginBake(int frames) {
  const std::scoped_lock lock(mutex_);
  bakes_left_ = std::max(0, bakes_left_ - 1);  // A bake that is tried again begins twice.
  ++bakes_begun_;
  frames_begun_ += frames;
}

void ProgressBar::SkipBake() {
  const std::scoped_lock lock(mutex_);
  bakes_left_ = std::max(0, bakes_left_ - 1);
  ShowFrames();
}

void ProgressBar::AddFrame() {
  const std::scoped_lock lock(mutex_);
  ++frames_done_;
  ShowFrames();
}

void ProgressBar::DropFrames(int frames, bool failed) {
  const std::scoped_lock lock(mutex_);
  frames_begun_ -= frames;
  if (frames > 0 && !failed) ShowFrames();
}

void ProgressBar::Clear() {
  if (bar_is_showing.exchange(false)) std::cerr << "\r\x1b[K";
}

void ProgressBar::ShowText(const std::string& text) const {
  if (!draws_bar_) return;
  // Cut the line to fit, because a wrapped line cannot be overwritten.
  std::cerr << '\r' + EscapeControls(text).substr(0, TerminalColumns() - 1) + "\x1b[K";
  bar_is_showing = true;
}

void ProgressBar::ShowFrames() {
  const std::int64_t done = frames_done_;
  if (done == 0) return;
  const std::int64_t total = frames_begun_ + frames_begun_ * bakes_left_ / bakes_begun_;
  TUMBLE_ASSERT(done <= total);
  const Clock::time_point now = Clock::now();
  if (done < total && !readings_.empty() && now - readings_.back().time < kRedrawInterval) return;
  if (readings_.size() == kReadings) readings_.pop_front();
  readings_.push_back({now, done});
  if (as_lines_) std::cerr << absl::StrFormat("tumble: progress: %d/%d\n", done, total);
  if (!draws_bar_) return;

  std::string text = absl::StrFormat(" %3d%%", 100 * done / total);
  if (TerminalColumns() >= kColumnsForFrames) absl::StrAppendFormat(&text, "  frame %d of %d", done, total);
  if (const Reading& oldest = readings_.front(); done > oldest.done) {
    const double seconds = std::chrono::duration<double>(now - oldest.time).count();
    text += ", " + FormatTimeLeft(seconds * (total - done) / (done - oldest.done));
  }
  const int width = std::clamp(TerminalColumns() - 50, 5, kMaxBarWidth);
  const auto filled = static_cast<int>(width * done / total);
  ShowText('[' + std::string(filled, '#') + std::string(width - filled, '-') + ']' + text);
}

}  // namespace tumble::client
