// Each of these fails with kInvalidArgument, and names the flag and the file but never what the file holds.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

namespace tumble {

// One token a line. Blank lines and those that start with # are skipped. There is at least one.
absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path);

// One or more certificates in PEM.
absl::StatusOr<std::string> ReadCertificates(const std::string& flag, const std::string& path);

struct Identity {
  std::string certificates;
  std::string key;
};

// A certificate chain and its unencrypted private key, both in PEM.
absl::StatusOr<Identity> ReadIdentity(const std::string& certificate_path, const std::string& key_path);

}  // namespace tumble
