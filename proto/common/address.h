#pragma once

#include <optional>
#include <string>

namespace tumble {

struct Address {
  std::string host;  // An IPv6 address keeps its brackets.
  int port = 0;

  // Whether the host is "localhost" or a loopback address in numbers. No other name is trusted to be one.
  bool IsLoopback() const;
  std::string ToString() const;
};

// Reads HOST:PORT, where the port is from 0 to 65535.
std::optional<Address> ParseAddress(const std::string& text);

}  // namespace tumble
