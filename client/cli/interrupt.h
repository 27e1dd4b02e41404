#pragma once

#include <stop_token>
#include <thread>

namespace tumble::client {

// While this lives, Ctrl-C and SIGTERM fire a stop token instead of killing the process, so that it can clean up.
// Create it before any other thread.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  std::stop_token token() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
  std::thread waiter_;
};

}  // namespace tumble::client
