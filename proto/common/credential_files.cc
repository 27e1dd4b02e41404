#include "proto/common/credential_files.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "proto/common/try.h"

namespace tumble {
namespace {

constexpr const char* kTokenFlag = "--token-file";
constexpr std::size_t kMaxFileBytes = std::size_t{4} << 20U;
constexpr std::size_t kMaxTokenLength = 4096;  // gRPC allows 8 KiB for all of a call's metadata.

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

absl::Status FileError(const std::string& flag, const std::string& path, const std::string& problem) {
  ERR_clear_error();
  return absl::InvalidArgumentError(absl::StrCat(flag, " ", path, ": ", problem));
}

absl::StatusOr<std::string> ReadSmallFile(const std::string& flag, const std::string& path) {
  const Owned<std::FILE> file(std::fopen(path.c_str(), "rbe"), [](std::FILE* open) { std::fclose(open); });
  // The user may have passed the secret itself instead of a path, so this message must not repeat the path.
  if (file == nullptr && errno == ENOENT && (flag == kTokenFlag || absl::StrContains(path, "-----"))) {
    return absl::InvalidArgumentError(flag + ": there is no such file; give a path, not the file's contents");
  }
  const auto buffer = std::make_unique_for_overwrite<std::array<char, kMaxFileBytes>>();
  const std::size_t size = file != nullptr ? std::fread(buffer->data(), 1, buffer->size(), file.get()) : 0;
  if (file == nullptr || std::ferror(file.get()) != 0) {
    return FileError(flag, path, "cannot be read: " + std::generic_category().message(errno));
  }
  if (size == kMaxFileBytes) return FileError(flag, path, "is too large to be a credentials file");
  return std::string(buffer->data(), size);
}

template <class T>
Owned<T> ParsePem(const std::string& text, T* (*read)(BIO*, T**, pem_password_cb*, void*), void (*release)(T*)) {
  const Owned<BIO> input(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all);
  const auto no_password = [](char*, int, int, void*) { return -1; };  // Otherwise OpenSSL prompts for one.
  return {read(input.get(), nullptr, no_password, nullptr), release};
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path) {
  TUMBLE_TRY_ASSIGN(const std::string text, ReadSmallFile(kTokenFlag, path));
  std::vector<std::string> tokens;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.front() == '#') continue;
    if (line.size() > kMaxTokenLength || !std::ranges::all_of(line, absl::ascii_isgraph)) {
      return FileError(kTokenFlag, path,
                       absl::StrCat("line ", number, " is not a token: use up to ", kMaxTokenLength,
                                    " ASCII characters without spaces, and save the file as UTF-8"));
    }
    tokens.emplace_back(line);
  }
  if (tokens.empty()) return FileError(kTokenFlag, path, "has no token; put one on each line");
  return tokens;
}

absl::StatusOr<std::string> ReadCertificates(const std::string& flag, const std::string& path) {
  TUMBLE_TRY_ASSIGN(std::string text, ReadSmallFile(flag, path));
  if (ParsePem(text, PEM_read_bio_X509, X509_free) == nullptr) return FileError(flag, path, "has no PEM certificate");
  return text;
}

absl::StatusOr<Identity> ReadIdentity(const std::string& certificate_path, const std::string& key_path) {
  if (certificate_path.empty() || key_path.empty()) {
    return absl::InvalidArgumentError("--tls-cert and --tls-key go together; give both");
  }
  Identity identity;
  TUMBLE_TRY_ASSIGN(identity.certificates, ReadCertificates("--tls-cert", certificate_path));
  TUMBLE_TRY_ASSIGN(identity.key, ReadSmallFile("--tls-key", key_path));
  const Owned<EVP_PKEY> key = ParsePem(identity.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (key == nullptr) return FileError("--tls-key", key_path, "has no unencrypted PEM private key");
  if (X509_check_private_key(ParsePem(identity.certificates, PEM_read_bio_X509, X509_free).get(), key.get()) != 1) {
    return FileError("--tls-key", key_path, "is not the key of " + certificate_path);
  }
  return identity;
}

}  // namespace tumble
