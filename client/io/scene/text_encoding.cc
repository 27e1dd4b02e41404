#include "client/io/scene/text_encoding.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

namespace tumble::client {

absl::StatusOr<std::string> DecodeText(std::string bytes) {
  rapidjson::MemoryStream raw(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(raw);
  if (input.GetType() != rapidjson::kUTF8) {
    using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
    rapidjson::StringBuffer text;
    bool valid = bytes.size() % 2 == 0;
    while (valid && input.Peek() != 0) valid = Transcoder::Transcode(input, text);
    if (!valid || raw.Tell() < bytes.size())
      return absl::InvalidArgumentError("is damaged UTF-16; save it again as UTF-8");
    bytes.assign(text.GetString(), text.GetSize());
  } else if (input.HasBOM()) {
    bytes.erase(0, 3);
  }
  // With CR alone between lines, a comment would swallow the rest of the file.
  if (absl::StrContains(bytes, '\r')) absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &bytes);
  return bytes;
}

}  // namespace tumble::client
