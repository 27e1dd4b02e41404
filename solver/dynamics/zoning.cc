#include "solver/dynamics/zoning.h"

#include <algorithm>
#include <array>
#include <utility>

namespace tumble {
namespace {

constexpr int kLeastBodiesPerZone = 64;
constexpr double kBodyWork = 1;  // In contacts.
constexpr double kMostImbalance = 1.04;
constexpr double kSlightWork = 16;
constexpr int kFramesPerCut = 8;  // Even balanced zones blur as their bodies mix.
constexpr double kUprightShare = 0.2;

}  // namespace

void Zoning::Update() {
  const std::span<const int> awake = roster_.Awake();
  const int zones =
      std::clamp(static_cast<int>(awake.size()) / kLeastBodiesPerZone, 1, std::min(world_.pool.size(), kMostZones));
  const int zones_before = std::exchange(world_.zones, zones);
  if (zones == 1 && zones_before == 1) return;

  const Bodies& bodies = world_.bodies;
  for (std::vector<Item>& items : levels_) items.clear();
  for (const int body : awake) {
    levels_[roster_.LevelOf(body)].push_back({{}, kBodyWork + world_.contacts.CountOf(body) / 2.0, body});
  }
  const bool due = zones != zones_before || world_.steps / world_.settings.substeps % kFramesPerCut == 0;
  moved_.clear();
  for (std::vector<Item>& items : levels_) {
    if (!due && IsBalanced(items)) continue;
    for (Item& item : items) item.position = bodies.motion[item.body].displacement.position;
    Divide(items, 0, zones);
  }
  for (int body = 0; zones < zones_before && body < bodies.size(); ++body) {
    if (bodies.zone[body] >= zones) Assign(body, 0);
  }
  for (const int body : moved_) {
    world_.ForEachContactOf(body, [&](int contact, int) { world_.contacts.Rezone(contact); });
  }
  roster_.NoteZones();
}

bool Zoning::IsBalanced(std::span<const Item> items) const {
  std::array<double, kMostZones> works{};
  double total = 0;
  for (const Item& item : items) {
    works[world_.bodies.zone[item.body]] += item.work;
    total += item.work;
  }
  return std::ranges::max(works) <= kMostImbalance * total / world_.zones + kSlightWork;
}

// Recursive bisection. The cut is found by halving too, which takes linear time.
void Zoning::Divide(std::span<Item> items, int first_zone, int zones) {
  if (zones == 1 || items.empty()) {
    for (const Item& item : items) Assign(item.body, first_zone);
    return;
  }
  const auto work_of = [](std::span<const Item> some) {
    double work = 0;
    for (const Item& item : some) work += item.work;
    return work;
  };
  const int axis = AxisAcross(items);
  const int lower_zones = zones / 2;
  double wanted = work_of(items) * lower_zones / zones;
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
  Divide(items.first(cut), first_zone, lower_zones);
  Divide(items.subspan(cut), first_zone + lower_zones, zones - lower_zones);
}

// The axis of the widest spread. Bodies fall through a level cut, so an upright one is preferred. Of equals the last is
// taken, for scenes tend to be numbered along X first, and neighbours in number share cache lines.
int Zoning::AxisAcross(std::span<const Item> items) const {
  Vec3 sum{};
  for (const Item& item : items) sum += item.position;
  Vec3 spread{};
  for (const Item& item : items) spread += Abs(item.position - sum / static_cast<double>(items.size()));
  const Vec3 down = Abs(NormalizedOr(world_.settings.gravity, {}));
  return LargestAxis(Scale(Scale(spread, Everyway(1) - down * (1 - kUprightShare)), {1, 1.2, 1.4}));
}

void Zoning::Assign(int body, int zone) {
  if (std::exchange(world_.bodies.zone[body], zone) != zone) moved_.push_back(body);
}

}  // namespace tumble
