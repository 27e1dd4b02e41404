#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace tumble {

// Runs loops that last microseconds. The caller works too, and waits only for blocks that a helper has begun, so a
// helper that the system has descheduled rarely holds it up.
class ThreadPool {
 public:
  static constexpr int kMaxThreads = 256;

  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { StopHelpers(); }

  // Counts the caller. Not while a loop runs.
  void Resize(int threads);
  int size() const { return size_; }

  // Each helper that starts from now on calls this first.
  void SetThreadStart(std::function<void()> start) { thread_start_ = std::move(start); }

  // Calls work(begin, end, thread) on ranges that cover [0, count) and begin at multiples of `grain`.
  template <class Work>
  void For(int count, int grain, const Work& work) {
    if (size_ == 1 || count <= grain) {
      if (count > 0) work(0, count, 0);
      return;
    }
    const auto call = [](const void* context, int begin, int end, int thread) {
      (*static_cast<const Work*>(context))(begin, end, thread);
    };
    Run({call, &work, count, grain});
  }

  // Calls work(track, stage) for each of up to size() tracks. A stage begins when all tracks have ended the one before.
  // A track stays on one thread, unless that falls behind. This costs far less than a For() a stage.
  template <class Work>
  void InStages(int tracks, int stages, const Work& work) {
    if (tracks == 1) {
      for (int stage = 0; stage < stages; ++stage) work(0, stage);
      return;
    }
    const auto call = [](const void* context, int track, int stage) {
      (*static_cast<const Work*>(context))(track, stage);
    };
    RunStages({call, &work, tracks, stages});
  }

 private:
  struct Loop {
    void (*call)(const void* context, int begin, int end, int thread);
    const void* context;
    int count;
    int grain;
  };

  struct Stages {
    void (*call)(const void* context, int track, int stage);
    const void* context;
    int tracks;
    int count;
  };

  // Counts of stages, from the pool's first. Other threads watch only the second, so a claim seldom leaves its core.
  struct Track {
    alignas(64) std::atomic<std::int64_t> claimed{0};
    alignas(64) std::atomic<std::int64_t> ended{0};
  };

  // The blocks a thread starts with, so that it meets the same data in each loop: `end << 32 | next`.
  struct alignas(64) Share {
    std::atomic<std::uint64_t> blocks{0};
  };

  void Run(const Loop& loop);
  void RunStages(const Stages& stages);
  void FollowStages(const Stages& stages, std::int64_t first, int home);
  bool TryStage(const Stages& stages, std::int64_t first, int track, int stage);
  void NoteFailure();
  void RunBlocks(int thread);
  void RunBlock(int block, int thread);
  void Help(int thread);
  void AwaitLoopAfter(std::uint64_t seen);
  void Announce();
  void StopHelpers();

  std::array<Share, kMaxThreads> shares_;
  std::array<Track, kMaxThreads> tracks_;
  alignas(64) std::int64_t stages_run_ = 0;
  alignas(64) std::atomic<int> unfinished_{0};
  alignas(64) std::atomic<std::uint64_t> loop_number_{0};
  Loop loop_{};
  int size_ = 1;
  std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::exception_ptr failure_;  // Guarded by mutex_ while a loop runs.
  std::function<void()> thread_start_;
  std::vector<std::thread> helpers_;
};

// Gathers what a parallel loop finds, in the order that one thread would have found it.
template <class T>
class Collector {
 public:
  // Calls find(index, found) for each index in [0, count), and appends all that was found to `all`.
  template <class Find>
  void Collect(ThreadPool& pool, int count, int grain, std::vector<T>& all, const Find& find) {
    const int blocks = (count + grain - 1) / grain;
    if (std::ssize(blocks_) < blocks) blocks_.resize(blocks);
    pool.For(count, grain, [&](int begin, int end, int) {
      std::vector<T>& found = begin == 0 ? all : blocks_[begin / grain].found;
      for (int index = begin; index < end; ++index) find(index, found);
    });
    for (int block = 1; block < blocks; ++block) {
      std::vector<T>& found = blocks_[block].found;
      all.insert(all.end(), found.begin(), found.end());
      found.clear();
    }
  }

 private:
  struct alignas(64) Block {
    std::vector<T> found;
  };
  std::vector<Block> blocks_;
};

}  // namespace tumble
