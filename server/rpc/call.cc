#include "server/rpc/call.h"

#include <absl/strings/str_cat.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "proto/convert/unknown_fields.h"
#include "server/admission/check_limits.h"
#include "server/observe/log.h"

namespace tumble::server {

using Serializer = grpc::SerializationTraits<google::protobuf::Message>;

namespace {

constexpr auto kOutagePatience = std::chrono::minutes(1);

std::string MetadataOf(const grpc::CallbackServerContext& context, const char* key) {
  const auto found = context.client_metadata().lower_bound(key);
  const bool present = found != context.client_metadata().end() && found->first == key;
  return present ? std::string(found->second.data(), found->second.size()) : "";
}

Credentials CredentialsOf(const grpc::CallbackServerContext& context) {
  Credentials credentials;
  credentials.SetAuthorization(MetadataOf(context, "authorization"));
  const std::shared_ptr<const grpc::AuthContext> peer = context.auth_context();
  if (peer != nullptr && !peer->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME).empty()) {
    const std::vector<grpc::string_ref> names = peer->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME);
    credentials.common_name = names.empty() ? "" : std::string(names[0].data(), names[0].size());
  }
  return credentials;
}

}  // namespace

absl::Status OpenCalls::Add(const std::string& account, std::int64_t request_bytes) {
  // A small request is always accepted, and so is a request of any size while only a few bytes are waiting.
  constexpr std::int64_t kSmall = std::int64_t{1} << 20U;
  const MutexLock lock(mutex_);
  if (count_ >= limits_.open_calls) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server is at its limit of ", count_, " open calls (--max-open-calls); try again later"));
  }
  int& own = by_account_[account];
  if (own >= limits_.ShareOf(limits_.open_calls, count_ - own, account)) {
    return absl::ResourceExhaustedError(absl::StrCat(account, " has its whole share of the open calls, with ", own,
                                                     " (--max-open-calls and --owner-share); try again later"));
  }
  if (request_bytes > kSmall && bytes_ > kSmall && bytes_ + request_bytes > limits_.waiting_request_bytes) {
    return absl::ResourceExhaustedError("the server has too many large scenes waiting to be parsed; try again later");
  }
  bytes_ += request_bytes;
  ++own;
  gauge_.Set(++count_);
  return absl::OkStatus();
}

void OpenCalls::Subtract(const std::string& account, int calls, std::int64_t request_bytes) {
  const MutexLock lock(mutex_);
  count_ -= calls;
  by_account_[account] -= calls;
  bytes_ -= request_bytes;
  TUMBLE_ASSERT(count_ >= 0 && bytes_ >= 0 && (count_ > 0 || bytes_ == 0));
  gauge_.Set(count_);
}

int OpenCalls::count() const {
  const MutexLock lock(mutex_);
  return count_;
}

Call::Call(Method method, grpc::ByteBuffer& request, grpc::CallbackServerContext& context,
           const Authenticator& authenticator, const Limits& limits, Metrics& metrics)
    : method_(method),
      context_(context),
      request_bytes_(static_cast<std::int64_t>(request.Length())),
      authenticator_(authenticator),
      checked_rules_(authenticator.rules()),
      credentials_(CredentialsOf(context)),
      call_id_(MetadataOf(context, kCallIdKey)),
      limits_(limits),
      metrics_(metrics) {
  request_.Swap(&request);
  origin_ = {.peer = context.peer(), .stop = stop(), .patient_until = start_ + kOutagePatience};
  refusal_ = Admit();
}

Call::~Call() {
  if (method_.open_calls != nullptr && refusal_.ok())
    method_.open_calls->Subtract(origin_.caller.account, 1, request_bytes_);
}

absl::Status Call::Admit() {
  TUMBLE_TRY_ASSIGN(origin_.caller, authenticator_.Authenticate(credentials_));
  const Caller& caller = origin_.caller;
  if (caller.role < method_.least_role) {
    return absl::PermissionDeniedError(absl::StrCat(caller.name, " is a reader, and ", method_.name,
                                                    " needs credentials with the role submitter or admin"));
  }
  return method_.open_calls == nullptr ? absl::OkStatus() : method_.open_calls->Add(caller.account, request_bytes_);
}

absl::Status Call::CheckCredentials() {
  const std::shared_ptr<const AccessRules> rules = authenticator_.rules();
  if (std::exchange(checked_rules_, rules) == rules) return absl::OkStatus();
  TUMBLE_TRY_ASSIGN(const Caller caller, authenticator_.Authenticate(credentials_));
  if (caller == origin_.caller) return absl::OkStatus();
  return absl::UnauthenticatedError("the name, role or project of these credentials has changed; call again");
}

absl::Status Call::Parse(google::protobuf::Message& request) {
  constexpr std::int64_t kMaxBytesWithoutScene = std::int64_t{64} << 10U;
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  const google::protobuf::FieldDescriptor* scene = type.FindFieldByName("scene");
  if (scene != nullptr) {
    grpc::ProtoBufferReader bytes(&request_);
    TUMBLE_TRY(CheckRequestLimits(bytes, request_bytes_, type, limits_));
  }
  const bool too_large = scene == nullptr && request_bytes_ > kMaxBytesWithoutScene;
  if (too_large || !Serializer::Deserialize(&request_, &request).ok()) {
    return absl::InvalidArgumentError("the request is not a " + type.full_name() + ", or has text that is not UTF-8");
  }
  FirstFault faults;
  FindUnknownFields(request, faults, scene);  // Skips the scene. ConvertScene() checks it, with a scene file's paths.
  return ToAbslStatus(faults.status(), "");
}

grpc::Status Call::End(const absl::Status& status) {
  const std::string code = absl::StatusCodeToString(status.code());
  const std::string message(status.message());
  metrics_.RecordCall(method_.name, code,
                      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count());
  const LogLevel level = status.ok() ? LogLevel::kDebug : absl::IsInternal(status) ? LogLevel::kError : LogLevel::kInfo;
  Log(level, absl::StrCat(method_.name, " ended"),
      {{"job", job_id_}, {"who", origin_.caller.name}, {"peer", origin_.peer}, {"code", code}, {"error", message}});
  context_.AddTrailingMetadata(kEndedKey, "1");
  return ToGrpcStatus(status);
}

absl::Status Serialize(const google::protobuf::Message& message, grpc::ByteBuffer& bytes) {
  bool owned = false;
  bytes.Clear();
  if (Serializer::Serialize(message, &bytes, &owned).ok()) return absl::OkStatus();
  return absl::InternalError("cannot serialise a message");
}

}  // namespace tumble::server
