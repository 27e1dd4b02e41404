#include "server/app/access.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "proto/common/credential_files.h"
#include "proto/common/try.h"
#include "proto/common/wire.h"
#include "server/observe/log.h"

namespace tumble::server {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

// Tokens are compared by digest. All digests have the same length, so the comparison's timing reveals nothing.
Digest DigestOf(absl::string_view token) {
  Digest digest = {};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

absl::string_view TextOf(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

absl::string_view Find(std::span<const grpc_metadata> metadata, absl::string_view key) {
  const auto found = std::ranges::find(metadata, key, [](const grpc_metadata& entry) { return TextOf(entry.key); });
  return found == metadata.end() ? "" : TextOf(found->value);
}

// Checks each call's credentials from its metadata, before its request is read.
struct Authenticator {
  std::vector<Digest> tokens;
  bool needs_certificate = false;
  bool health_only = false;
  Metrics* metrics = nullptr;

  // Returns null if the call is allowed.
  const char* ReasonToRefuse(const grpc_auth_context* peer, std::span<const grpc_metadata> metadata) const {
    if (absl::StartsWith(Find(metadata, ":path"), "/grpc.health.v1.Health/")) return nullptr;
    if (health_only) return "this port answers only health checks";
    if (needs_certificate) {  // If the client sent a certificate, the TLS handshake has already verified it.
      grpc_auth_property_iterator found =
          grpc_auth_context_find_properties_by_name(peer, GRPC_X509_PEM_CERT_PROPERTY_NAME);
      if (grpc_auth_property_iterator_next(&found) == nullptr) return kNeedsCertificate;
    }
    if (tokens.empty()) return nullptr;
    constexpr absl::string_view kScheme = "Bearer ";
    const absl::string_view authorization = Find(metadata, "authorization");
    if (!absl::StartsWithIgnoreCase(authorization, kScheme)) return kNeedsToken;
    const Digest given = DigestOf(authorization.substr(kScheme.size()));
    const auto matches = [&](const Digest& token) {
      return CRYPTO_memcmp(token.data(), given.data(), given.size()) == 0;
    };
    return std::ranges::any_of(tokens, matches) ? nullptr : "the bearer token is not one of this server's";
  }

  static void Process(void* state, grpc_auth_context* peer, const grpc_metadata* metadata, std::size_t count,
                      grpc_process_auth_metadata_done_cb done, void* call) {
    const auto& authenticator = *static_cast<const Authenticator*>(state);
    const char* reason = authenticator.ReasonToRefuse(peer, {metadata, count});
    if (reason != nullptr) {
      authenticator.metrics->calls_unauthenticated.Increment();
      Log(LogLevel::kWarn, absl::StrCat("refused a call: ", reason));
    }
    done(call, nullptr, 0, nullptr, 0, reason == nullptr ? GRPC_STATUS_OK : GRPC_STATUS_UNAUTHENTICATED, reason);
  }
};

// Uses gRPC's C interface, because the C++ one can check metadata only with TLS. A server behind a proxy may need
// tokens without TLS.
class AuthenticatingCredentials final : public grpc::ServerCredentials {
 public:
  AuthenticatingCredentials(grpc_server_credentials* transport, Authenticator authenticator) : transport_(transport) {
    const auto destroy = [](void* state) { delete static_cast<Authenticator*>(state); };
    grpc_server_credentials_set_auth_metadata_processor(
        transport, {Authenticator::Process, destroy, new Authenticator(std::move(authenticator))});
  }  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): gRPC calls `destroy`.
  AuthenticatingCredentials(const AuthenticatingCredentials&) = delete;
  ~AuthenticatingCredentials() override { grpc_server_credentials_release(transport_); }

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), transport_);
  }

  grpc_server_credentials* transport_;
};

absl::StatusOr<grpc_server_credentials*> MakeTls(const AccessOptions& options) {
  TUMBLE_TRY_ASSIGN(const Identity identity, ReadIdentity(options.tls_cert, options.tls_key));
  grpc_ssl_pem_key_cert_pair pair = {identity.key.c_str(), identity.certificates.c_str()};
  if (options.tls_client_ca.empty()) {
    return grpc_ssl_server_credentials_create_ex(nullptr, &pair, 1, GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE, nullptr);
  }
  TUMBLE_TRY_ASSIGN(const std::string roots, ReadCertificates("--tls-client-ca", options.tls_client_ca));
  // The Authenticator requires the certificate. The handshake only requests it, so that health checks need none.
  return grpc_ssl_server_credentials_create_ex(roots.c_str(), &pair, 1, GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY,
                                               nullptr);
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const AccessOptions& options,
                                                                         const Address& address, Metrics& metrics) {
  const bool tls = !options.tls_cert.empty() || !options.tls_key.empty();
  Authenticator authenticator = {.needs_certificate = !options.tls_client_ca.empty(), .metrics = &metrics};
  if (authenticator.needs_certificate && !tls) {
    return absl::InvalidArgumentError("--tls-client-ca needs --tls-cert and --tls-key");
  }
  if (!options.token_file.empty()) {
    TUMBLE_TRY_ASSIGN(const std::vector<std::string> tokens, ReadTokens(options.token_file));
    for (const std::string& token : tokens) authenticator.tokens.push_back(DigestOf(token));
  }
  const bool secure = tls && (!authenticator.tokens.empty() || authenticator.needs_certificate);
  if (!secure && !address.IsLoopback() && !options.allow_insecure) {
    return absl::InvalidArgumentError(
        address.ToString() +
        " is not a loopback address, so the server needs --tls-cert and --tls-key, and either --token-file or "
        "--tls-client-ca. On a network that you trust, use --allow-insecure instead");
  }
  Log(LogLevel::kInfo,
      absl::StrCat("TLS is ", tls ? "on" : "off", "; client certificates are ",
                   authenticator.needs_certificate ? "" : "not ", "required; tokens: ", authenticator.tokens.size()));
  TUMBLE_TRY_ASSIGN(auto* transport, tls ? MakeTls(options) : grpc_insecure_server_credentials_create());
  return std::make_shared<AuthenticatingCredentials>(transport, std::move(authenticator));
}

std::shared_ptr<grpc::ServerCredentials> MakeHealthCredentials(Metrics& metrics) {
  return std::make_shared<AuthenticatingCredentials>(grpc_insecure_server_credentials_create(),
                                                     Authenticator{.health_only = true, .metrics = &metrics});
}

}  // namespace tumble::server
