#pragma once

#include <map>
#include <memory>
#include <optional>

#include "proto/common/credential_files.h"
#include "server/access/caller.h"
#include "server/base/mutex.h"

namespace tumble::server {

// The strings are paths of files. Each may be empty.
struct AccessOptions {
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string certificate_file;
  std::string token_file;
  bool allow_insecure = false;
};

// What a call presents.
struct Credentials {
  std::optional<std::string> token_digest;
  std::optional<std::string> common_name;  // Of a client certificate, which the TLS handshake has verified.

  void SetAuthorization(std::string_view header);
};

// What the files of the AccessOptions hold.
struct AccessRules {
  std::optional<Identity> identity;  // Absent without TLS.
  std::string client_authorities;
  std::map<std::string, Caller> tokens;        // By digest, so that the time that a search takes reveals no token.
  std::map<std::string, Caller> certificates;  // By common name. If this is empty, any certificate is an admin.

  bool operator==(const AccessRules&) const = default;
};

// Tells who presents which credentials, by files that may change while the server runs. Thread-safe.
class Authenticator {
 public:
  // Fails with kInvalidArgument if a file is invalid.
  static absl::StatusOr<std::unique_ptr<Authenticator>> Open(const AccessOptions& options);

  absl::StatusOr<Caller> Authenticate(const Credentials& credentials) const;  // Fails with kUnauthenticated.

  // Reads the files again. A change counts once two calls in a row have read the same, so that a file that is only
  // half written does not. Returns whether the rules have changed. Only one thread may call this.
  bool Reload();

  std::shared_ptr<const AccessRules> rules() const;  // Another pointer after each change.

 private:
  Authenticator(AccessOptions options, AccessRules rules);

  const AccessOptions options_;
  absl::StatusOr<AccessRules> last_read_;
  absl::Status reported_;  // The error that was logged last.
  mutable Mutex mutex_;
  std::shared_ptr<const AccessRules> rules_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tumble::server
