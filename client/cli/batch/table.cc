#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>

#include "client/cli/batch/results.h"
#include "client/io/common/formats.h"
#include "client/sdk/verdict/verdict.h"
#include "solver/math/assert.h"

namespace tumble::client {
namespace {

using Row = nlohmann::ordered_json;

constexpr std::array kStateWords = {"missing", "baked", "failed"};
constexpr std::array kFromSummary = {"settled", "settled_frame",   "checksum",     "frames",
                                     "bodies",  "solver_revision", "solve_seconds"};
// The figures that gates check.
constexpr std::array kFromReport = {"overlap", "fallen", "energy_gain", "breaks", "joint_conflicts", "pass_throughs"};

std::string Cell(const Row& row, const std::string& key) {
  if (!row.contains(key)) return "";
  return row[key].is_string() ? row[key].get<std::string>() : row[key].dump();
}

// A negative number is not a formula, so it needs no escaping.
std::string CsvCell(const std::string& text) {
  double number = 0;
  return absl::SimpleAtod(text, &number) ? text : CsvField(text);
}

std::string Outcome(const Row& row) {
  if (row["state"] != "baked") return row.value("error", "it has not finished with this scene and these flags");
  return absl::StrCat(Cell(row, "checksum"), "  ",
                      row["settled"] == true ? "settled at frame " + Cell(row, "settled_frame") : "not settled");
}

}  // namespace

void Table::Add(const Task& task, const TaskResult& result) {
  TUMBLE_ASSERT(task.choices.size() == plan_.sweeps.size());
  Row row = {{"task", task.number}, {"name", task.name}, {"scene", task.scene}, {"values", Row::object()}};
  for (std::size_t i = 0; i < plan_.sweeps.size(); ++i) {
    row["values"][plan_.sweeps[i].name] = plan_.sweeps[i].values[task.choices[i]].text;
  }
  row["state"] = kStateWords.at(static_cast<int>(result.state));
  for (const char* key : kFromSummary) {
    if (result.summary.contains(key)) row[key] = result.summary[key];
  }
  if (const std::optional<v1::Report> report = result.Report()) {
    const Row values = {report->deepest_overlap().depth(), report->fallen_size(),
                        TotalEnergyGain(*report),          report->breaks_size(),
                        report->joint_conflicts_size(),    report->pass_throughs_size()};
    for (std::size_t i = 0; i < kFromReport.size(); ++i) row[kFromReport[i]] = values[i];
  }
  if (!result.failure.ok()) row["error"] = std::string(result.failure.message());
  const auto number_of = [](const Row& other) { return other["task"].get<int>(); };
  rows_.insert(std::ranges::upper_bound(rows_, task.number, {}, number_of), std::move(row));
}

std::string Table::Text() const {
  int width = 4;
  for (const Row& row : rows_) width = std::max(width, static_cast<int>(Cell(row, "name").size()));
  constexpr absl::string_view kLine = "%5s  %-*s  %-7s  %s";
  std::string text = absl::StrFormat(kLine, "TASK", width, "NAME", "STATE", "RESULT");
  for (const Row& row : rows_) {
    text +=
        '\n' + absl::StrFormat(kLine, Cell(row, "task"), width, Cell(row, "name"), Cell(row, "state"), Outcome(row));
  }
  return text;
}

std::string Table::Json() const { return Row{{"tasks", rows_}}.dump(-1, ' ', false, Row::error_handler_t::replace); }

std::string Table::Csv() const {
  std::vector<std::string> keys = {"task", "name", "scene", "state"};
  keys.insert(keys.end(), kFromSummary.begin(), kFromSummary.end());
  keys.insert(keys.end(), kFromReport.begin(), kFromReport.end());
  keys.emplace_back("error");
  std::string text = absl::StrJoin(keys, ",");
  for (const Sweep& sweep : plan_.sweeps) text += ',' + CsvCell(sweep.name);
  for (const Row& row : rows_) {
    for (const std::string& key : keys) text += (key == keys.front() ? '\n' : ',') + CsvCell(Cell(row, key));
    for (const Sweep& sweep : plan_.sweeps) text += ',' + CsvCell(Cell(row["values"], sweep.name));
  }
  return text + '\n';
}

}  // namespace tumble::client
