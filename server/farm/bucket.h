#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/base/mutex.h"

namespace tumble::server {

// The objects under one prefix of an S3 bucket. A request is tried a few times, and then fails with an outage. If the
// store refuses it, as for a wrong key or a missing bucket, it fails with kFailedPrecondition. Thread-safe.
class Bucket {
 public:
  // Takes s3://BUCKET/PREFIX, and the endpoint, region and keys from AWS's environment variables. Makes no request.
  static absl::StatusOr<std::unique_ptr<Bucket>> Open(const std::string& url);

  // A key may have only the characters that need no escaping in a URL.
  absl::StatusOr<std::string> Get(const std::string& key);  // Fails with kNotFound if there is no such object.
  absl::Status Put(const std::string& key, std::string_view content);
  absl::Status Delete(const std::string& key);  // Succeeds if there is no such object.

  const std::string& url() const { return url_; }

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Bucket() = default;
  absl::StatusOr<std::string> Request(const char* method, const std::string& key, std::string_view content);
  absl::StatusOr<std::string> RequestOnce(void* handle, const char* method, const std::string& key,
                                          std::string_view content) const;

  std::string url_;       // For messages.
  std::string base_;      // The HTTP URL of the prefix, with a slash at its end.
  std::string provider_;  // For CURLOPT_AWS_SIGV4.
  std::string access_key_;
  std::string secret_key_;
  std::string session_token_;
  std::string ca_bundle_;
  Mutex mutex_;
  std::vector<Handle> idle_ ABSL_GUARDED_BY(mutex_);  // Each keeps its connection open.
};

}  // namespace tumble::server
