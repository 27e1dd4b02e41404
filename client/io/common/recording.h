#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <vector>

#include "client/io/common/affine.h"
#include "client/io/common/spool.h"
#include "client/sdk/bake_receiver.h"

namespace tumble::client {

// Holds a whole bake, to be read body by body or sample by sample. It stores a transform only when it changes. Samples
// are counted from 0. Reading is not safe from several threads.
class Recording {
 public:
  // From now on, keeps all but a few samples in a file in this folder. The other methods may then throw as Spool's do.
  void SpillTo(const std::filesystem::path& folder) { spool_ = std::make_unique<Spool>(folder); }

  void Add(const Frame& frame);

  int sample_count() const { return static_cast<int>(times_.size()); }
  const std::vector<double>& times() const { return times_; }  // What each sample shows, on the scene's clock.

  // The time that plays at a sample or between two, and the first place at which a time plays. Outside the recording,
  // that is its nearer end.
  double TimeAt(double sample) const;
  double SampleAt(double time) const;

  Affine At(int body, int sample) const { return ChangeAt(body, sample).placement; }

  // The angular velocity, or 0 if the body turns too slowly for the bake to have kept it.
  Vec3 SpinAt(int body, int sample) const { return ChangeAt(body, sample).spin; }

  // Returns a body's transform in every sample, with positions relative to `origin`.
  std::vector<Affine> PathOf(int body, Vec3 origin = {}) const;

  // Returns a point near the middle of the bodies, for 32-bit positions to be relative to. A coordinate is 0 if it is
  // within `near` metres of that. Within 128 m, a 32-bit position is accurate to 4e-6 m.
  Vec3 LocalOrigin(double near = 50) const;

 private:
  struct Change {
    int body;
    int sample;
    Affine placement;
    Vec3 spin;
  };

  // The changes of a few bodies during a few samples. So either order of reading needs only a few pages at a time.
  struct Page {
    std::vector<Change> changes;  // In order of body, and then of sample. Empty while the page is on disk alone.
    std::uint64_t offset = 0;
    std::size_t count = 0;
  };

  // Consecutive samples. Each body has a change at the first.
  struct Run {
    int first_sample;
    std::vector<Page> pages;
  };

  // The result is valid until the next call.
  const Change& ChangeAt(int body, int sample) const;
  void CloseRun();
  void Load(Page& page) const;
  std::size_t ChangesPerRun() const;

  std::vector<double> times_;
  std::vector<std::vector<Change>> open_;  // For each body, its changes since `open_from_`.
  int open_from_ = 0;
  std::size_t open_count_ = 0;
  std::unique_ptr<Spool> spool_;
  mutable std::vector<Run> runs_;  // Those before `open_from_`.
  mutable std::deque<Page*> loaded_;
  mutable std::size_t loaded_count_ = 0;
};

}  // namespace tumble::client
