#include "solver/dynamics/island/partitioner.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tumble {
namespace {

constexpr int kMinBodiesPerPartition = 64;
constexpr double kBodyWork = 1;    // The work of moving a body, in units of one contact's.
constexpr double kPlainWork = 2;   // That of a plain body, which has two contacts.
constexpr double kUpdateWork = 3;  // That of a contact's updates and impacts in a substep, in units of one solve.
constexpr double kMaxWholeShare = 0.125;  // An island with less of a partition's work stays whole.
constexpr double kMaxImbalance = 1.04;    // The busiest partition's work, as a multiple of the mean.
constexpr double kWorkTolerance = 16;     // Excess work that is tolerated on top of kMaxImbalance.
constexpr int kCheckFrames = 2;           // How often the balance is checked.
constexpr int kRedrawFrames = 8;          // Even balanced partitions are redrawn this often, because their bodies mix.
constexpr double kVerticalWeight = 0.2;   // How much the spread along gravity counts when choosing an axis to split.

}  // namespace

void Partitioner::Update(std::span<const int> roots) {
  TUMBLE_ASSERT(context_.steps % context_.settings.substeps == 0);
  TUMBLE_ASSERT(contacts_.impact_candidates.Total(kMaxPartitions) == contacts_.impact_candidates[0].size());
  const std::span<const int> awake = awake_set_.Awake();
  const std::int64_t frame = context_.steps / context_.settings.substeps;
  if (frame % kCheckFrames != 0 && context_.partitions > 1 && context_.partitions <= context_.pool.size()) return;
  double work = 0;
  for (const int body : context_.pool.size() > 1 ? awake : std::span<const int>()) work += WorkOf(body);
  const double per_body = std::max(work / std::max<double>(std::ssize(awake), 1), kPlainWork);
  context_.few_items = static_cast<std::size_t>(std::ceil(StepContext::kFewItems * kPlainWork / per_body));
  const auto plain_bodies = static_cast<int>(static_cast<double>(awake.size()) * per_body / kPlainWork);
  const int partitions =
      std::clamp(plain_bodies / kMinBodiesPerPartition, 1, std::min(context_.pool.size(), kMaxPartitions));
  const int partitions_before = std::exchange(context_.partitions, partitions);
  if (partitions == 1 && partitions_before == 1) return;

  contacts_.ReservePartitions(partitions);
  ListItems(awake, roots, work);
  const bool due = partitions != partitions_before || frame % kRedrawFrames == 0;
  moved_.clear();
  for (std::vector<Item>& items : sets_) {
    if (!due && IsBalanced(items)) continue;
    for (Item& item : items) item.position = bodies_.motion[item.body].displacement.position;
    Bisect(items, 0, partitions);
  }
  for (const int body : awake) {
    if (const int leader = islands_[roots[body]].leader; leader != kNone) Assign(body, bodies_.partition[leader]);
  }
  for (int body = 0; partitions < partitions_before && body < bodies_.size(); ++body) {
    if (bodies_.partition[body] >= partitions) Assign(body, 0);
  }
  for (const int body : moved_) contacts_.ForEachOwnedBy(body, [&](int contact) { contacts_.Repartition(contact); });
  context_.ForEachPartition(awake.size(), [this](int partition) { contacts_.RefreshNeighbours(partition); });
  if (!moved_.empty() || partitions != partitions_before) awake_set_.InvalidateLists();
}

inline double Partitioner::WorkOf(int body) const {
  return (kBodyWork + contacts_.CountOf(body) / 2.0) * (awake_set_.MultiplierOf(body) + kUpdateWork) /
         (1 + kUpdateWork);
}

void Partitioner::ListItems(std::span<const int> awake, std::span<const int> roots, double total) {
  islands_.resize(bodies_.size());
  for (const int body : awake) islands_[roots[body]] = {};
  for (const int body : awake) {
    islands_[roots[body]].work += WorkOf(body);
    ++islands_[roots[body]].bodies;
  }
  for (std::vector<Item>& items : sets_) items.clear();
  for (const int body : awake) {
    Island& island = islands_[roots[body]];
    const int multiplier = awake_set_.MultiplierOf(body);
    if (island.bodies >= kMinBodiesPerPartition && island.work * context_.partitions > kMaxWholeShare * total) {
      sets_[RankOf(multiplier)].push_back({{}, WorkOf(body), body});
    } else if (island.leader == kNone) {
      island.leader = body;
      sets_[IsFine(multiplier) ? RankOf(multiplier) : 0].push_back({{}, island.work, body});
    }
  }
}

bool Partitioner::IsBalanced(std::span<const Item> items) const {
  std::array<double, kMaxPartitions> work{};
  double total = 0;
  for (const Item& item : items) {
    work[bodies_.partition[item.body]] += item.work;
    total += item.work;
  }
  return std::ranges::max(work) <= kMaxImbalance * total / context_.partitions + kWorkTolerance;
}

// Recursive coordinate bisection. The weighted median is found by repeated halving, which takes linear time.
void Partitioner::Bisect(std::span<Item> items, int first_partition, int partitions) {
  if (partitions == 1 || items.empty()) {
    for (const Item& item : items) Assign(item.body, first_partition);
    return;
  }
  const auto work_of = [](std::span<const Item> some) {
    double work = 0;
    for (const Item& item : some) work += item.work;
    return work;
  };
  const int axis = SplitAxis(items);
  const int lower_partitions = partitions / 2;
  double wanted = work_of(items) * lower_partitions / partitions;
  std::span<Item> undecided = items;
  while (undecided.size() > 1) {
    const std::span<Item> half = undecided.first(undecided.size() / 2);
    std::ranges::nth_element(undecided, undecided.begin() + std::ssize(half), {},
                             [axis](const Item& item) { return std::pair(item.position[axis], item.body); });
    const double work = work_of(half);
    undecided = work > wanted ? half : undecided.subspan(half.size());
    if (work <= wanted) wanted -= work;
  }
  const std::size_t cut = undecided.data() - items.data();
  Bisect(items.first(cut), first_partition, lower_partitions);
  Bisect(items.subspan(cut), first_partition + lower_partitions, partitions - lower_partitions);
}

// The axis of the widest spread. Bodies fall through a horizontal cut, so a vertical one is preferred. Later axes are
// favoured slightly, because scenes tend to be numbered along X first, and consecutive bodies share cache lines.
int Partitioner::SplitAxis(std::span<const Item> items) const {
  Vec3 sum{};
  for (const Item& item : items) sum += item.position;
  Vec3 spread{};
  for (const Item& item : items) spread += Abs(item.position - sum / static_cast<double>(items.size()));
  const Vec3 down = Abs(NormalizedOr(context_.settings.gravity, {}));
  return LargestAxis(Scale(Scale(spread, Replicate(1) - down * (1 - kVerticalWeight)), {1, 1.2, 1.4}));
}

void Partitioner::Assign(int body, int partition) {
  TUMBLE_ASSERT(partition >= 0 && partition < context_.partitions);
  if (std::exchange(bodies_.partition[body], partition) != partition) moved_.push_back(body);
}

}  // namespace tumble
