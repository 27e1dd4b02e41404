#include "client/cli/progress_bar.h"

#include <absl/strings/str_format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>

#include "solver/math/assert.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr auto kRedrawInterval = std::chrono::milliseconds(100);
constexpr std::size_t kSamples = 50;
constexpr int kMaxBarWidth = 30;
constexpr int kColumnsForFrames = 60;  // A narrower terminal shows only the percentage and the time left.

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

ProgressBar::ProgressBar(bool as_lines) : as_lines_(as_lines), draws_bar_(!as_lines && isatty(STDERR_FILENO) == 1) {}

void ProgressBar::ShowText(const std::string& text) {
  if (!draws_bar_) return;
  // Cut the line to fit, because a wrapped line cannot be overwritten.
  std::cerr << '\r' + EscapeControls(text).substr(0, TerminalColumns() - 1) + "\x1b[K";
  showing_ = true;
}

void ProgressBar::ShowFrames(int done, int total) {
  TUMBLE_ASSERT(done <= total);
  const Clock::time_point now = Clock::now();
  if (done < total && !samples_.empty() && now - samples_.back().time < kRedrawInterval) return;
  if (samples_.size() == kSamples) samples_.pop_front();
  samples_.push_back({now, done});
  if (as_lines_) std::cerr << absl::StrFormat("tumble: progress: %d/%d\n", done, total);
  if (!draws_bar_) return;

  std::string text = absl::StrFormat(" %3d%%", std::int64_t{100} * done / total);
  if (TerminalColumns() >= kColumnsForFrames) absl::StrAppendFormat(&text, "  frame %d of %d", done, total);
  if (const Sample& oldest = samples_.front(); done > oldest.done) {
    const double seconds = std::chrono::duration<double>(now - oldest.time).count();
    text += ", " + FormatTimeLeft(seconds * (total - done) / (done - oldest.done));
  }
  const int width = std::clamp(TerminalColumns() - 50, 5, kMaxBarWidth);
  const auto filled = static_cast<int>(std::int64_t{width} * done / total);
  ShowText('[' + std::string(filled, '#') + std::string(width - filled, '-') + ']' + text);
}

void ProgressBar::Clear() {
  if (showing_) std::cerr << "\r\x1b[K";
  showing_ = false;
}

}  // namespace tumble::client
