#include "client/cli/interrupt.h"

#include <pthread.h>

#include <chrono>
#include <csignal>

#include "server/app/process.h"

namespace tumble::client {

Interrupt::Interrupt() {
  server::CaptureSignals();
  waiter_ = std::thread([this] {
    while (!server::WaitForStopSignal(std::chrono::hours(1))) {
    }
    stop_.request_stop();
  });
}

Interrupt::~Interrupt() {
  pthread_kill(waiter_.native_handle(), SIGINT);  // Ends its wait.
  waiter_.join();
  server::ReleaseSignals();
}

}  // namespace tumble::client
