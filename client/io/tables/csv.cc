#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <vector>

#include "client/io/common/formats.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// Writes one row for each body in each sample.
class CsvWriter final : public BakeReceiver {
 public:
  explicit CsvWriter(AtomicFile& file) : file_(file) {}

  absl::Status Begin(const BakeInfo& info) override {
    for (const std::string& id : info.ids) ids_.push_back(',' + CsvField(id) + ',');
    has_samples_ = info.samples > 1;
    TUMBLE_TRY(file_.Write(has_samples_ ? "frame,sample," : "frame,"));
    return file_.Write("time,id,m0,m1,m2,m3,m4,m5,m6,m7,m8,m9,m10,m11,m12,m13,m14,m15\n");
  }

  absl::Status Receive(const Frame& frame) override {
    std::string when = std::to_string(frame.number) + ',';
    if (has_samples_) when += std::to_string(frame.sample) + ',';
    AppendNumber(frame.time, when);
    std::string rows;
    for (std::size_t body = 0; body < ids_.size(); ++body) {
      rows.append(when).append(ids_[body]);
      AppendNumbers(frame.matrices[body], rows);
      rows += '\n';
    }
    return file_.Write(rows);
  }

 private:
  AtomicFile& file_;
  std::vector<std::string> ids_;
  bool has_samples_ = false;
};

// Writes one row for each impact.
class ImpactCsvWriter final : public BakeReceiver {
 public:
  explicit ImpactCsvWriter(AtomicFile& file) : file_(file) {}

  absl::Status Begin(const BakeInfo& info) override {
    if (!info.has_impacts) return NotRecorded("impacts");
    for (const std::string& id : info.ids) ids_.push_back(CsvField(id));
    return file_.Write("frame,time,a,b,x,y,z,impulse_x,impulse_y,impulse_z,speed\n");
  }

  absl::Status Receive(const Frame& frame) override {
    std::string rows;
    for (const ImpactEvent& impact : frame.impacts) {
      rows += std::to_string(frame.number + (frame.sample > 0 ? 1 : 0)) + ',';  // The first frame that shows it.
      AppendNumber(impact.time, rows);
      rows += ',' + ids_[impact.a] + ',' + (impact.b ? ids_[*impact.b] : "") + ',';
      AppendNumbers(impact.point, rows);
      AppendNumbers(impact.impulse, rows += ',');
      AppendNumber(impact.speed, rows += ',');
      rows += '\n';
    }
    return file_.Write(rows);
  }

 private:
  AtomicFile& file_;
  std::vector<std::string> ids_;
};

}  // namespace

std::string CsvField(std::string text) {
  if (text.find_first_of("=+-@\t\r\n'") == 0) text.insert(0, "'");
  const bool is_padded = absl::StripAsciiWhitespace(text).size() < text.size();  // Readers trim unquoted fields.
  if (!is_padded && text.find_first_of(",\"\r\n") == std::string::npos) return text;
  return '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

std::unique_ptr<BakeReceiver> MakeCsvWriter(AtomicFile& file) { return std::make_unique<CsvWriter>(file); }
std::unique_ptr<BakeReceiver> MakeImpactCsvWriter(AtomicFile& file) { return std::make_unique<ImpactCsvWriter>(file); }

absl::Status WriteBreakCsv(const FinishedBake& bake, AtomicFile& file) {
  const BakeInfo& info = bake.outcome.info;
  TUMBLE_TRY(file.Write("frame,time,joint,a,b,x,y,z,normal_x,normal_y,normal_z,area,force\n"));
  for (const v1::Break& event : bake.outcome.breaks) {
    if (event.frame() < info.first_frame || event.frame() - info.first_frame >= info.frame_count) continue;
    std::string row = std::to_string(event.frame()) + ',';
    AppendNumber(event.time(), row);
    row += ',' + CsvField(event.joint()) + ',' + CsvField(event.a()) + ',' + CsvField(event.b()) + ',';
    std::vector<double> numbers(event.position().begin(), event.position().end());
    numbers.insert(numbers.end(), event.normal().begin(), event.normal().end());
    numbers.insert(numbers.end(), {event.area(), event.force()});
    if (event.position().empty()) row += ",,,,,,,";  // Solver revision 4 stored it.
    if (!event.position().empty()) AppendNumbers(numbers, row);
    TUMBLE_TRY(file.Write(row + '\n'));
  }
  return absl::OkStatus();
}

}  // namespace tumble::client
