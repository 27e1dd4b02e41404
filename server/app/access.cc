#include "server/app/access.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <algorithm>
#include <span>

#include "server/observe/log.h"

namespace tumble::server {
namespace {

absl::string_view TextOf(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

absl::string_view Find(std::span<const grpc_metadata> metadata, absl::string_view key) {
  const auto found = std::ranges::find(metadata, key, [](const grpc_metadata& entry) { return TextOf(entry.key); });
  return found == metadata.end() ? "" : TextOf(found->value);
}

const grpc_auth_property* FindProperty(const grpc_auth_context* peer, const char* name) {
  grpc_auth_property_iterator found = grpc_auth_context_find_properties_by_name(peer, name);
  return grpc_auth_property_iterator_next(&found);
}

// Checks each call's credentials from its metadata, before its request is read.
struct Gate {
  const Authenticator* authenticator = nullptr;  // Without one, only health checks pass.
  Metrics* metrics = nullptr;

  absl::Status Check(const grpc_auth_context* peer, std::span<const grpc_metadata> metadata) const {
    if (absl::StartsWith(Find(metadata, ":path"), "/grpc.health.v1.Health/")) return absl::OkStatus();
    if (authenticator == nullptr) return absl::UnauthenticatedError("this port answers only health checks");
    Credentials credentials;
    credentials.SetAuthorization(std::string(Find(metadata, "authorization")));
    if (FindProperty(peer, GRPC_X509_PEM_CERT_PROPERTY_NAME) != nullptr) {
      const grpc_auth_property* name = FindProperty(peer, GRPC_X509_CN_PROPERTY_NAME);
      credentials.common_name = name == nullptr ? "" : std::string(name->value, name->value_length);
    }
    return authenticator->Authenticate(credentials).status();
  }

  static void Process(void* state, grpc_auth_context* peer, const grpc_metadata* metadata, std::size_t count,
                      grpc_process_auth_metadata_done_cb done, void* call) {
    const auto& gate = *static_cast<const Gate*>(state);
    const absl::Status status = gate.Check(peer, {metadata, count});
    if (status.ok()) return done(call, nullptr, 0, nullptr, 0, GRPC_STATUS_OK, nullptr);
    const std::string reason(status.message());
    gate.metrics->calls_unauthenticated.Increment();
    Log(LogLevel::kWarn, "refused a call: " + reason);
    done(call, nullptr, 0, nullptr, 0, GRPC_STATUS_UNAUTHENTICATED, reason.c_str());
  }
};

// Gives gRPC the current certificate and authorities. gRPC asks before each handshake, one thread at a time.
struct CertificateSource {
  const Authenticator* authenticator = nullptr;
  std::shared_ptr<const AccessRules> given;

  static grpc_ssl_certificate_config_reload_status Fetch(void* state, grpc_ssl_server_certificate_config** config) {
    auto& source = *static_cast<CertificateSource*>(state);
    const std::shared_ptr<const AccessRules> rules = source.authenticator->rules();
    if (std::exchange(source.given, rules) == rules) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair = {rules->identity->key.c_str(), rules->identity->certificates.c_str()};
    // gRPC insists on authorities here, even if it asks no client for a certificate.
    const std::string& roots = rules->client_authorities;
    *config = grpc_ssl_server_certificate_config_create(roots.empty() ? pair.cert_chain : roots.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }
};

// Uses gRPC's C interface, because the C++ one can check metadata only with TLS. A server behind a proxy may need
// tokens without TLS.
class AuthenticatingCredentials final : public grpc::ServerCredentials {
 public:
  explicit AuthenticatingCredentials(Gate gate) : certificates_{gate.authenticator}, transport_(MakeTransport()) {
    const auto destroy = [](void* state) { delete static_cast<Gate*>(state); };
    grpc_server_credentials_set_auth_metadata_processor(transport_, {Gate::Process, destroy, new Gate(gate)});
  }  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): gRPC calls `destroy`.
  AuthenticatingCredentials(const AuthenticatingCredentials&) = delete;
  ~AuthenticatingCredentials() override { grpc_server_credentials_release(transport_); }

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), transport_);
  }

  grpc_server_credentials* MakeTransport() {
    const std::shared_ptr<const AccessRules> rules =
        certificates_.authenticator == nullptr ? nullptr : certificates_.authenticator->rules();
    if (rules == nullptr || !rules->identity) return grpc_insecure_server_credentials_create();
    // The Gate requires the certificate. The handshake only requests it, so that health checks need none.
    const auto request = rules->client_authorities.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                                           : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY;
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(request, CertificateSource::Fetch,
                                                                        &certificates_));
  }

  CertificateSource certificates_;
  grpc_server_credentials* transport_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const Authenticator& authenticator,
                                                                         bool allow_insecure, const Address& address,
                                                                         Metrics& metrics) {
  const std::shared_ptr<const AccessRules> rules = authenticator.rules();
  const bool tls = rules->identity.has_value();
  const bool needs_certificate = !rules->client_authorities.empty();
  const bool secure = tls && (!rules->tokens.empty() || needs_certificate);
  if (!secure && !address.IsLoopback() && !allow_insecure) {
    return absl::InvalidArgumentError(
        address.ToString() +
        " is not a loopback address, so the server needs --tls-cert and --tls-key, and either --token-file or "
        "--tls-client-ca. On a network that you trust, use --allow-insecure instead");
  }
  Log(LogLevel::kInfo, absl::StrCat("TLS is ", tls ? "on" : "off", "; client certificates are ",
                                    needs_certificate ? "" : "not ", "required; tokens: ", rules->tokens.size()));
  return std::make_shared<AuthenticatingCredentials>(Gate{&authenticator, &metrics});
}

std::shared_ptr<grpc::ServerCredentials> MakeHealthCredentials(Metrics& metrics) {
  return std::make_shared<AuthenticatingCredentials>(Gate{.metrics = &metrics});
}

}  // namespace tumble::server
