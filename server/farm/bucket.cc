#include "server/farm/bucket.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <curl/curl.h>

#include <cstdlib>

#include "server/admission/bake_key.h"
#include "server/base/outage.h"
#include "server/base/random.h"

namespace tumble::server {
namespace {

constexpr int kMaxRequestTries = 3;
constexpr long kTimeoutSeconds = 5;  // NOLINT(google-runtime-int): libcurl's type.
constexpr std::int64_t kFirstBackoffMilliseconds = 100;

// The first variable that is set and not empty.
std::string Setting(std::initializer_list<const char*> variables, const char* otherwise = "") {
  for (const char* variable : variables) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return std::string(absl::StripAsciiWhitespace(value));
  }
  return otherwise;
}

bool IsPlainPath(absl::string_view path) {
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("._-/", c); };
  const std::string closed = absl::StrCat("/", path, "/");
  return std::ranges::all_of(path, plain) && !absl::StrContains(closed, "//") && !absl::StrContains(closed, "/./") &&
         !absl::StrContains(closed, "/../");
}

// Only the code is reported, because S3 may quote the request and its session token in the rest of an error.
std::string ErrorCodeOf(const std::string& body) {
  constexpr std::string_view kTag = "<Code>";
  const std::size_t tag = body.find(kTag);
  if (tag == std::string::npos) return "";
  const auto start = body.begin() + static_cast<std::ptrdiff_t>(tag + kTag.size());
  return {start, std::find_if_not(start, body.end(), absl::ascii_isalnum)};
}

std::size_t AppendBody(char* data, std::size_t /*one*/, std::size_t size, void* body) {
  try {
    static_cast<std::string*>(body)->append(data, size);
    return size;
  } catch (const std::bad_alloc&) {
    return 0;  // An exception must not pass through libcurl.
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Bucket>> Bucket::Open(const std::string& url) {
  absl::string_view path = absl::StripSuffix(url, "/");
  if (!absl::ConsumePrefix(&path, "s3://") || !IsPlainPath(path)) {
    return absl::InvalidArgumentError(
        "--object-store: is not a URL such as s3://BUCKET/PREFIX, of letters, digits and . _ - /. Give the store's "
        "address in AWS_ENDPOINT_URL, and its keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  std::unique_ptr<Bucket> bucket(new Bucket);
  bucket->url_ = absl::StrCat("s3://", path);
  bucket->access_key_ = Setting({"AWS_ACCESS_KEY_ID"});
  bucket->secret_key_ = Setting({"AWS_SECRET_ACCESS_KEY"});
  bucket->session_token_ = Setting({"AWS_SESSION_TOKEN"});
  bucket->ca_bundle_ = Setting({"AWS_CA_BUNDLE"});
  if (bucket->access_key_.empty() || bucket->secret_key_.empty()) {
    return absl::InvalidArgumentError("--object-store needs its keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  const std::string region = Setting({"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1");
  bucket->provider_ = "aws:amz:" + region + ":s3";
  const std::string endpoint = Setting({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  const std::string name(path.substr(0, path.find('/')));
  if (!endpoint.empty()) {
    if ((!endpoint.starts_with("http://") && !endpoint.starts_with("https://")) || absl::StrContains(endpoint, '@')) {
      return absl::InvalidArgumentError("AWS_ENDPOINT_URL: is not a URL such as https://HOST:PORT");
    }
    bucket->base_ = absl::StrCat(absl::StripSuffix(endpoint, "/"), "/", path, "/");
  } else if (absl::StrContains(name, '.')) {  // AWS's certificate does not cover a host name with more dots.
    bucket->base_ = absl::StrCat("https://s3.", region, ".amazonaws.com/", path, "/");
  } else {
    bucket->base_ = absl::StrCat("https://", name, ".s3.", region, ".amazonaws.com", path.substr(name.size()), "/");
  }
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) return absl::InternalError(curl_easy_strerror(started));
  return bucket;
}

absl::StatusOr<std::string> Bucket::Get(const std::string& key) { return Request("GET", key, {}); }

absl::Status Bucket::Put(const std::string& key, std::string_view content) {
  return Request("PUT", key, content).status();
}

absl::Status Bucket::Delete(const std::string& key) {
  const absl::Status status = Request("DELETE", key, {}).status();
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

// Each request is safe to repeat, since a key is only ever given one content. The pauses are random, as AWS advises, so
// that servers which were slowed down together do not return together.
absl::StatusOr<std::string> Bucket::Request(const char* method, const std::string& key, std::string_view content) {
  Handle handle(nullptr, curl_easy_cleanup);
  {
    const MutexLock lock(mutex_);
    if (!idle_.empty()) {
      handle = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  if (handle == nullptr) handle.reset(curl_easy_init());
  if (handle == nullptr) throw std::bad_alloc();
  const Clock::time_point give_up_at = Clock::now() + std::chrono::seconds(kTimeoutSeconds);
  absl::StatusOr<std::string> answer = RequestOnce(handle.get(), method, key, content);
  for (int tries = 1; tries < kMaxRequestTries && IsOutage(answer) && Clock::now() < give_up_at; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(RandomNumber() % (kFirstBackoffMilliseconds << tries)));
    answer = RequestOnce(handle.get(), method, key, content);
  }
  const MutexLock lock(mutex_);
  idle_.push_back(std::move(handle));
  return answer;
}

absl::StatusOr<std::string> Bucket::RequestOnce(void* handle, const char* method, const std::string& key,
                                                std::string_view content) const {
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  const auto add_header = [&headers](const std::string& line) {
    headers.reset(curl_slist_append(headers.release(), line.c_str()));
  };
  add_header("x-amz-content-sha256: " + Sha256Of(content));  // The store checks an upload against it.
  if (!session_token_.empty()) add_header("x-amz-security-token: " + session_token_);
  std::string body;
  curl_easy_reset(handle);
  if (std::string_view(method) == "PUT") {
    add_header("Content-Type: application/octet-stream");
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(content.size()));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS,
                     content.empty() ? "" : content.data());  // NOLINT(*-data-usage): it has the size.
  }
  curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method);
  curl_easy_setopt(handle, CURLOPT_URL, (base_ + key).c_str());
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, provider_.c_str());
  curl_easy_setopt(handle, CURLOPT_USERNAME, access_key_.c_str());
  curl_easy_setopt(handle, CURLOPT_PASSWORD, secret_key_.c_str());
  if (!ca_bundle_.empty()) curl_easy_setopt(handle, CURLOPT_CAINFO, ca_bundle_.c_str());
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kTimeoutSeconds);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1024L);  // A transfer that stays under 1 KiB/s has hung.
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, kTimeoutSeconds);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, AppendBody);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &body);

  const std::string store = "the object store " + url_;
  if (const CURLcode result = curl_easy_perform(handle); result != CURLE_OK) {
    return Outage(absl::StrCat(store, " is not available: ", curl_easy_strerror(result)));
  }
  long http = 0;  // NOLINT(google-runtime-int): libcurl's type.
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &http);
  if (http / 100 == 2) return body;
  // S3's "Error responses" lists the codes. NoSuchBucket is a 404 too, and RequestTimeout is a 400.
  const std::string code = ErrorCodeOf(body);
  const std::string answer = absl::StrCat("HTTP ", http, code.empty() ? "" : " ", code);
  if (code == "NoSuchKey") return absl::NotFoundError(absl::StrCat(url_, "/", key, " is missing"));
  if (http >= 500 || http == 408 || http == 409 || http == 429 || code == "RequestTimeout") {
    return Outage(absl::StrCat(store, " is not available: ", answer));
  }
  return absl::FailedPreconditionError(absl::StrCat(
      store, " refused to ", method, " ", key, ": ", answer,
      "; check the bucket, AWS_REGION, and that the keys may list, read, write and delete. New keys need a restart"));
}

}  // namespace tumble::server
