#include "client/sdk/attempt.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <grpcpp/client_context.h>

#include "proto/common/field_error.h"
#include "proto/common/wire.h"

namespace tumble::client {
namespace {

bool Mentions(const absl::Status& status, const char* words) { return absl::StrContains(status.message(), words); }

bool EndedByServer(const grpc::ClientContext& context) {
  return context.GetServerTrailingMetadata().contains(kEndedKey);
}

// Besides UNAVAILABLE, gRPC has these ways to say that the peer went away during a call.
bool WasCutOff(const absl::Status& status) {
  return absl::IsCancelled(status) || (absl::IsUnknown(status) && Mentions(status, "Stream removed")) ||
         (absl::IsInternal(status) && Mentions(status, "RST_STREAM"));
}

Attempt FailedToConnect(const absl::Status& status, const Connection& connection) {
  if (Mentions(status, "Ssl handshake failed") || Mentions(status, "is not in peer certificate")) {
    return {absl::UnauthenticatedError(
        absl::StrCat("TLS failed; check that the server uses TLS, that --tls-ca signed its certificate, and that the "
                     "certificate names the host (",
                     status.message(), ")"))};
  }
  if (Mentions(status, "refused") || Mentions(status, "timed out") || Mentions(status, "No route")) {
    return {status, Loss::kUnreachable};
  }
  const char* hint = connection.tls ? "; check that the server accepts this --tls-cert"
                                    : "; if the server uses TLS, add --tls-ca or --tls";
  return {absl::UnavailableError(absl::StrCat(status.message(), hint)), Loss::kHungUp};
}

}  // namespace

Attempt EndOfCall(const grpc::Status& result, const grpc::ClientContext& context, const Connection& connection) {
  const absl::Status status = FromGrpcStatus(result);
  if (EndedByServer(context)) {
    return {status, absl::IsUnavailable(status) && Mentions(status, "shutting down") ? Loss::kDropped : Loss::kNone};
  }
  if (WasCutOff(status)) {
    return {absl::UnavailableError("the server dropped the call; it may be shutting down"), Loss::kDropped};
  }
  if (!absl::IsUnavailable(status) || Mentions(status, "DNS resolution failed")) return {status};
  return Mentions(status, "failed to connect") ? FailedToConnect(status, connection) : Attempt{status, Loss::kDropped};
}

Attempt EndOfStream(const grpc::Status& result, const grpc::ClientContext& context, const Connection& connection) {
  Attempt attempt = EndOfCall(result, context, connection);
  attempt.accepted = context.GetServerInitialMetadata().contains(kAcceptedKey);
  attempt.busy = !attempt.accepted && absl::IsResourceExhausted(attempt.status);
  if (!result.ok() && attempt.accepted && !EndedByServer(context)) {
    attempt.status = absl::UnavailableError(absl::StrCat("the connection was lost: ", attempt.status.message()));
    attempt.loss = Loss::kDropped;
  }
  return attempt;
}

}  // namespace tumble::client
