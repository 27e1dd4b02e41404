#include "client/load/text_encoding.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <iconv.h>

#include <cstdint>
#include <utility>

namespace tumble::client {
namespace {

absl::StatusOr<std::string> ToUtf8(std::string bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;

  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    return absl::InvalidArgumentError("is UTF-16; save it as UTF-8");
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) return absl::InvalidArgumentError("is damaged UTF-16; save it again as UTF-8");
  text.resize(text.size() - room);
  return text;
}

}  // namespace

absl::StatusOr<std::string> DecodeText(std::string bytes) {
  absl::StatusOr<std::string> text = ToUtf8(std::move(bytes));
  // With CR alone between lines, a comment would swallow the rest of the file.
  if (text.ok() && absl::StrContains(*text, '\r')) absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &*text);
  return text;
}

}  // namespace tumble::client
