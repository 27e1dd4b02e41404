#include "server/access/authenticator.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <filesystem>

#include "proto/common/try.h"
#include "proto/common/wire.h"
#include "server/admission/bake_key.h"
#include "server/observe/log.h"

namespace tumble::server {
namespace {

// Returns the caller of each line, by its credential. `flag` and `path` are for messages.
absl::StatusOr<std::map<std::string, Caller>> CallersOf(const std::vector<CredentialLine>& lines, const char* flag,
                                                        const std::string& path) {
  std::map<std::string, Caller> callers;
  for (const CredentialLine& line : lines) {
    const auto refuse = [&](const char* problem) {
      return absl::InvalidArgumentError(absl::StrCat(flag, " ", path, ": line ", line.number, " ", problem));
    };
    Caller caller = {.name = line.name, .project = line.project, .account = AccountOf(line.name, line.project)};
    if (!caller.account.empty() || !line.role.empty()) {
      const auto* role = std::ranges::find(kRoleNames, line.role);
      if (role == kRoleNames.end()) return refuse("needs role=reader, role=submitter or role=admin");
      if (line.name.empty()) return refuse("needs a name, such as name=lighting");
      caller.role = static_cast<Role>(role - kRoleNames.begin());
    }
    if (callers.try_emplace(line.credential, caller).first->second != caller) {
      return refuse("repeats an earlier line's credential, with another name, role or project");
    }
  }
  return callers;
}

absl::StatusOr<AccessRules> ReadRules(const AccessOptions& options) {
  const bool tls = !options.tls_cert.empty() || !options.tls_key.empty();
  if (!options.tls_client_ca.empty() && !tls) {
    return absl::InvalidArgumentError("--tls-client-ca needs --tls-cert and --tls-key");
  }
  AccessRules rules;
  if (!options.token_file.empty()) {
    TUMBLE_TRY_ASSIGN(std::vector<CredentialLine> lines, ReadTokens(options.token_file));
    for (CredentialLine& line : lines) line.credential = Sha256Of(line.credential);
    TUMBLE_TRY_ASSIGN(rules.tokens, CallersOf(lines, "--token-file", options.token_file));
  }
  if (!options.certificate_file.empty()) {
    if (options.tls_client_ca.empty()) return absl::InvalidArgumentError("--certificate-file needs --tls-client-ca");
    TUMBLE_TRY_ASSIGN(const std::vector<CredentialLine> lines, ReadCommonNames(options.certificate_file));
    TUMBLE_TRY_ASSIGN(rules.certificates, CallersOf(lines, "--certificate-file", options.certificate_file));
  }
  if (tls) {
    TUMBLE_TRY_ASSIGN(rules.identity, ReadIdentity(options.tls_cert, options.tls_key));
  }
  if (!options.tls_client_ca.empty()) {
    TUMBLE_TRY_ASSIGN(rules.client_authorities, ReadCertificates("--tls-client-ca", options.tls_client_ca));
  }
  return rules;
}

// A pipe, as from a shell's <(...), can be read only once.
bool HasPipe(const AccessOptions& options) {
  std::error_code ignored;
  return std::ranges::any_of(std::array{options.tls_cert, options.tls_key, options.tls_client_ca,
                                        options.certificate_file, options.token_file},
                             [&ignored](const std::string& path) { return std::filesystem::is_other(path, ignored); });
}

}  // namespace

void Credentials::SetAuthorization(std::string_view header) {
  constexpr std::string_view kScheme = "Bearer ";
  if (absl::StartsWithIgnoreCase({header.data(), header.size()}, {kScheme.data(), kScheme.size()})) {
    token_digest = Sha256Of(header.substr(kScheme.size()));
  }
}

Authenticator::Authenticator(AccessOptions options, AccessRules rules)
    : options_(std::move(options)), last_read_(rules), rules_(std::make_shared<const AccessRules>(std::move(rules))) {}

absl::StatusOr<std::unique_ptr<Authenticator>> Authenticator::Open(const AccessOptions& options) {
  TUMBLE_TRY_ASSIGN(AccessRules rules, ReadRules(options));
  return std::unique_ptr<Authenticator>(new Authenticator(options, std::move(rules)));
}

std::shared_ptr<const AccessRules> Authenticator::rules() const {
  const MutexLock lock(mutex_);
  return rules_;
}

absl::StatusOr<Caller> Authenticator::Authenticate(const Credentials& credentials) const {
  const std::shared_ptr<const AccessRules> current = rules();
  Caller caller;
  if (!current->client_authorities.empty()) {
    if (!credentials.common_name) return absl::UnauthenticatedError(kNeedsCertificate);
    const auto listed = current->certificates.find(*credentials.common_name);
    if (listed != current->certificates.end()) {
      caller = listed->second;
    } else if (current->certificates.empty()) {
      caller.name = *credentials.common_name;
    } else {
      return absl::UnauthenticatedError("the client certificate is not in this server's --certificate-file");
    }
  }
  if (current->tokens.empty()) return caller;
  if (!credentials.token_digest) return absl::UnauthenticatedError(kNeedsToken);
  const auto token = current->tokens.find(*credentials.token_digest);
  if (token == current->tokens.end()) return absl::UnauthenticatedError("the bearer token is not one of this server's");
  return token->second.name.empty() ? caller : token->second;
}

bool Authenticator::Reload() {
  if (HasPipe(options_)) return false;
  const absl::StatusOr<AccessRules> before = std::exchange(last_read_, ReadRules(options_));
  if (before != last_read_) return false;
  if (std::exchange(reported_, before.status()) != before.status() && !before.ok()) {
    Log(LogLevel::kError,
        absl::StrCat("cannot reload the credentials, so the old ones still hold: ", before.status().message()));
  }
  if (!before.ok() || *before == *rules()) return false;
  {
    const MutexLock lock(mutex_);
    rules_ = std::make_shared<const AccessRules>(*before);
  }
  Log(LogLevel::kInfo, absl::StrCat("reloaded the credentials; tokens: ", before->tokens.size(),
                                    "; listed certificates: ", before->certificates.size()));
  return true;
}

}  // namespace tumble::server
