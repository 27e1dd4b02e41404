#include "client/cli/report.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <nlohmann/json.hpp>

#include "client/sdk/verdict/findings.h"
#include "client/sdk/verdict/report_json.h"

namespace tumble::client {
namespace {

std::string DescribeEnd(const BakeOutcome& outcome) {
  const v1::Summary& summary = outcome.summary;
  if (summary.partial()) return "the bake goes on";
  return summary.settled() ? absl::StrCat("settled at frame ", summary.settled_frame()) : "not settled";
}

}  // namespace

std::string Count(std::size_t count, const char* one, const char* many) {
  return absl::StrCat(count, " ", count == 1 ? one : many);
}

std::string SummaryText(const BakeOutcome& outcome, const std::vector<std::string>& outputs, bool fetched) {
  const std::string what = absl::StrCat(Count(outcome.info.ids.size(), "body", "bodies"), " over ",
                                        Count(outcome.info.frame_count, "frame", "frames"));
  const std::string how = fetched ? "Fetched " + what
                          : outcome.summary.cached()
                              ? "Fetched " + what + ", already baked,"
                              : absl::StrFormat("Baked %s in %.2f s", what, outcome.summary.solve_seconds());
  return absl::StrCat(how, " to ", absl::StrJoin(outputs, ", "), "; ", DescribeEnd(outcome), ".",
                      outcome.summary.has_report() ? DescribeFindings(outcome.summary.report()) : "");
}

std::string SummaryJson(const BakeOutcome& outcome, bool fetched) {
  const v1::Summary& summary = outcome.summary;
  nlohmann::ordered_json json = {{"frames", outcome.info.frame_count}, {"bodies", outcome.info.ids.size()},
                                 {"fps", outcome.header.fps()},        {"first_frame", outcome.info.first_frame},
                                 {"steps", summary.steps()},           {"settled", summary.settled()}};
  if (summary.has_settled_frame()) json["settled_frame"] = summary.settled_frame();
  json["solve_seconds"] = summary.solve_seconds();
  json["checksum"] = summary.checksum();
  if (fetched) json["range_checksum"] = outcome.range_checksum;
  json["solver_revision"] = outcome.header.solver_revision();
  json["cached"] = summary.cached();
  json["warnings"] = outcome.info.warnings;
  json["unsettled"] = outcome.unsettled;
  json["breaks"] = BreaksJson(outcome.breaks);
  if (summary.has_report()) json["report"] = ReportJson(summary.report());
  json["ids"] = outcome.info.ids;
  return json.dump();
}

}  // namespace tumble::client
