// Reads token and TLS files. A failure is kInvalidArgument. It names the flag and the file, but never the contents.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

namespace tumble {

// Reads one token per line, skipping blank lines and lines that start with #. Fails if there is no token.
absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path);

// Reads one or more certificates in PEM format.
absl::StatusOr<std::string> ReadCertificates(const std::string& flag, const std::string& path);

struct Identity {
  std::string certificates;
  std::string key;
};

// Reads a certificate chain and its unencrypted private key, both in PEM format, and checks that they match.
absl::StatusOr<Identity> ReadIdentity(const std::string& certificate_path, const std::string& key_path);

}  // namespace tumble
