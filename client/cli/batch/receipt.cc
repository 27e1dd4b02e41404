#include "client/cli/batch/receipt.h"

#include <fstream>
#include <system_error>

#include "client/io/common/atomic_file.h"
#include "client/sdk/verdict/report_json.h"

namespace tumble::client {
namespace {

using Json = nlohmann::ordered_json;

std::filesystem::path ReceiptPath(const Plan& plan, const Task& task) {
  return plan.folder / (task.name + ".result.json");
}

// By format. That of a file which is not there is null.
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

Receipt Believe(const Json& stored, const Json& sizes) {
  if (stored.contains("error")) {
    const auto code = stored.at("error").at("code").get<absl::StatusCode>();
    if (code == absl::StatusCode::kOk) return {};
    return {Receipt::State::kFailed, {code, stored.at("error").at("message").get<std::string>()}};
  }
  for (const auto& [format, size] : sizes.items()) {
    if (size.is_null() || stored.at("sizes").at(format) != size) return {};
  }
  const Json& summary = stored.at("summary");
  if (!summary.at("settled").is_boolean() || !summary.at("checksum").is_string()) return {};
  return {.state = Receipt::State::kBaked, .summary = summary};
}

}  // namespace

std::optional<v1::Report> Receipt::Report() const {
  return summary.contains("report") ? ReportFromJson(summary["report"]) : std::nullopt;
}

Receipt ReadReceipt(const Plan& plan, const Task& task, const std::string& fingerprint) {
  try {
    const Json stored = Json::parse(std::ifstream(ReceiptPath(plan, task)));
    return stored.at("fingerprint") == fingerprint ? Believe(stored, OutputSizes(plan, task)) : Receipt();
  } catch (const std::exception&) {
    return {};
  }
}

absl::Status WriteReceipt(const Plan& plan, const Task& task, const std::string& fingerprint, const Receipt& receipt) {
  Json stored = {{"fingerprint", fingerprint}};
  if (receipt.state == Receipt::State::kFailed) {
    stored["error"] = {{"code", receipt.failure.code()}, {"message", std::string(receipt.failure.message())}};
  } else {
    stored["sizes"] = OutputSizes(plan, task);
    stored["summary"] = receipt.summary;
  }
  return WriteWholeFile(ReceiptPath(plan, task), stored.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

absl::Status RemoveReceipt(const Plan& plan, const Task& task) {
  std::error_code error;
  const std::filesystem::path path = ReceiptPath(plan, task);
  std::filesystem::remove(path, error);
  return error ? absl::UnknownError("cannot replace " + path.string() + ": " + error.message()) : absl::OkStatus();
}

}  // namespace tumble::client
