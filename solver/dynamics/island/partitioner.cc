#include "solver/dynamics/island/partitioner.h"

#include <algorithm>
#include <array>
#include <utility>

namespace tumble {
namespace {

constexpr int kMinBodiesPerPartition = 64;
constexpr double kBodyWork = 1;  // In contacts.
constexpr double kMaxImbalance = 1.04;
constexpr double kSlightWork = 16;
constexpr int kFramesPerCut = 8;  // Even balanced zones blur as their bodies mix.
constexpr double kUprightShare = 0.2;

}  // namespace

void Partitioner::Update() {
  const std::span<const int> awake = awake_set_.Awake();
  const int partitions = std::clamp(static_cast<int>(awake.size()) / kMinBodiesPerPartition, 1,
                                    std::min(context_.pool.size(), kMaxPartitions));
  const int partitions_before = std::exchange(context_.partitions, partitions);
  if (partitions == 1 && partitions_before == 1) return;

  for (std::vector<Item>& items : multipliers_) items.clear();
  for (const int body : awake) {
    multipliers_[awake_set_.MultiplierOf(body)].push_back({{}, kBodyWork + contacts_.CountOf(body) / 2.0, body});
  }
  const bool due = partitions != partitions_before || context_.steps / context_.settings.substeps % kFramesPerCut == 0;
  moved_.clear();
  for (std::vector<Item>& items : multipliers_) {
    if (!due && IsBalanced(items)) continue;
    for (Item& item : items) item.position = bodies_.motion[item.body].displacement.position;
    Divide(items, 0, partitions);
  }
  for (int body = 0; partitions < partitions_before && body < bodies_.size(); ++body) {
    if (bodies_.partition[body] >= partitions) Assign(body, 0);
  }
  for (const int body : moved_) {
    contacts_.ForEachOf(body, [&](int contact, int) { contacts_.Repartition(contact); });
  }
  awake_set_.NotePartitions();
}

bool Partitioner::IsBalanced(std::span<const Item> items) const {
  std::array<double, kMaxPartitions> works{};
  double total = 0;
  for (const Item& item : items) {
    works[bodies_.partition[item.body]] += item.work;
    total += item.work;
  }
  return std::ranges::max(works) <= kMaxImbalance * total / context_.partitions + kSlightWork;
}

// Recursive bisection. The cut is found by halving too, which takes linear time.
void Partitioner::Divide(std::span<Item> items, int first_partition, int partitions) {
  if (partitions == 1 || items.empty()) {
    for (const Item& item : items) Assign(item.body, first_partition);
    return;
  }
  const auto work_of = [](std::span<const Item> some) {
    double work = 0;
    for (const Item& item : some) work += item.work;
    return work;
  };
  const int axis = AxisAcross(items);
  const int lower_partitions = partitions / 2;
  double wanted = work_of(items) * lower_partitions / partitions;
  std::span<Item> unsure = items;
  while (unsure.size() > 1) {
    const std::span<Item> half = unsure.first(unsure.size() / 2);
    std::ranges::nth_element(unsure, unsure.begin() + std::ssize(half), {},
                             [axis](const Item& item) { return std::pair(item.position[axis], item.body); });
    const double work = work_of(half);
    unsure = work > wanted ? half : unsure.subspan(half.size());
    if (work <= wanted) wanted -= work;
  }
  const std::size_t cut = unsure.data() - items.data();
  Divide(items.first(cut), first_partition, lower_partitions);
  Divide(items.subspan(cut), first_partition + lower_partitions, partitions - lower_partitions);
}

// The axis of the widest spread. Bodies fall through a level cut, so an upright one is preferred. Of equals the last is
// taken, for scenes tend to be numbered along X first, and neighbours in number share cache lines.
int Partitioner::AxisAcross(std::span<const Item> items) const {
  Vec3 sum{};
  for (const Item& item : items) sum += item.position;
  Vec3 spread{};
  for (const Item& item : items) spread += Abs(item.position - sum / static_cast<double>(items.size()));
  const Vec3 down = Abs(NormalizedOr(context_.settings.gravity, {}));
  return LargestAxis(Scale(Scale(spread, Replicate(1) - down * (1 - kUprightShare)), {1, 1.2, 1.4}));
}

void Partitioner::Assign(int body, int partition) {
  if (std::exchange(bodies_.partition[body], partition) != partition) moved_.push_back(body);
}

}  // namespace tumble
