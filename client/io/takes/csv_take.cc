#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "client/io/takes/take_file.h"
#include "client/io/takes/text_take.h"
#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr int kMaxLinesAboveHeader = 20;
constexpr const char* kNoHeader = "is not a table of a bake's matrices, with the columns frame, time, id and m0 to m15";

// Splits a record into its fields as RFC 4180 describes. It drops unquoted white space around a field.
void SplitRecord(std::string_view record, char delimiter, std::vector<std::string>& fields) {
  fields.assign(1, "");
  bool quoted = false;
  std::string spaces;  // They count only if more of the field follows.
  for (std::size_t i = 0; i < record.size(); ++i) {
    const char letter = record[i];
    if (letter == '"') {
      quoted = !quoted;
      if (quoted && i > 0 && record[i - 1] == '"') fields.back() += letter;
    } else if (!quoted && letter == delimiter) {
      fields.emplace_back();
      spaces.clear();
    } else if (!quoted && absl::ascii_isspace(letter)) {
      if (!fields.back().empty()) spaces += letter;
    } else {
      fields.back() += spaces;
      fields.back() += letter;
      spaces.clear();
    }
  }
}

// Finds the columns by name, and gathers the rows of each sample.
class CsvTakeReader {
 public:
  explicit CsvTakeReader(BakeReceiver& receiver) : samples_(receiver) {}

  absl::Status AddLine(int number, std::string_view line) {
    if (columns_.empty()) {
      FindColumns(line);
      return columns_.empty() && number > kMaxLinesAboveHeader ? absl::InvalidArgumentError(kNoHeader)
                                                               : absl::OkStatus();
    }
    if (record_.empty()) record_line_ = number;
    record_ += line;
    if (std::ranges::count(line, '"') % 2 == 1) in_quotes_ = !in_quotes_;
    if (in_quotes_) return absl::OkStatus();
    SplitRecord(record_, delimiter_, fields_);
    record_.clear();
    const auto is_blank = [](const std::string& field) { return field.empty(); };
    return std::ranges::all_of(fields_, is_blank) ? absl::OkStatus() : AddRow();
  }

  absl::Status End() {
    if (columns_.empty()) return absl::InvalidArgumentError(kNoHeader);
    if (in_quotes_) return absl::InvalidArgumentError(absl::StrCat("line ", record_line_, " has no closing quote"));
    if (!sample_.ids.empty()) TUMBLE_TRY(samples_.Add(sample_, sample_line_));
    return samples_.End();
  }

 private:
  enum Column : std::uint8_t { kFrame, kTime, kId, kFirstOfMatrix };

  void FindColumns(std::string_view line) {
    std::vector<std::string> names = {"frame", "time", "id"};
    for (std::size_t i = 0; i < Matrix().size(); ++i) names.push_back(absl::StrCat("m", i));
    for (const char delimiter : {',', ';', '\t'}) {
      SplitRecord(line, delimiter, fields_);
      for (std::string& field : fields_) absl::AsciiStrToLower(&field);
      for (const std::string& name : names) columns_.push_back(std::ranges::find(fields_, name) - fields_.begin());
      delimiter_ = delimiter;
      width_ = fields_.size();
      if (std::ranges::max(columns_) < width_) return;
      columns_.clear();
    }
  }

  absl::Status ReadNumber(int column, double& number) {
    std::string& text = fields_[columns_[column]];
    // A spreadsheet that writes decimal commas separates its fields with something else.
    if (delimiter_ != ',') std::ranges::replace(text, ',', '.');
    if (absl::SimpleAtod(text, &number)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("line ", record_line_, ": ", Quote(text), " is not a number"));
  }

  absl::Status AddRow() {
    const bool has_extra = fields_.size() > width_ && !fields_[width_].empty();
    if (fields_.size() <= std::ranges::max(columns_) || has_extra) {
      return absl::InvalidArgumentError(absl::StrCat("line ", record_line_, " has ", fields_.size(), " of ", width_,
                                                     " fields; the file is cut short or was edited"));
    }
    double frame = 0;
    double time = 0;
    Matrix matrix;
    TUMBLE_TRY(ReadNumber(kFrame, frame));
    TUMBLE_TRY(ReadNumber(kTime, time));
    for (int i = 0; i < std::ssize(matrix); ++i) TUMBLE_TRY(ReadNumber(kFirstOfMatrix + i, matrix[i]));
    std::string& id = fields_[columns_[kId]];
    if (id.starts_with('\'')) id.erase(0, 1);  // See CsvField().

    // Two samples can show the same time, so a repeated id also starts a new one.
    if (!sample_.ids.empty() && (frame != sample_.frame || time != sample_.time || id == sample_.ids[0])) {
      TUMBLE_TRY(samples_.Add(sample_, sample_line_));
      sample_ = {};
    }
    if (sample_.ids.empty()) sample_line_ = record_line_;
    sample_.frame = frame;
    sample_.time = time;
    sample_.ids.push_back(id);
    sample_.matrices.push_back(matrix);
    return absl::OkStatus();
  }

  TextSamples samples_;
  char delimiter_ = ',';
  std::size_t width_ = 0;             // The number of fields in the header.
  std::vector<std::size_t> columns_;  // The position of each Column. Empty until the header is found.
  std::string record_;                // A quoted field can span several lines.
  int record_line_ = 0;
  bool in_quotes_ = false;
  std::vector<std::string> fields_;
  TextSample sample_;
  int sample_line_ = 0;
};

}  // namespace

absl::Status ReadCsvTake(std::FILE* file, BakeReceiver& receiver) {
  CsvTakeReader reader(receiver);
  TUMBLE_TRY(ForEachLine(file, std::bind_front(&CsvTakeReader::AddLine, &reader)));
  return reader.End();
}

}  // namespace tumble::client
