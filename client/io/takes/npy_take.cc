// A .npy file has only matrices. So this checks all that they can tell about whether it is a take of this scene.
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <sys/stat.h>

#include <array>
#include <cmath>

#include "client/io/takes/take_file.h"
#include "proto/common/try.h"
#include "solver/scene/derived.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

struct NpyShape {
  int samples = 0;
  int bodies = 0;
};

absl::Status NeedsIdsAndTimes(const std::string& problem) {
  return absl::InvalidArgumentError(problem +
                                    "; a .npy file has no ids or times, so for a scene that has changed in this way, "
                                    "give the take as .jsonl, .csv or a job");
}

// Reads the header of NumPy's format 1.0, and checks the size of the file against it.
absl::StatusOr<NpyShape> ReadNpyHeader(std::FILE* file) {
  std::string start(10, '\0');
  if (std::fread(start.data(), start.size(), 1, file) != 1 || !start.starts_with("\x93NUMPY\x01")) {
    return absl::InvalidArgumentError("is not a NumPy file");
  }
  std::string header(static_cast<unsigned char>(start[8]) + 256 * static_cast<unsigned char>(start[9]), '\0');
  if (std::fread(header.data(), header.size(), 1, file) != 1) return absl::InvalidArgumentError("is cut short");
  const std::vector<std::string> parts = absl::StrSplit(header, absl::ByAnyChar("()"));
  const std::vector<std::string> sizes = absl::StrSplit(parts.size() == 3 ? parts[1] : "", ',');
  NpyShape shape;
  if (!absl::StrContains(header, "'descr': '<f8'") || !absl::StrContains(header, "'fortran_order': False") ||
      sizes.size() != 3 || !absl::SimpleAtoi(sizes[0], &shape.samples) || !absl::SimpleAtoi(sizes[1], &shape.bodies) ||
      sizes[2] != " 16" || shape.samples < 1 || shape.bodies < 0) {
    return absl::InvalidArgumentError(
        "does not hold a bake's matrices, which are float64 in C order with the shape (frames, bodies, 16)");
  }
  struct stat info = {};
  fstat(fileno(file), &info);
  const double expected = static_cast<double>(shape.samples) * shape.bodies * sizeof(Matrix);
  const auto found = static_cast<double>(info.st_size - std::ssize(start) - std::ssize(header));
  if (found == expected) return shape;
  return absl::InvalidArgumentError(found < expected ? "is cut short" : "is longer than its header says");
}

absl::Status CheckNpyShape(const NpyShape& shape, const Settings& settings, std::size_t bodies) {
  if (std::cmp_not_equal(shape.bodies, bodies)) {
    return NeedsIdsAndTimes(absl::StrCat("its number of bodies is ", shape.bodies, ", but the scene's is ", bodies));
  }
  if (shape.samples == SampleCount(settings)) return absl::OkStatus();
  const bool has_other_samples = (shape.samples - 1) % settings.samples != 0 || shape.samples == FrameCount(settings);
  if (!has_other_samples && (settings.retime.empty() || settings.until_settled)) return absl::OkStatus();
  return NeedsIdsAndTimes(
      absl::StrCat("has ", shape.samples, " rows, but the scene's samples and retime give ", SampleCount(settings)));
}

absl::Status CheckNpyStart(const Scene& scene, std::span<const Matrix> matrices, std::vector<std::string>& warnings) {
  std::vector<std::string_view> moved;
  for (std::size_t i = 0; i < scene.bodies.size(); ++i) {
    const Body& body = scene.bodies[i];
    if (!IsSamePlacement(PlacementAt(body, scene.settings.from_time), matrices[i])) moved.push_back(body.id);
  }
  if (moved.empty()) return absl::OkStatus();
  const std::string problem = absl::StrCat("its first frame differs from the scene's for ", moved.size(), " of ",
                                           scene.bodies.size(), " bodies, such as ", Quote(moved[0]));
  if (2 * moved.size() > scene.bodies.size()) return NeedsIdsAndTimes(problem);
  warnings.push_back(problem + "; check that it is a take of this scene");
  return absl::OkStatus();
}

// A take with another number of rows is either of another length, or of the same length at another rate. Bodies in free
// fall tell which, since their second differences are gravity times the square of the interval.
class RateCheck {
 public:
  RateCheck(const Settings& settings, int samples)
      : gravity_(GravityOf(settings)),
        own_interval_(1 / (settings.fps * settings.samples)),
        other_interval_((EndTime(settings) - settings.from_time) / std::max(1, samples - 1)) {}

  void Add(std::span<const Matrix> matrices) {
    std::ranges::rotate(origins_, origins_.begin() + 1);
    origins_[2].resize(matrices.size());
    std::ranges::transform(matrices, origins_[2].begin(), Origin);
    for (std::size_t body = 0; body < origins_[0].size(); ++body) {
      const Vec3 change = origins_[2][body] - origins_[1][body] * 2 + origins_[0][body];
      own_falls_ += IsFall(change, own_interval_) ? 1 : 0;
      other_falls_ += IsFall(change, other_interval_) ? 1 : 0;
    }
  }

  bool HasOtherRate() const { return own_falls_ == 0 && other_falls_ >= kMinFalls; }

 private:
  static constexpr int kMinFalls = 3;
  static constexpr double kTolerance = 0.02;  // The rates 24 and 25 differ by four times this.

  bool IsFall(Vec3 change, double interval) const {
    const Vec3 expected = gravity_ * (interval * interval);
    return Length(change - expected) < kTolerance * Length(expected);
  }

  Vec3 gravity_;
  double own_interval_;
  double other_interval_;
  std::array<std::vector<Vec3>, 3> origins_;  // In the last three samples.
  std::int64_t own_falls_ = 0;
  std::int64_t other_falls_ = 0;
};

}  // namespace

absl::Status ReadNpyTake(std::FILE* file, const Scene& scene, BakeReceiver& receiver,
                         std::vector<std::string>& warnings) {
  const Settings& settings = scene.settings;
  BakeInfo info = {.ids = OutputIds(scene), .first_frame = settings.first_frame, .samples = settings.samples};
  TUMBLE_TRY_ASSIGN(const NpyShape shape, ReadNpyHeader(file));
  TUMBLE_TRY(CheckNpyShape(shape, settings, info.ids.size()));
  info.frame_count = (shape.samples - 1) / settings.samples + 1;
  const bool has_other_length = shape.samples != SampleCount(settings) && !settings.until_settled;
  TUMBLE_TRY(receiver.Begin(info));
  RateCheck rate(settings, shape.samples);
  std::vector<Matrix> matrices(info.ids.size());
  for (int i = 0; i < shape.samples; ++i) {
    if (!matrices.empty() && std::fread(matrices.data(), sizeof(Matrix), matrices.size(), file) != matrices.size()) {
      return absl::InvalidArgumentError("cannot be read to its end");
    }
    if (i == 0 && SampleTime(settings, 0) == settings.from_time) TUMBLE_TRY(CheckNpyStart(scene, matrices, warnings));
    if (has_other_length) rate.Add(matrices);
    TUMBLE_TRY(receiver.Receive({.number = settings.first_frame + i / settings.samples,
                                 .time = SampleTime(settings, i),
                                 .matrices = matrices,
                                 .sample = i % settings.samples}));
  }
  if (rate.HasOtherRate()) {
    return absl::InvalidArgumentError(absl::StrCat("has ", shape.samples, " rows where the scene has ",
                                                   SampleCount(settings),
                                                   ", and its bodies fall as they would with another fps or samples"));
  }
  if (has_other_length) {
    warnings.push_back(absl::StrCat("has ", info.frame_count, " frames and the scene has ", FrameCount(settings),
                                    "; a .npy file has no times, so check that it has the scene's fps and samples"));
  }
  return receiver.End(info);
}

}  // namespace tumble::client
