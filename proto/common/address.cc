#include "proto/common/address.h"

#include <absl/strings/numbers.h>
#include <arpa/inet.h>

namespace tumble {

bool Address::IsLoopback() const {
  in_addr numbers = {};
  if (inet_pton(AF_INET, host.c_str(), &numbers) == 1) return ntohl(numbers.s_addr) >> 24U == IN_LOOPBACKNET;
  return host == "localhost" || host == "[::1]";
}

std::string Address::ToString() const { return host + ":" + std::to_string(port); }

std::optional<Address> ParseAddress(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon == 0) return std::nullopt;
  Address address = {text.substr(0, colon)};
  const bool bracketed = address.host.front() == '[' && address.host.back() == ']';
  if (address.host.find_first_of(bracketed ? "/, " : "/, :") != std::string::npos) return std::nullopt;
  if (!absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 || address.port > 65535) {
    return std::nullopt;
  }
  return address;
}

}  // namespace tumble
