#include "client/io/takes/text_take.h"

#include <absl/strings/str_cat.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/filereadstream.h>
#include <rapidjson/stringbuffer.h>

#include <climits>
#include <cmath>

#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {

absl::Status ForEachLine(std::FILE* file, const std::function<absl::Status(int number, std::string_view line)>& read) {
  using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  std::vector<char> block(std::size_t{1} << 16U);
  rapidjson::FileReadStream bytes(file, block.data(), block.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::FileReadStream> input(bytes);
  rapidjson::StringBuffer line;
  int number = 1;
  while (const unsigned letter = input.Peek()) {
    if (!Transcoder::Transcode(input, line)) {
      return absl::InvalidArgumentError(absl::StrCat("line ", number, " is not UTF-8 text; save the file as UTF-8"));
    }
    if (letter != '\n' && (letter != '\r' || input.Peek() == '\n') && input.Peek() != 0) continue;
    TUMBLE_TRY(read(number++, {line.GetString(), line.GetSize()}));
    line.Clear();
  }
  // The stream shows the end of the file as a NUL, so it also stops at a real one.
  if (std::feof(file) != 0 && std::cmp_greater_equal(bytes.Tell(), std::ftell(file))) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("is damaged, or is not text, from line ", number, " on"));
}

absl::Status TextSamples::Add(const TextSample& sample, int line) {
  const auto refuse = [line](const std::string& problem) {
    return absl::InvalidArgumentError(absl::StrCat("line ", line, ": ", problem));
  };
  if (sample.frame != std::trunc(sample.frame) || std::abs(sample.frame) > INT_MAX || !std::isfinite(sample.time)) {
    return refuse("the frame must be a whole number, and the time finite");
  }
  Frame frame = {static_cast<int>(sample.frame), sample.time, sample.matrices, sample.velocities};
  if (info_.frame_count == 0) {
    info_ = {.ids = sample.ids, .first_frame = frame.number, .has_velocities = !sample.velocities.empty()};
    TUMBLE_TRY(receiver_.Begin(info_));
  } else if (const double step = sample.frame - last_.number; step < 0 || step > 1 || frame.time < last_.time) {
    return refuse(absl::StrCat("frame ", frame.number, " at ", FormatNumber(frame.time), " s cannot follow frame ",
                               last_.number, " at ", FormatNumber(last_.time), " s; a take has every frame, in order"));
  } else if (sample.ids != info_.ids || sample.velocities.empty() == info_.has_velocities) {
    return refuse(absl::StrCat("frame ", frame.number,
                               " does not have the bodies of the first frame; the file is cut short or was edited"));
  } else if (step == 0) {
    frame.sample = last_.sample + 1;
  }
  if (frame.sample == 0) ++info_.frame_count;
  last_ = {.number = frame.number, .time = frame.time, .sample = frame.sample};
  return receiver_.Receive(frame);
}

absl::Status TextSamples::End() {
  if (info_.frame_count == 0) return absl::InvalidArgumentError("has no frames");
  if (last_.sample != 0) return absl::InvalidArgumentError(absl::StrCat("is cut short in frame ", last_.number));
  return receiver_.End(info_);
}

}  // namespace tumble::client
