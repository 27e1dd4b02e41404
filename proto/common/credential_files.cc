#include "proto/common/credential_files.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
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

// Returns the member that a word such as "role=reader" sets, or null.
std::string* SettingOf(absl::string_view word, CredentialLine& line) {
  if (absl::StartsWithIgnoreCase(word, "name=")) return &line.name;
  if (absl::StartsWithIgnoreCase(word, "role=")) return &line.role;
  return absl::StartsWithIgnoreCase(word, "project=") ? &line.project : nullptr;
}

// Returns what is wrong with the line, or nothing. It quotes no word, because any might be a secret.
std::string ParseLine(absl::string_view text, CredentialLine& line) {
  bool has_settings = false;
  for (const absl::string_view word : absl::StrSplit(text, absl::ByAnyChar(" \t"), absl::SkipEmpty())) {
    if (word.front() == '#') break;
    std::string* setting = SettingOf(word, line);
    if (setting == nullptr) {
      if (has_settings) return "has a word that is not name=, role= or project=";
      absl::StrAppend(&line.credential, line.credential.empty() ? "" : " ", word);
      continue;
    }
    if (line.credential.empty()) return "has nothing before its name=, role= or project=";
    if (!setting->empty()) return "has name=, role= or project= twice";
    *setting = std::string(word.substr(word.find('=') + 1));
    if (!IsName(*setting)) return absl::StrCat("has a name, role or project that is not ", kNameRule);
    has_settings = true;
  }
  return "";
}

absl::StatusOr<std::vector<CredentialLine>> ReadLines(const std::string& flag, const std::string& path) {
  TUMBLE_TRY_ASSIGN(const std::string content, ReadSmallFile(flag, path));
  std::vector<CredentialLine> lines;
  const std::string plain = absl::StrReplaceAll(content, {{"\r\n", "\n"}, {"\r", "\n"}});
  int number = 0;
  for (absl::string_view text : absl::StrSplit(absl::StripPrefix(plain, "\xEF\xBB\xBF"), '\n')) {
    CredentialLine line = {.number = ++number};
    const std::string problem = ParseLine(absl::StripAsciiWhitespace(text), line);
    if (!problem.empty()) return FileError(flag, path, absl::StrCat("line ", number, " ", problem));
    if (!line.credential.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace

bool IsName(const std::string& text) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("._@-", c); };
  return !text.empty() && text.size() <= 64 && std::ranges::all_of(text, allowed);
}

absl::StatusOr<std::vector<CredentialLine>> ReadTokens(const std::string& path) {
  TUMBLE_TRY_ASSIGN(std::vector<CredentialLine> lines, ReadLines(kTokenFlag, path));
  for (const CredentialLine& line : lines) {
    if (line.credential.size() <= kMaxTokenLength && std::ranges::all_of(line.credential, absl::ascii_isgraph))
      continue;
    return FileError(kTokenFlag, path,
                     absl::StrCat("line ", line.number, " is not a token: use up to ", kMaxTokenLength,
                                  " ASCII characters without spaces, then any name=, role= and project=, and save the "
                                  "file as UTF-8"));
  }
  if (lines.empty()) return FileError(kTokenFlag, path, "has no token; put one on each line");
  return lines;
}

absl::StatusOr<std::vector<CredentialLine>> ReadCommonNames(const std::string& path) {
  constexpr const char* kFlag = "--certificate-file";
  TUMBLE_TRY_ASSIGN(std::vector<CredentialLine> lines, ReadLines(kFlag, path));
  for (CredentialLine& line : lines) {
    if (line.name.empty()) line.name = line.credential;
  }
  if (lines.empty()) return FileError(kFlag, path, "lists no certificate; put a common name and a role= on each line");
  return lines;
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
