#pragma once

#include <optional>
#include <string>

namespace tumble {

struct Address {
  std::string host;  // An IPv6 address keeps its brackets.
  int port = 0;

  // Whether the host is "localhost" or a numeric loopback address. Other names are not resolved, and give false.
  bool IsLoopback() const;
  std::string ToString() const;
};

// Parses HOST:PORT, where the port is from 0 to 65535.
std::optional<Address> ParseAddress(const std::string& text);

}  // namespace tumble
