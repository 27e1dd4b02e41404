#include "client/sdk/retries.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <thread>

namespace tumble::client {
namespace {

constexpr Seconds kFirstPause(0.05);
constexpr Seconds kMaxPause(1);

// A balancer hangs up when it has chosen a dead server, but so does a server that wants other TLS settings. This is
// long enough for several new connections, and short enough to report the mistake promptly.
constexpr Seconds kHungUpTime(1);

}  // namespace

std::chrono::system_clock::time_point DeadlineAfter(Seconds time) {
  return std::chrono::system_clock::now() + std::chrono::duration_cast<std::chrono::microseconds>(time);
}

Retries::Retries(const Connection& connection, Seconds brief_time)
    : connection_(connection), brief_time_(std::min(brief_time, kBriefTime)), pause_(kFirstPause) {}

bool Retries::ShouldRepeat(const Attempt& attempt) {
  const Clock::time_point now = Clock::now();
  // A stream that delivered something, or stayed open for long, was healthy. So this drop gets the full retry time.
  const bool lasted = now - attempt_start_ > Seconds(connection_.retry_seconds);
  just_dropped_ = attempt.accepted && (!persistent_ || attempt.progressed || lasted);
  persistent_ = persistent_ || attempt.accepted;
  if (just_dropped_ || !failing_since_) {
    failing_since_ = now;
    pause_ = kFirstPause;
  }
  time_left_ = TimeAllowedFor(attempt) - (now - *failing_since_);
  return time_left_ > Seconds(0);
}

void Retries::Pause() {
  const auto end = DeadlineAfter(std::min(pause_, time_left_));
  // This also prompts the channel to reconnect. An idle channel only checks its connection every few seconds.
  connection_.channel->WaitForConnected(DeadlineAfter(std::min(kMaxPause, time_left_)));
  std::this_thread::sleep_until(end);
  pause_ = std::min(2 * pause_, kMaxPause);
  attempt_start_ = Clock::now();
}

Seconds Retries::TimeAllowedFor(const Attempt& attempt) const {
  const Seconds whole(connection_.retry_seconds);
  if (persistent_) return absl::IsUnavailable(attempt.status) || attempt.busy ? whole : Seconds(0);
  if (attempt.loss == Loss::kNone) return Seconds(0);
  return std::min({whole, brief_time_, attempt.loss == Loss::kHungUp ? kHungUpTime : kBriefTime});
}

}  // namespace tumble::client
