#include "client/cli/take.h"

#include <absl/strings/str_cat.h>

#include <utility>

#include "client/cli/common.h"
#include "client/cli/report.h"
#include "client/io/takes/keeps.h"
#include "client/io/takes/replay_builder.h"
#include "proto/common/try.h"
#include "proto/convert/convert_scene.h"

namespace tumble::client {
namespace {

// An id is 32 hexadecimal digits, after the name of its server if that has one.
bool IsJobId(const std::string& text) {
  constexpr std::size_t kDigits = 32;
  const std::string digits = text.substr(text.rfind('-') + 1);
  return digits.size() == kDigits && digits.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

absl::Status Take::Keep(const Flags& flags, LoadedScene& loaded, const std::stop_token& stop) {
  if (flags.take.empty()) return absl::OkStatus();
  TUMBLE_TRY_ASSIGN(const Scene scene, AddErrorSource(ConvertWithoutReplays(loaded.scene), flags));
  TUMBLE_TRY_ASSIGN(const Scene plain, AddErrorSource(WithPieces(scene, stop), flags));
  TUMBLE_TRY_ASSIGN(const std::vector<KeepRule> rules, MatchKeeps(flags.keeps, scene, plain));
  ReplayBuilder builder(plain, rules, stop);
  std::vector<std::string> warnings;
  absl::Status status = IsJobId(flags.take) ? ReadJob(flags, builder, stop) : ReadFile(flags, plain, builder, warnings);
  if (status.ok()) status = builder.AddTo(loaded.scene, warnings);
  if (!status.ok()) return {status.code(), absl::StrCat("--take ", flags.take, ": ", status.message())};
  for (const std::string& warning : warnings) {
    Warn(flags.subject + loaded.warnings.emplace_back(absl::StrCat("--take ", flags.take, ": ", warning)));
  }
  return absl::OkStatus();
}

absl::Status Take::ReadJob(const Flags& flags, BakeReceiver& receiver, const std::stop_token& stop) {
  TUMBLE_TRY_ASSIGN(Cache* const cache, backend_.OpenCache());
  if (cache == nullptr && flags.connect.server.empty()) {
    return absl::InvalidArgumentError("is a job's id; give the --server or the --cache that has the job");
  }
  if (cache != nullptr) cache->Hold(flags.take);
  TUMBLE_TRY_ASSIGN(const Client client, cache != nullptr ? cache->client() : backend_.OpenServer());
  const absl::StatusOr<v1::Job> job = client.GetJob(flags.take, stop);
  if (absl::IsNotFound(job.status())) return absl::InvalidArgumentError(job.status().message());
  Flags without_scene = flags;  // No error below is about the scene.
  without_scene.scene.clear();
  TUMBLE_TRY(AddErrorSource(job.status(), without_scene));
  if (job->state() != v1::JOB_STATE_SUCCEEDED) {
    return absl::InvalidArgumentError("a take must be a job that has succeeded, but this one's state is " +
                                      StateWord(job->state()));
  }
  v1::StreamJobRequest request;
  request.set_job_id(flags.take);
  return AddErrorSource(client.StreamJob(request, receiver, stop).status(), without_scene);
}

absl::Status Take::ReadFile(const Flags& flags, const Scene& scene, BakeReceiver& receiver,
                            std::vector<std::string>& warnings) {
  if (!file_) {
    TUMBLE_TRY_ASSIGN(file_, TakeFile::Open(flags.take));
  }
  return file_->Read(scene, receiver, warnings);
}

}  // namespace tumble::client
