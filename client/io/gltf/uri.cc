#include "client/io/gltf/uri.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "tumble/text.h"

namespace tumble::client {
namespace {

namespace fs = std::filesystem;

constexpr absl::string_view kFileScheme = "file:///";

std::string DecodePercents(absl::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && absl::ascii_isxdigit(text[i + 1]) &&
        absl::ascii_isxdigit(text[i + 2])) {
      decoded += absl::HexStringToBytes(text.substr(i + 1, 2));
      i += 2;
    } else {
      decoded += text[i] == '\\' ? '/' : text[i];  // Some programs on Windows write these.
    }
  }
  return decoded;
}

}  // namespace

bool IsDataUri(const std::string& uri) { return absl::StartsWithIgnoreCase(uri, "data:"); }

bool IsRemoteUri(const std::string& uri) {
  const std::size_t slash = uri.find('/');
  const bool has_host = slash != std::string::npos && uri.compare(slash, 2, "//") == 0;
  return has_host && (slash == 0 || uri[slash - 1] == ':') && !absl::StartsWithIgnoreCase(uri, kFileScheme) &&
         !IsDataUri(uri);
}

absl::StatusOr<std::string> DecodeDataUri(const std::string& uri) {
  constexpr std::string_view kMark = ";base64,";
  const std::size_t mark = uri.find(kMark);
  std::string bytes;
  if (mark == std::string::npos || !absl::Base64Unescape(absl::string_view(uri).substr(mark + kMark.size()), &bytes)) {
    return absl::InvalidArgumentError("is not valid base64");
  }
  return bytes;
}

std::string EncodeDataUri(const std::string& bytes) {
  return "data:application/octet-stream;base64," + absl::Base64Escape(bytes);
}

absl::StatusOr<fs::path> ResolveUri(const std::string& uri, const fs::path& folder, bool allow_outside) {
  if (IsRemoteUri(uri)) {
    return absl::InvalidArgumentError(Quote(uri) +
                                      " is on the network, which is never used; put the file beside this one");
  }
  const std::size_t skip = absl::StartsWithIgnoreCase(uri, kFileScheme) ? kFileScheme.size() - 1 : 0;
  const std::string name = DecodePercents(absl::string_view(uri).substr(skip));
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  fs::path path = error ? fs::path() : fs::weakly_canonical(root / name, error);
  if (error || name.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError(Quote(uri) + " names no file" + (error ? ": " + error.message() : ""));
  }
  if (!allow_outside && std::ranges::mismatch(root, path).in1 != root.end()) {
    return absl::InvalidArgumentError(Quote(uri) +
                                      " leaves this file's folder; if you trust the file, add --allow-outside-files");
  }
  return path;
}

absl::StatusOr<std::string> ReadRegularFile(const fs::path& path) {
  const auto failure = [&](const std::string& cause) {
    return absl::InvalidArgumentError(Quote(path.filename().string()) + " cannot be read: " + cause);
  };
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) return failure(error == std::errc::not_supported ? "it is not a regular file" : error.message());
  std::ifstream file(path, std::ios::binary);
  if (!file) return failure(std::generic_category().message(errno));
  std::string bytes(size, '\0');
  if (!file.read(bytes.data(), std::ssize(bytes))) return failure("it ends early");
  return bytes;
}

}  // namespace tumble::client
