#include "client/cli/batch/results.h"

#include <fstream>
#include <system_error>

#include "client/io/common/files.h"
#include "solver/math/assert.h"

namespace tumble::client {
namespace {

using Json = nlohmann::ordered_json;

std::filesystem::path ResultPath(const Plan& plan, const Task& task) {
  return plan.folder / (task.name + ".result.json");
}

// Returns the size of each output, by format. A missing file's size is null.
Json OutputSizes(const Plan& plan, const Task& task) {
  Json sizes = Json::object();
  const std::vector<std::string> paths = plan.Outputs(task);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(paths[i], error);
    sizes[plan.formats[i]] = error ? Json() : Json(size);
  }
  return sizes;
}

// Throws if `stored` lacks a key or has a wrong type.
TaskResult ParseResult(const Json& stored, const Json& sizes) {
  if (stored.contains("error")) {
    const auto code = stored.at("error").at("code").get<absl::StatusCode>();
    if (code == absl::StatusCode::kOk) return {};
    return {TaskResult::State::kFailed, {code, stored.at("error").at("message").get<std::string>()}};
  }
  for (const auto& [format, size] : sizes.items()) {
    if (size.is_null() || stored.at("sizes").at(format) != size) return {};
  }
  const Json& summary = stored.at("summary");
  if (!summary.at("settled").is_boolean() || !summary.at("checksum").is_string()) return {};
  return {.state = TaskResult::State::kBaked, .summary = summary};
}

}  // namespace

std::optional<v1::Report> TaskResult::Report() const {
  return summary.contains("report") ? ReportFromJson(summary["report"]) : std::nullopt;
}

std::vector<std::string> TaskResult::UnmetGates(const Gates& gates) const {
  if (state != State::kBaked || !gates.Any()) return {};
  const std::optional<v1::Report> report = Report();
  return client::UnmetGates(gates, summary["settled"], report ? &*report : nullptr);
}

TaskResult ReadTaskResult(const Plan& plan, const Task& task, const std::string& fingerprint) {
  try {
    const Json stored = Json::parse(std::ifstream(ResultPath(plan, task)));
    TaskResult result =
        stored.at("fingerprint") == fingerprint ? ParseResult(stored, OutputSizes(plan, task)) : TaskResult();
    result.fingerprint = fingerprint;
    return result;
  } catch (const std::exception&) {
    return {.fingerprint = fingerprint};
  }
}

absl::Status WriteTaskResult(const Plan& plan, const Task& task, const TaskResult& result) {
  TUMBLE_ASSERT(result.state != TaskResult::State::kMissing);
  Json stored = {{"fingerprint", result.fingerprint}};
  if (result.state == TaskResult::State::kFailed) {
    stored["error"] = {{"code", result.failure.code()}, {"message", std::string(result.failure.message())}};
  } else {
    stored["sizes"] = OutputSizes(plan, task);
    stored["summary"] = result.summary;
  }
  return WriteWholeFile(ResultPath(plan, task), stored.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

absl::Status RemoveTaskResult(const Plan& plan, const Task& task) {
  std::error_code error;
  const std::filesystem::path path = ResultPath(plan, task);
  std::filesystem::remove(path, error);
  return error ? absl::UnknownError("cannot replace " + path.string() + ": " + error.message()) : absl::OkStatus();
}

}  // namespace tumble::client
