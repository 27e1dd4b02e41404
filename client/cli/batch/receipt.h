// How a task ended, in a file beside its outputs. Tasks share nothing else, so any machine may run any of them.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "client/cli/batch/plan.h"
#include "tumble/v1/report.pb.h"

namespace tumble::client {

struct Receipt {
  enum class State : std::uint8_t { kMissing, kBaked, kFailed };

  State state = State::kMissing;
  absl::Status failure;
  nlohmann::ordered_json summary = nlohmann::ordered_json::object();  // As `bake --json` prints it.

  // The summary's, if it has one.
  std::optional<v1::Report> Report() const;
};

// `fingerprint` stands for all that went into the task. It is kMissing unless the file is sound and has the same one,
// and, if it was baked, each output is there at its size.
Receipt ReadReceipt(const Plan& plan, const Task& task, const std::string& fingerprint);

absl::Status WriteReceipt(const Plan& plan, const Task& task, const std::string& fingerprint, const Receipt& receipt);

// Call before the outputs change, or a crash could leave new ones under an old receipt.
absl::Status RemoveReceipt(const Plan& plan, const Task& task);

}  // namespace tumble::client
