#pragma once

#include <chrono>
#include <optional>

#include "client/sdk/attempt.h"
#include "client/sdk/connection.h"

namespace tumble::client {

using Seconds = std::chrono::duration<double>;

std::chrono::system_clock::time_point DeadlineAfter(Seconds time);

// Decides whether to repeat one call, and paces the repeats. A call that was lost is repeated for a few seconds, in
// which a server can start or a balancer can choose another. Once a server has accepted a stream, the address is known
// to be right, so the stream gets the connection's whole retry time. client/python has the same rules.
class Retries {
 public:
  static constexpr Seconds kBriefTime{5};

  explicit Retries(const Connection& connection, Seconds brief_time = kBriefTime);

  bool ShouldRepeat(const Attempt& attempt);

  // Waits until it is time for the next attempt.
  void Pause();

  // Gives the whole retry time to a stream that has not been accepted.
  void Persist() { persistent_ = true; }

  // Whether the last attempt was a healthy stream, and not one more failure to reconnect.
  bool just_dropped() const { return just_dropped_; }

 private:
  using Clock = std::chrono::steady_clock;

  Seconds TimeAllowedFor(const Attempt& attempt) const;

  const Connection& connection_;
  Seconds brief_time_;
  Seconds pause_;
  Seconds time_left_{0};
  Clock::time_point attempt_start_ = Clock::now();
  std::optional<Clock::time_point> failing_since_;
  bool persistent_ = false;
  bool just_dropped_ = false;
};

}  // namespace tumble::client
