#include <absl/strings/str_cat.h>

#include <algorithm>
#include <optional>

#include "client/io/scene/json_reader.h"
#include "client/io/takes/take_file.h"
#include "client/io/takes/text_take.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// Reads one line, and ignores the keys that a take does not need. It builds no tree, since a line can be many
// megabytes.
class SampleReader final : public JsonReader {
 public:
  using JsonReader::JsonReader;

  std::optional<TextSample> ReadSample() {
    if (Read() || !valid_ || !frame_ || !time_ || !has_matrices_) return std::nullopt;
    if (sample_.matrices.size() != sample_.ids.size()) return std::nullopt;
    if (!velocity_ids_.empty() && (velocity_ids_ != sample_.ids || sample_.velocities.size() != sample_.ids.size()))
      return std::nullopt;
    sample_.frame = *frame_;
    sample_.time = *time_;
    return std::move(sample_);
  }

 private:
  bool InTable() const { return key_ == "matrices" || key_ == "velocities"; }

  void OnNull() override { valid_ = valid_ && !InTable(); }

  void OnScalar(const JsonScalar& value) override {
    const double* number = std::get_if<double>(&value);
    if (depth_ == 1 && number != nullptr && key_ == "frame") frame_ = *number;
    if (depth_ == 1 && number != nullptr && key_ == "time") time_ = *number;
    if (!InTable()) return;
    valid_ = valid_ && depth_ == 3 && number != nullptr;
    if (valid_) numbers_.push_back(*number);
  }

  void OnKey(const std::string& name) override {
    if (depth_ == 1) key_ = name;
    has_matrices_ = has_matrices_ || key_ == "matrices";
    if (depth_ == 2 && InTable()) (key_ == "matrices" ? sample_.ids : velocity_ids_).push_back(name);
  }

  void OnOpen(bool /*is_list*/) override { ++depth_; }

  void OnClose(bool /*is_list*/) override {
    if (depth_-- != 3 || !InTable()) return;
    if (key_ == "matrices" && numbers_.size() == Matrix().size()) {
      std::ranges::copy(numbers_, sample_.matrices.emplace_back().begin());
    } else if (key_ == "velocities" && numbers_.size() == 6) {
      sample_.velocities.push_back({{numbers_[0], numbers_[1], numbers_[2]}, {numbers_[3], numbers_[4], numbers_[5]}});
    } else {
      valid_ = false;
    }
    numbers_.clear();
  }

  TextSample sample_;
  std::optional<double> frame_;
  std::optional<double> time_;
  std::vector<std::string> velocity_ids_;
  std::vector<double> numbers_;  // Of the current body.
  std::string key_;              // The current key of the outermost object.
  int depth_ = 0;
  bool has_matrices_ = false;
  bool valid_ = true;
};

}  // namespace

absl::Status ReadJsonLinesTake(std::FILE* file, BakeReceiver& receiver) {
  TextSamples samples(receiver);
  TUMBLE_TRY(ForEachLine(file, [&samples](int number, std::string_view line) {
    if (line.find_first_not_of(" \t\r\n") == std::string_view::npos) return absl::OkStatus();
    if (const std::optional<TextSample> sample = SampleReader(line).ReadSample()) return samples.Add(*sample, number);
    return absl::InvalidArgumentError(
        absl::StrCat("line ", number,
                     R"( is cut short, or is not a frame of a bake: one JSON object with the numbers "frame" and )"
                     R"("time", and 16 numbers for each id in "matrices")"));
  }));
  return samples.End();
}

}  // namespace tumble::client
