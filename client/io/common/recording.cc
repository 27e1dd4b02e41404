#include "client/io/common/recording.h"

#include <algorithm>
#include <utility>

#include "client/io/common/files.h"
#include "solver/geometry/key_track.h"
#include "solver/math/assert.h"

namespace tumble::client {
namespace {

constexpr int kBodiesPerPage = 64;
constexpr std::size_t kMinChangesPerRun = 200'000;  // 26 MB.

}  // namespace

void Recording::Add(const Frame& frame) {
  TUMBLE_ASSERT(times_.empty() || frame.matrices.size() == open_.size());
  open_.resize(frame.matrices.size());
  if (spool_ != nullptr && open_count_ >= ChangesPerRun()) CloseRun();
  auto fast = frame.spins.begin();
  for (int body = 0; body < std::ssize(open_); ++body) {
    const Vec3 spin = fast != frame.spins.end() && fast->body == body ? ToVec3((fast++)->angular_velocity) : Vec3{};
    std::vector<Change>& own = open_[body];
    if (!own.empty() && MatrixOf(own.back().placement) == frame.matrices[body] &&
        AsVector(own.back().spin) == AsVector(spin)) {
      continue;
    }
    own.push_back({body, sample_count(), ToAffine(frame.matrices[body]), spin});
    ++open_count_;
  }
  times_.push_back(frame.time);
}

// With at least two changes for each body, repeating them all at the start of a run at most doubles the file.
std::size_t Recording::ChangesPerRun() const { return std::max(kMinChangesPerRun, 2 * open_.size()); }

void Recording::CloseRun() {
  Run& run = runs_.emplace_back(Run{open_from_});
  for (std::size_t body = 0; body < open_.size(); ++body) {
    if (body % kBodiesPerPage == 0) run.pages.push_back({.offset = spool_->size()});
    spool_->Append(BytesOf(open_[body]));
    run.pages.back().count += open_[body].size();
    open_[body] = std::vector<Change>();
  }
  open_from_ = sample_count();
  open_count_ = 0;
}

// A reader that goes sample by sample looks at two runs, each of which can be half as long again as it was meant to be.
void Recording::Load(Page& page) const {
  for (; loaded_count_ > 3 * ChangesPerRun(); loaded_.pop_front()) {
    loaded_count_ -= loaded_.front()->count;
    loaded_.front()->changes = std::vector<Change>();
  }
  page.changes.resize(page.count);
  spool_->Read(page.offset, {reinterpret_cast<char*>(page.changes.data()), page.count * sizeof(Change)});
  loaded_.push_back(&page);
  loaded_count_ += page.count;
}

const Recording::Change& Recording::ChangeAt(int body, int sample) const {
  TUMBLE_ASSERT(body < std::ssize(open_) && sample >= 0 && sample < sample_count());
  if (sample >= open_from_) return *std::prev(std::ranges::upper_bound(open_[body], sample, {}, &Change::sample));
  Page& page = std::prev(std::ranges::upper_bound(runs_, sample, {}, &Run::first_sample))->pages[body / kBodiesPerPage];
  if (page.changes.empty()) Load(page);
  const auto order = [](const Change& change) { return std::pair(change.body, change.sample); };
  return *std::prev(std::ranges::upper_bound(page.changes, std::pair(body, sample), {}, order));
}

double Recording::TimeAt(double sample) const {
  TUMBLE_ASSERT(sample >= 0 && sample <= sample_count() - 1);
  const auto before = static_cast<int>(sample);
  return sample == before ? times_[before] : times_[before] + (sample - before) * (times_[before + 1] - times_[before]);
}

double Recording::SampleAt(double time) const {
  const auto next = static_cast<int>(std::ranges::lower_bound(times_, time - kTimeTolerance) - times_.begin());
  if (next == sample_count()) return next - 1;
  if (next == 0 || times_[next] <= time + kTimeTolerance) return next;
  return next - (times_[next] - time) / (times_[next] - times_[next - 1]);
}

std::vector<Affine> Recording::PathOf(int body, Vec3 origin) const {
  std::vector<Affine> path;
  path.reserve(times_.size());
  for (int sample = 0; sample < sample_count(); ++sample) {
    path.push_back(At(body, sample));
    path.back().origin -= origin;
  }
  return path;
}

Vec3 Recording::LocalOrigin(double near) const {
  Vec3 median = {};
  for (int axis = 0; axis < 3 && !open_.empty(); ++axis) {
    std::vector<double> starts;
    starts.reserve(open_.size());
    for (int body = 0; body < std::ssize(open_); ++body) starts.push_back(At(body, 0).origin[axis]);
    const auto middle = starts.begin() + std::ssize(starts) / 2;
    std::ranges::nth_element(starts, middle);
    median[axis] = std::abs(*middle) > near ? std::round(*middle) : 0;
  }
  return median;
}

}  // namespace tumble::client
