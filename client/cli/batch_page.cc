#include "client/cli/batch_page.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "client/cli/common.h"
#include "client/cli/task_runner.h"
#include "client/io/contact_sheet/contact_sheet.h"
#include "client/io/pieces.h"
#include "client/io/preview/preview.h"
#include "client/io/takes/take_file.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// These bound the time and the memory that the page adds to a batch of any size.
constexpr int kMaxListedTasks = 1000;
constexpr int kMaxDrawnTasks = 100;
constexpr std::int64_t kMaxDrawnMatrices = 5'000'000;  // For one task: its bodies times its frames.

// Records the first sample of each frame.
class FrameRecorder final : public BakeReceiver {
 public:
  FrameRecorder(const BakeInfo& expected, std::stop_token stop) : expected_(expected), stop_(std::move(stop)) {}

  absl::Status Begin(const BakeInfo& info) override {
    return info.ids == expected_.ids ? absl::OkStatus() : absl::DataLossError("its file has other bodies");
  }

  absl::Status Receive(const Frame& frame) override {
    if (frame.sample == 0) recording.Add(frame);
    return stop_.stop_requested() ? absl::CancelledError("interrupted") : absl::OkStatus();
  }

  absl::Status End(const BakeInfo& info) override {
    return info.frame_count == expected_.frame_count ? absl::OkStatus()
                                                     : absl::DataLossError("its file has other frames");
  }

  Recording recording;

 private:
  const BakeInfo& expected_;
  std::stop_token stop_;
};

// Rebuilds as much of a bake's outcome as a preview needs.
BakeOutcome OutcomeOf(const TaskResult& result, const Scene& scene) {
  BakeOutcome outcome;
  outcome.header.set_first_frame(scene.settings.first_frame);
  outcome.header.set_fps(scene.settings.fps);
  outcome.info = {OutputIds(scene), scene.settings.first_frame, result.summary.value("frames", 0)};
  outcome.summary.set_settled(result.summary.at("settled"));
  if (result.summary.contains("settled_frame")) outcome.summary.set_settled_frame(result.summary.at("settled_frame"));
  if (const std::optional<v1::Report> report = result.Report()) {
    *outcome.summary.mutable_report() = *report;
    outcome.breaks.assign(report->breaks().begin(), report->breaks().end());
  }
  return outcome;
}

absl::StatusOr<std::string> DrawFromTable(const std::string& path, LoadedScene loaded, const TaskResult& result,
                                          const std::stop_token& stop) {
  BakeInput input = {.source = loaded.graph};
  TUMBLE_TRY_ASSIGN(input.scene, ConvertWithoutReplays(loaded.scene));
  TUMBLE_TRY(CutPieces(input, stop));
  const BakeOutcome outcome = OutcomeOf(result, input.scene);
  FrameRecorder recorder(outcome.info, stop);
  std::vector<std::string> warnings;
  TUMBLE_TRY_ASSIGN(TakeFile file, TakeFile::Open(path));
  TUMBLE_TRY(file.Read(input.scene, recorder, warnings));
  input.scene.settings.samples = 1;
  return PreviewData({input, recorder.recording, outcome, warnings});
}

// Returns the data of a task's preview. An error says why it has none.
absl::StatusOr<std::string> DrawTask(const Plan& plan, const Task& task, const TaskResult& result, TaskScenes& scenes,
                                     const std::stop_token& stop) {
  if (result.summary.value("bodies", std::int64_t{0}) * result.summary.value("frames", 0) > kMaxDrawnMatrices) {
    return absl::OutOfRangeError("it is too large for this page");
  }
  const std::vector<std::string> paths = plan.Outputs(task);
  const auto path_of = [&](const char* format) {
    const auto found = std::ranges::find(plan.formats, format);
    return found == plan.formats.end() ? std::string() : paths[found - plan.formats.begin()];
  };
  if (const std::string path = path_of("html"); !path.empty()) {
    if (std::optional<std::string> data = PreviewDataIn(ReadWholeFile(path).value_or(""))) return *std::move(data);
  }
  for (const char* format : {"npy", "jsonl", "csv"}) {
    if (path_of(format).empty()) continue;
    TUMBLE_TRY_ASSIGN(LoadedScene loaded, scenes.SceneOf(task));
    return DrawFromTable(path_of(format), std::move(loaded), result, stop);
  }
  return absl::NotFoundError("add npy to --format to see it here");
}

SheetCaption CaptionOf(const Plan& plan, const Task& task, const TaskResult& result, const Gates& gates) {
  SheetCaption caption = {.task = task.number, .scene = task.scene, .name = task.name};
  for (std::size_t i = 0; i < plan.sweeps.size(); ++i) {
    caption.values.push_back(absl::StrCat(plan.sweeps[i].name, " = ", plan.sweeps[i].values[task.choices[i]].text));
  }
  if (result.state != TaskResult::State::kBaked) {
    caption.error = result.failure.ok() ? "it has not finished" : std::string(result.failure.message());
    return caption;
  }
  caption.formats = plan.formats;
  if (result.summary.contains("settled_frame")) caption.settled_frame = result.summary.at("settled_frame").get<int>();
  if (const std::optional<v1::Report> report = result.Report()) caption.findings = DescribeFindings(*report);
  caption.unmet_gates = result.UnmetGates(gates);
  return caption;
}

}  // namespace

void BatchPage::Add(const Task& task, const TaskResult& result) {
  if (task.number >= kMaxListedTasks) return;
  results_[task.number] = {.state = result.state, .failure = result.failure, .fingerprint = result.fingerprint};
}

absl::StatusOr<std::string> BatchPage::Write(const std::stop_token& stop) const {
  std::string path = plan_.folder / "results.html";
  if (std::ranges::count(plan_.formats, "html") > 0 && std::ranges::count(plan_.tasks, "results", &Task::name) > 0) {
    return absl::AlreadyExistsError(path + " is the preview of a scene with that name");
  }
  const std::vector<std::string>& inputs = flags_.batch.inputs;
  const std::string title = inputs[0] + (inputs.size() > 1 ? absl::StrCat(" and ", inputs.size() - 1, " more") : "");
  ContactSheet sheet(title, static_cast<int>(plan_.tasks.size()));
  TaskScenes scenes(plan_, flags_, false);
  for (const auto& [number, known] : results_) {
    const Task& task = plan_.tasks[number];
    const bool was_baked = known.state == TaskResult::State::kBaked;
    const TaskResult result = was_baked ? ReadTaskResult(plan_, task, known.fingerprint) : known;
    absl::StatusOr<std::string> picture = absl::OutOfRangeError("the page is full");
    if (result.state == TaskResult::State::kBaked && number < kMaxDrawnTasks && !sheet.is_full()) {
      picture = DrawTask(plan_, task, result, scenes, stop);
    }
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    sheet.Add(CaptionOf(plan_, task, result, flags_.gates), picture);
  }
  TUMBLE_TRY(sheet.Write(path));
  return path;
}

}  // namespace tumble::client
