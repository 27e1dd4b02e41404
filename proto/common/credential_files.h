// Reads token and TLS files. A failure is kInvalidArgument. It names the flag and the file, but never the contents.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

namespace tumble {

// A line such as "CREDENTIAL name=lighting role=reader project=alpha # A comment". All but the credential is optional.
struct CredentialLine {
  int number = 0;
  std::string credential;
  std::string name;
  std::string role;
  std::string project;
};

// What a name or a project is made of.
inline constexpr const char* kNameRule = "1 to 64 letters, digits and . _ @ -";
bool IsName(const std::string& text);

// These skip blank lines and lines that start with #, and fail if there is no other. A certificate's common name may
// have spaces, and is the line's name unless that gives another.
absl::StatusOr<std::vector<CredentialLine>> ReadTokens(const std::string& path);
absl::StatusOr<std::vector<CredentialLine>> ReadCommonNames(const std::string& path);

// Reads one or more certificates in PEM format.
absl::StatusOr<std::string> ReadCertificates(const std::string& flag, const std::string& path);

struct Identity {
  std::string certificates;
  std::string key;

  bool operator==(const Identity&) const = default;
};

// Reads a certificate chain and its unencrypted private key, both in PEM format, and checks that they match.
absl::StatusOr<Identity> ReadIdentity(const std::string& certificate_path, const std::string& key_path);

}  // namespace tumble
