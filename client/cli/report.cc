#include "client/cli/report.h"

#include <absl/status/status.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <absl/time/time.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/sdk/verdict/verdict.h"
#include "server/observe/quantities.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

std::string DescribeEnd(const BakeOutcome& outcome) {
  const v1::Summary& summary = outcome.summary;
  if (summary.partial()) return "the bake is still running";
  return summary.settled() ? absl::StrCat("settled at frame ", summary.settled_frame()) : "not settled";
}

using OrderedJson = nlohmann::ordered_json;

std::string UtcTime(const google::protobuf::Timestamp& stamp) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(stamp.seconds()), absl::UTCTimeZone());
}

// Quotes text that has control characters, so that another user's label cannot fake extra lines of output.
std::string Printable(const std::string& text) {
  return std::ranges::any_of(text, absl::ascii_iscntrl) ? Quote(text) : text;
}

// Builds lines of aligned names and values. A row with an empty value is left out.
class Rows {
 public:
  explicit Rows(int width) : width_(width) {}

  void Add(const std::string& name, const std::string& value) {
    if (!value.empty()) absl::StrAppendFormat(&text_, "%s%-*s %s", text_.empty() ? "" : "\n", width_, name, value);
  }
  const std::string& text() const { return text_; }

 private:
  int width_;
  std::string text_;
};

OrderedJson ToJson(const v1::Job& job) {
  OrderedJson json = {{"id", job.id()},
                      {"state", StateWord(job.state())},
                      {"label", job.label()},
                      {"owner", job.owner()},
                      {"project", job.project()},
                      {"request_id", job.request_id()},
                      {"priority", job.priority()},
                      {"attached", job.attached()},
                      {"cached", job.cached()},
                      {"bodies", job.body_count()},
                      {"frames", job.frame_count()},
                      {"first_frame", job.first_frame()},
                      {"solved_frames", job.solved_frames()},
                      {"solve_seconds", job.solve_seconds()},
                      {"stored_bytes", job.stored_bytes()},
                      {"solver_revision", job.solver_revision()},
                      {"bake_key", job.bake_key()},
                      {"create_time", UtcTime(job.create_time())}};
  if (job.has_expire_time()) json["expire_time"] = UtcTime(job.expire_time());
  if (job.state() == v1::JOB_STATE_SUCCEEDED) json.update({{"checksum", job.checksum()}, {"settled", job.settled()}});
  if (job.has_settled_frame()) json["settled_frame"] = job.settled_frame();
  if (job.has_error()) {
    json["error"] = {{"code", absl::StatusCodeToString(static_cast<absl::StatusCode>(job.error().code()))},
                     {"message", job.error().message()}};
  }
  return json;
}

// Uses reflection, so that a new limit appears automatically.
OrderedJson ToJson(const v1::Limits& limits) {
  OrderedJson json = OrderedJson::object();
  const google::protobuf::Reflection& read = *v1::Limits::GetReflection();
  for (int i = 0; i < v1::Limits::descriptor()->field_count(); ++i) {
    const google::protobuf::FieldDescriptor* field = v1::Limits::descriptor()->field(i);
    json[field->name()] = field->type() == google::protobuf::FieldDescriptor::TYPE_DOUBLE
                              ? OrderedJson(read.GetDouble(limits, field))
                              : OrderedJson(read.GetUInt64(limits, field));
  }
  return json;
}

const char* PlaceOfStore(const v1::ServerInfo& info) {
  if (info.farm()) return " in an object store";
  return info.durable() ? " in a data folder" : " in a temporary folder";
}

}  // namespace

std::string Count(std::size_t count, const char* one, const char* many) {
  return absl::StrCat(count, " ", count == 1 ? one : many);
}

std::string SummaryText(const BakeOutcome& outcome, const std::vector<std::string>& outputs, bool fetched) {
  const std::string what = absl::StrCat(Count(outcome.info.ids.size(), "body", "bodies"), " over ",
                                        Count(outcome.info.frame_count, "frame", "frames"));
  const std::uint32_t reused = outcome.summary.reused_frames();
  const std::string reuse = reused == 0 ? "" : ", reusing " + Count(reused, "frame", "frames") + ",";
  const std::string& job = outcome.header.job_id();
  const std::string how = fetched ? "Fetched " + what
                          : outcome.summary.cached()
                              ? "Fetched " + what + ", already baked,"
                              : absl::StrFormat("Baked %s in %.2f s%s", what, outcome.summary.solve_seconds(), reuse);
  return absl::StrCat(how, " to ", absl::StrJoin(outputs, ", "), "; ", DescribeEnd(outcome), ".",
                      outcome.summary.has_report() ? DescribeFindings(outcome.summary.report()) : "",
                      job.empty() ? "" : "\nThe cache has it as job " + job + ".");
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
  json["reused_frames"] = summary.reused_frames();
  if (!outcome.header.job_id().empty()) json["job"] = outcome.header.job_id();
  json["warnings"] = outcome.info.warnings;
  json["unsettled"] = outcome.unsettled;
  json["breaks"] = BreaksJson(outcome.breaks);
  if (summary.has_report()) json["report"] = ReportJson(summary.report());
  json["ids"] = outcome.info.ids;
  return json.dump();
}

std::string StateWord(v1::JobState state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::JobState_Name(state), "JOB_STATE_"));
}

std::string JobText(const v1::Job& job) {
  Rows rows(16);
  rows.Add("job", job.id());
  rows.Add("label", Printable(job.label()));
  rows.Add("owner", Printable(job.owner()));
  rows.Add("project", Printable(job.project()));
  rows.Add("state", StateWord(job.state()) + (job.cached() ? ", sharing another job's bake" : ""));
  rows.Add(job.state() == v1::JOB_STATE_QUEUED ? "held up" : "error", job.error().message());
  rows.Add("priority", job.priority() == 0 ? "" : absl::StrCat(job.priority()));
  rows.Add("bodies", absl::StrCat(job.body_count()));
  rows.Add("frames", absl::StrFormat("%d to %d; %d of %d solved in %.2f s", job.first_frame(),
                                     std::int64_t{job.first_frame()} + job.frame_count() - 1, job.solved_frames(),
                                     job.frame_count(), job.solve_seconds()));
  if (job.state() == v1::JOB_STATE_SUCCEEDED) {
    rows.Add("settled", job.settled() ? absl::StrCat("at frame ", job.settled_frame()) : "no");
  }
  rows.Add("checksum", job.checksum());
  rows.Add("solver revision", absl::StrCat(job.solver_revision()));
  rows.Add("on disk", server::FormatBytes(static_cast<double>(job.stored_bytes())));
  rows.Add("created", UtcTime(job.create_time()));
  rows.Add("expires", job.has_expire_time() ? UtcTime(job.expire_time()) : "");
  return rows.text();
}

std::string JobJson(const v1::Job& job) { return ToJson(job).dump(); }

std::string SubmissionJson(const v1::Job& job, bool until_settled) {
  OrderedJson json = ToJson(job);
  json["until_settled"] = until_settled;
  return json.dump();
}

std::string JobsTable(const std::vector<v1::Job>& jobs) {
  if (jobs.empty()) return "No jobs.";
  int id_width = 0;
  int owner_width = 0;
  for (const v1::Job& job : jobs) {
    id_width = std::max(id_width, static_cast<int>(job.id().size()));
    owner_width = std::max(owner_width, static_cast<int>(Printable(job.owner()).size()));
  }
  const auto owner_cell = [owner_width](const std::string& owner) {
    constexpr int kHeadingWidth = 5;
    return owner_width == 0 ? "" : absl::StrFormat("%-*s  ", std::max(owner_width, kHeadingWidth), owner);
  };
  constexpr absl::string_view kRow = "%-*s  %-9s  %11s  %7s  %-20s  %s%s";
  std::string text =
      absl::StrFormat(kRow, id_width, "JOB", "STATE", "FRAMES", "BODIES", "CREATED", owner_cell("OWNER"), "LABEL");
  for (const v1::Job& job : jobs) {
    text += '\n' + absl::StrFormat(kRow, id_width, job.id(), StateWord(job.state()),
                                   absl::StrCat(job.solved_frames(), "/", job.frame_count()),
                                   absl::StrCat(job.body_count()), UtcTime(job.create_time()),
                                   owner_cell(Printable(job.owner())), Printable(job.label()));
  }
  return text;
}

std::string JobsJson(const std::vector<v1::Job>& jobs) {
  OrderedJson list = OrderedJson::array();
  for (const v1::Job& job : jobs) list.push_back(ToJson(job));
  return OrderedJson{{"jobs", list}}.dump();
}

std::string ValidationLine(const v1::ValidateSceneResponse& answer) {
  return absl::StrCat("Valid: ", Count(answer.body_count(), "body", "bodies"), " over ",
                      Count(answer.frame_count(), "frame", "frames"),
                      answer.warnings().empty() ? "" : ", with " + Count(answer.warnings_size(), "warning", "warnings"),
                      answer.cached() ? "; the server has already baked it." : ".");
}

std::string ValidationJson(const v1::ValidateSceneResponse& answer) {
  return OrderedJson{{"frames", answer.frame_count()},
                     {"bodies", answer.body_count()},
                     {"bake_key", answer.bake_key()},
                     {"cached", answer.cached()},
                     {"warnings", std::vector(answer.warnings().begin(), answer.warnings().end())}}
      .dump();
}

std::string InfoText(const v1::ServerInfo& info) {
  Rows rows(24);
  rows.Add("name", info.name());
  rows.Add("version",
           absl::StrCat(info.version(), ", solver revision ", info.solver_revision(), " on ", info.vector_target()));
  rows.Add("workers", absl::StrCat(info.workers(), ", with ", Count(info.threads(), "thread", "threads")));
  if (info.farm()) {
    rows.Add("farm", absl::StrCat(Count(info.servers(), "server", "servers"), ", with ",
                                  Count(info.farm_workers(), "worker", "workers")));
  }
  rows.Add("bakes", absl::StrCat(info.running_bakes(), " running, ", info.queued_bakes(), " queued"));
  rows.Add("store", server::FormatBytes(static_cast<double>(info.stored_bytes())) + PlaceOfStore(info));
  rows.Add("not serving", info.trouble());
  rows.Add("owner", Printable(info.owner()));
  rows.Add("role", info.role());
  rows.Add("project", Printable(info.project()));
  rows.Add("limits", "(for a time, the quota or memory, 0 means no limit)");
  const OrderedJson limits = ToJson(info.limits());
  for (const auto& [name, value] : limits.items()) {
    rows.Add("  " + name, name.ends_with("_bytes")     ? server::FormatBytes(value)
                          : name.ends_with("_seconds") ? server::FormatSeconds(value)
                                                       : value.dump());
  }
  return rows.text();
}

std::string InfoJson(const v1::ServerInfo& info) {
  return OrderedJson{{"name", info.name()},
                     {"version", info.version()},
                     {"solver_revision", info.solver_revision()},
                     {"vector_target", info.vector_target()},
                     {"workers", info.workers()},
                     {"threads", info.threads()},
                     {"durable", info.durable()},
                     {"farm", info.farm()},
                     {"servers", info.servers()},
                     {"farm_workers", info.farm_workers()},
                     {"running_bakes", info.running_bakes()},
                     {"queued_bakes", info.queued_bakes()},
                     {"stored_bytes", info.stored_bytes()},
                     {"trouble", info.trouble()},
                     {"owner", info.owner()},
                     {"role", info.role()},
                     {"project", info.project()},
                     {"limits", ToJson(info.limits())}}
      .dump();
}

}  // namespace tumble::client
