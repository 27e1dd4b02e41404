#include "server/jobs/fair_share.h"

#include <algorithm>
#include <tuple>

namespace tumble::server {
namespace {

// Which of its account's workers a bake has or would get, and how urgent it is. The lower comes first.
std::pair<std::int64_t, std::int64_t> Standing(const Bake& bake, const Load& load) {
  return {load.Of(bake.account).share + (bake.IsHeld() ? 0 : 1), -std::int64_t{bake.demand.priority}};
}

bool Outranks(const Bake& head, const Bake& running, bool by_age, const Load& load) {
  if (head.account != running.account) return Standing(head, load) < Standing(running, load);
  if (head.demand.priority != running.demand.priority) return head.demand.priority > running.demand.priority;
  return by_age && head.demand.first_job < running.demand.first_job;
}

}  // namespace

void SortByTurn(std::vector<Bake>& heads, const Load& load) {
  std::ranges::sort(heads, {}, [&load](const Bake& bake) {
    return std::tuple(bake.suspect, Standing(bake, load), bake.retrying, load.Of(bake.account).claimed_at,
                      bake.demand.first_job);
  });
}

std::optional<std::vector<int>> ChooseToPreempt(const Bake& head, Capacity free, std::span<const Bake> running,
                                                Load load) {
  // Age keeps small bakes from starving a large one of memory, and gives a bake whose server died its worker back. If
  // it always counted, each preempted bake would preempt a younger one on another server.
  const bool by_age = !head.retrying && (free.workers > 0 || head.crashes > 0);
  const auto place = [&](int index) {
    return std::pair(Standing(running[index], load), running[index].demand.first_job);
  };
  std::vector<int> chosen;
  while (!free.Fits(head.memory_needed)) {
    std::optional<int> last;
    for (int index = 0; index < std::ssize(running); ++index) {
      if (std::ranges::count(chosen, index) > 0 || !Outranks(head, running[index], by_age, load)) continue;
      if (!last || place(*last) < place(index)) last = index;
    }
    if (!last || head.suspect) return std::nullopt;
    chosen.push_back(*last);
    free.Return(running[*last].memory_needed);
    --load.accounts[running[*last].account].share;
  }
  return chosen;
}

}  // namespace tumble::server
