// Fills a farm's queue, drains it with many servers of one worker each, and prints as JSON how long their claims took.
// Each is the real Scheduler on connections of its own, with its heartbeat and its polls. Only the bakes are simulated.
//   queue_load DATABASE_URL WORKERS JOBS BAKE_MILLISECONDS
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>

#include "proto/common/try.h"
#include "server/farm/postgres_engine.h"
#include "server/jobs/scheduler.h"

namespace tumble::server {
namespace {

constexpr int kProjects = 10;
constexpr auto kPoll = std::chrono::milliseconds(200);
constexpr int kPollsPerHeartbeat = 5;

absl::Status FillQueue(Catalog& catalog, int jobs) {
  constexpr int kJobsPerCommit = 100;
  for (int first = 1; first <= jobs; first += kJobsPerCommit) {
    TUMBLE_TRY(catalog.Change([&](Transaction& change) -> absl::Status {
      for (int number = first; number < std::min(first + kJobsPerCommit, jobs + 1); ++number) {
        Bake& bake = change.Add({{.number = number,
                                  .scene_digest = RandomId(),
                                  .revision = SolverRevision(),
                                  .account = "project " + std::to_string(number % kProjects)}});
        TUMBLE_TRY(change.AddJob(bake, {{.id = RandomId(), .priority = number % 3, .created_at = UtcNow()}}).status());
      }
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

class SimulatedServer {
 public:
  explicit SimulatedServer(std::unique_ptr<Engine> engine) : catalog_(std::move(engine)) {
    catalog_.SetListener([this](const Delta& delta) { scheduler_.Apply(delta); });
  }

  // Bakes until `left` is 0. It times each claim from the end of a bake to the start of the next.
  absl::Status Work(std::atomic<int>& left, int bake_milliseconds, int seed) {
    std::mt19937 random(seed);
    std::uniform_int_distribution<int> duration(bake_milliseconds / 2, bake_milliseconds * 3 / 2);
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 2000));  // Servers do not start in step.
    TUMBLE_TRY(membership_.Renew());
    while (left > 0) {
      const std::shared_ptr<Attempt> attempt = std::exchange(started_, nullptr);
      TUMBLE_TRY(Wait(attempt == nullptr ? kPoll : std::chrono::milliseconds(duration(random))));
      if (attempt == nullptr) continue;
      TUMBLE_TRY(Conclude(*attempt, left));
      const Clock::time_point start = Clock::now();
      scheduler_.End(attempt);
      if (started_ != nullptr)
        claims_.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
    return absl::OkStatus();
  }

  const std::vector<double>& claims() const { return claims_; }  // In milliseconds.
  int preempted() const { return preempted_; }

 private:
  absl::Status Wait(Clock::duration time) {
    const Clock::time_point end = Clock::now() + time;
    for (; next_poll_ < end; next_poll_ = Clock::now() + kPoll) {
      std::this_thread::sleep_until(next_poll_);
      if (++polls_ % kPollsPerHeartbeat == 0) TUMBLE_TRY(membership_.Renew());
      TUMBLE_TRY(scheduler_.Poll());
    }
    std::this_thread::sleep_until(end);
    return absl::OkStatus();
  }

  // A bake that was preempted goes back to the queue.
  absl::Status Conclude(const Attempt& attempt, std::atomic<int>& left) {
    const bool finished = !attempt.IsEnding();
    TUMBLE_TRY(catalog_.ChangeHeld(attempt.lease(), [finished](Transaction&, Bake& bake) {
      if (bake.state != BakeState::kUnfinished) return absl::InternalError("a bake was claimed twice");
      if (finished) bake.state = BakeState::kSucceeded;
      bake.Release();
      return absl::OkStatus();
    }));
    if (finished) --left;
    preempted_ += finished ? 0 : 1;
    return absl::OkStatus();
  }

  const JobOptions options_;
  Catalog catalog_;
  MemoryBudget memory_{0};
  Membership membership_{catalog_, options_};
  std::shared_ptr<Attempt> started_;
  Scheduler scheduler_{options_, catalog_, membership_, memory_,
                       [this](const std::shared_ptr<Attempt>& attempt, LoadedScene) { started_ = attempt; }};
  Clock::time_point next_poll_;
  int polls_ = 0;
  int preempted_ = 0;
  std::vector<double> claims_;
};

absl::Status Measure(const std::string& url, int workers, int jobs, int bake_milliseconds) {
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Engine> engine, OpenPostgresEngine(url));
  Catalog catalog(std::move(engine));
  TUMBLE_TRY(catalog.WindClock());
  TUMBLE_TRY(FillQueue(catalog, jobs));
  std::vector<std::unique_ptr<SimulatedServer>> servers;
  for (int index = 0; index < workers; ++index) {
    TUMBLE_TRY_ASSIGN(engine, OpenPostgresEngine(url));
    servers.push_back(std::make_unique<SimulatedServer>(std::move(engine)));
  }
  std::atomic<int> left = jobs;
  std::vector<absl::Status> results(workers);
  std::vector<std::jthread> threads;
  threads.reserve(workers);
  const Clock::time_point start = Clock::now();
  for (int index = 0; index < workers; ++index) {
    threads.emplace_back([&, index] {
      results[index] = servers[index]->Work(left, bake_milliseconds, index);
      if (!results[index].ok()) left = 0;
    });
  }
  threads.clear();
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  std::vector<double> claims;
  int preempted = 0;
  for (int index = 0; index < workers; ++index) {
    TUMBLE_TRY(results[index]);
    preempted += servers[index]->preempted();
    claims.insert(claims.end(), servers[index]->claims().begin(), servers[index]->claims().end());
  }
  TUMBLE_TRY_ASSIGN(const Load load, catalog.ReadLoad());
  if (load.all.pending != 0) return absl::InternalError("the queue was not drained");
  std::cout << nlohmann::json{{"seconds", seconds}, {"preempted", preempted}, {"claim_milliseconds", claims}} << '\n';
  return absl::OkStatus();
}

}  // namespace
}  // namespace tumble::server

int main(int argc, char** argv) try {
  const absl::Status status =
      argc == 5 ? tumble::server::Measure(argv[1], std::stoi(argv[2]), std::stoi(argv[3]), std::stoi(argv[4]))
                : absl::InvalidArgumentError("usage: queue_load DATABASE_URL WORKERS JOBS BAKE_MILLISECONDS");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
