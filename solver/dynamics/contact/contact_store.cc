#include "solver/dynamics/contact/contact_store.h"

#include <atomic>

#include "solver/dynamics/kernels.h"
#include "solver/math/lists.h"

namespace tumble {

ContactGroup::ContactGroup(int width, FieldRange fields, bool shared, int dummy_body)
    : width_(width),
      fields_(fields),
      shared_(shared),
      per_batch_(shared ? 1 : width),
      batch_shift_(std::countr_zero(static_cast<unsigned>(per_batch_))),
      dummy_body_(dummy_body) {
  TUMBLE_ASSERT(per_batch_ == 1 << batch_shift_ && kPageLanes % width == 0);
}

int ContactGroup::Append(int contact, const ContactKey& key, int a, int b) {
  const int slot = static_cast<int>(contacts_.size());
  contacts_.push_back(contact);
  if (shared_) order_.emplace(std::ranges::lower_bound(order_, std::pair(key, slot)), key, slot);
  if (bodies_.size() < 2 * lanes()) AddBatch();
  bodies_[BodyOffset(slot)] = a;
  bodies_[BodyOffset(slot) + width_] = b;
  return slot;
}

int ContactGroup::Remove(int slot, std::span<const Contact> all) {
  const int last = static_cast<int>(contacts_.size()) - 1;
  TUMBLE_ASSERT(slot >= 0 && slot <= last);
  if (shared_) {
    const auto place_of = [&](int of) {
      return std::ranges::lower_bound(order_, std::pair(all[contacts_[of]].key(), of));
    };
    const auto removed = place_of(slot);
    place_of(last)->second = slot;
    order_.erase(removed);
  }
  double* to = Field(slot);
  double* from = Field(last);
  for (int i = fields_.begin * width_; i < fields_.end * width_; i += width_) {
    to[i] = from[i];
    from[i] = 0;
  }
  for (const int side : {0, width_}) {
    bodies_[BodyOffset(slot) + side] = bodies_[BodyOffset(last) + side];
    bodies_[BodyOffset(last) + side] = dummy_body_;
  }
  const int moved = contacts_[slot] = contacts_[last];
  contacts_.pop_back();

  // An island passes through many multipliers, and must not keep its memory in each. One spare page avoids churn.
  if (contacts_.empty() && pages_.size() > 1) {
    *this = {width_, fields_, shared_, dummy_body_};
  } else if (pages_.size() > lanes() / kPageLanes + 2) {
    pages_.pop_back();
    bodies_.resize(2 * kPageLanes * pages_.size());
  }
  return moved;
}

void ContactGroup::AddBatch() {
  bodies_.resize(2 * lanes(), dummy_body_);
  const auto lines_for = [this](std::size_t count) {
    const std::size_t stored = (fields_.end - fields_.begin) * sizeof(double);
    const std::size_t bytes = count * stored + width_ * (sizeof(ContactRow) - stored);  // See Field().
    return bytes / sizeof(CacheLine) + 1;
  };
  // Most groups are small, so the first page grows as needed.
  if (lanes() > kPageLanes * pages_.size()) pages_.emplace_back(pages_.empty() ? 0 : lines_for(kPageLanes));
  if (pages_.size() == 1) pages_[0].resize(lines_for(lanes()));
}

ContactStore::ContactStore(const Bodies& bodies, const BroadPhase& pairs, bool long_rows)
    : bodies_(bodies),
      pairs_(pairs),
      width_(ChooseContactKernel().width),
      long_rows_(long_rows),
      used_colours_(bodies.size()) {}

int ContactStore::size() const {
  std::size_t count = contacts_.size() - free_.size();
  for (const Partition& partition : partitions_) count -= partition.retired.size();
  return static_cast<int>(count);
}

std::int64_t ContactStore::changes() const {
  std::int64_t count = changes_;
  for (const Partition& partition : partitions_) count += std::ssize(partition.retired);
  return count;
}

void ContactStore::ReservePartitions(int partitions) {
  if (std::ssize(partitions_) < partitions) partitions_.resize(partitions);
}

int ContactStore::TakeColour(int a, int b) {
  ++changes_;
  if (bodies_.InMechanism(a) || bodies_.InMechanism(b)) return kJointed;
  const int lowest = std::countr_one(used_colours_[a] | used_colours_[b]);
  if (IsShared(lowest)) return kOverflow;
  for (const int body : {a, b}) {
    if (bodies_.IsActive(body)) used_colours_[body] |= 1ULL << lowest;
  }
  return lowest;
}

// Another partition may free a colour of the same body at the same time.
void ContactStore::FreeColour(const Contact& contact) {
  const std::uint64_t bit = 1ULL << contact.colour;
  for (const int body : {contact.a, contact.b}) {
    const std::atomic_ref used(used_colours_[body]);
    if ((used.load(std::memory_order_relaxed) & bit) != 0) used.fetch_and(~bit, std::memory_order_relaxed);
  }
}

ContactStore::Place ContactStore::Reserve(int a, int b) {
  constexpr std::size_t kContactsPerBody = 7;
  TUMBLE_ASSERT(a != b && (bodies_.IsActive(a) || bodies_.IsActive(b)));
  if (free_.empty()) {
    free_.push_back(capacity());
    GrowTo(contacts_.size() + 1, bodies_.size(), kContactsPerBody, contacts_);
  }
  const int index = free_.back();
  free_.pop_back();
  return {index, TakeColour(a, b)};
}

void ContactStore::Insert(Place place, const Contact& contact, const RowView& row) {
  contacts_[place.index] = contact;
  contacts_[place.index].colour = static_cast<std::int16_t>(place.colour);
  AddToGroup(place.index, row);
}

void ContactStore::Remove(int index) {
  RemoveFromGroup(index);
  partitions_[contacts_[index].partition].retired.push_back(index);
  FreeColour(std::exchange(contacts_[index], Contact()));
}

void ContactStore::Recycle(const StepContext& context) {
  const std::ptrdiff_t known = std::ssize(free_);
  for (Partition& partition : partitions_) AppendAndClear(free_, partition.retired);
  if (std::ssize(free_) == known) return;
  changes_ += std::ssize(free_) - known;
  std::sort(free_.begin() + known, free_.end());  // A checkpoint must not depend on the partitions.
  const auto has_ended = [this](int index) { return contacts_[index].points == 0; };
  context.ForEachPartition(impact_candidates.Total(context.partitions) / 16,
                           [&](int partition) { std::erase_if(impact_candidates[partition], has_ended); });
  std::erase_if(depenetrating, has_ended);
}

void ContactStore::SortByKey(std::vector<int>& indices) const {
  std::ranges::sort(indices, {}, [this](int index) { return contacts_[index].key(); });
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
}

void ContactStore::Recolour(int index) {
  ContactRow row = Read(index);
  RemoveFromGroup(index);
  FreeColour(contacts_[index]);
  contacts_[index].colour = static_cast<std::int16_t>(TakeColour(contacts_[index].a, contacts_[index].b));
  row.pushed = 0;
  row.friction.slipping = std::max(row.friction.slipping, kUnanchored);  // The two solvers' springs differ.
  AddToGroup(index, RowView::Of(row));
}

ContactRow ContactStore::Read(int index) const {
  ContactRow row{};
  const RowView place = RowOf(index);
  place.CopyTo(RowView::Of(row), place.range);
  return row;
}

void ContactStore::Write(int index, ContactRow& row) const {
  const RowView place = RowOf(index);
  RowView::Of(row).CopyTo(place, place.range);
}

std::array<Vec6, 2> ContactStore::ImpulsesOf(int index) const {
  const RowView row = RowOf(index);
  const RowFrame frame = row.Frame();
  const auto [linear, angular] = row.Impulses(contacts_[index].points);
  const Vec3 impulse = frame.axes * linear;
  const Vec3 about_centre = frame.axes * angular + row.rolling_impulse();
  return {Vec6(-impulse, -(about_centre + Cross(frame.arm_a, impulse))),
          Vec6(impulse, about_centre + Cross(frame.arm_b, impulse))};
}

Vec6 ContactStore::ImpulseOn(int body) const {
  Vec6 sum{};
  ForEachOf(body, [&](int index, int) { sum += ImpulsesOf(index)[contacts_[index].a == body ? 0 : 1]; });
  return sum;
}

Velocity ContactStore::ResponseOf(int index, int side, const Vec6& impulse) const {
  const RowBody body = side == 0 ? RowOf(index).a() : RowOf(index).b();
  return {
      bodies_.AllowedPart(side == 0 ? contacts_[index].a : contacts_[index].b, impulse.linear() * body.inverse_mass),
      body.inverse_inertia * impulse.angular()};
}

Velocity ContactStore::WarmStartOn(int body) const {
  Velocity sum{};
  ForEachOf(body, [&](int index, int) {
    const int side = contacts_[index].a == body ? 0 : 1;
    sum += ResponseOf(index, side, ImpulsesOf(index)[side]);
  });
  return sum;
}

bool ContactStore::Closes(const Contact& contact, const RowView& row, double speed, double seconds) const {
  const RowFrame frame = row.Frame();
  const RelativeMotion moved = RelativeDisplacement(contact, frame);
  const RelativeMotion velocity = RelativeVelocity(contact, row, frame);
  for (int i = 0; i < contact.points; ++i) {
    const double rate = velocity.AlongNormalAt(row.point(i));
    if (rate < -speed && moved.GapAt(row.point(i)) + rate * seconds < 0) return true;
  }
  return false;
}

int ContactStore::TippingBodyOf(const Contact& contact, const RowView& row) const {
  const int body = LoneBodyOf(contact);
  if (body == kNone || contact.points < 2 || contact.Rolls() || row.slips()) return kNone;
  int loaded = 0;
  Vec3 edge{};
  for (int i = 0; i < contact.points; ++i) {
    const RowPoint point = row.point(i);
    if (point.impulse > 0) edge = Vec3{point.about_tangent, point.about_bitangent, 0} - edge;
    loaded += point.impulse > 0 ? 1 : 0;
  }
  return loaded == 2 && Length(edge) > tuning::kMinTippingEdge * contact.size ? body : kNone;
}

void ContactStore::Replace(int index, Contact changed, const RowView& row) {
  TUMBLE_ASSERT(changed.a == contacts_[index].a && changed.b == contacts_[index].b);
  RemoveFromGroup(index);
  changed.colour = contacts_[index].colour;
  changed.next = contacts_[index].next;
  changed.ordinal = contacts_[index].ordinal;
  contacts_[index] = changed;
  AddToGroup(index, row);
}

void ContactStore::Repartition(int index) {
  if (contacts_[index].partition == PartitionOf(contacts_[index])) return;
  ContactRow row = Read(index);
  Replace(index, contacts_[index], RowView::Of(row));
}

std::uint64_t ContactStore::ColoursUsed(int multiplier) const {
  std::uint64_t used = 0;
  for (const Partition& partition : partitions_) used |= partition.graphs[RankOf(multiplier)].used;
  return used;
}

PartitionSets ContactStore::NeighboursAt(int multiplier, int partitions) const {
  PartitionSets reached;
  for (int partition = 0; partition < partitions; ++partition)
    reached[partition] = partitions_[partition].graphs[RankOf(multiplier)].reached | 1ULL << partition;
  return FindNeighbours(std::span(reached).first(partitions));
}

void ContactStore::RefreshNeighbours(int partition) {
  for (Graph& graph : std::span(partitions_[partition].graphs).subspan(1)) {
    std::uint64_t reached = 0;
    for (const Colour& colour : graph.colours) {
      for (const ContactGroup& group : colour)
        group.ForEachActiveBody([&](int body) { reached |= 1ULL << bodies_.partition[body]; });
    }
    graph.reached = reached;
  }
}

int ContactStore::PartitionOf(const Contact& contact) const { return IsShared(contact.colour) ? 0 : OwnerOf(contact); }

void ContactStore::AddToGroup(int index, const RowView& row) {
  Contact& contact = contacts_[index];
  TUMBLE_ASSERT(contact.points >= 1 && contact.points <= kMaxContactPoints);
  TUMBLE_ASSERT(contact.multiplier >= 1 && contact.multiplier <= kMaxMultiplier);
  contact.partition = static_cast<std::uint8_t>(PartitionOf(contact));
  Graph& graph = GraphOf(contact);
  while (std::ssize(graph.colours) <= contact.colour) {
    const auto empty = [&](int points) {
      const bool shared = IsShared(static_cast<int>(graph.colours.size()));
      return ContactGroup(width_, FieldRange::For(points, long_rows_), shared, ~bodies_.ground());
    };
    graph.colours.push_back({empty(kClassPoints[0]), empty(kClassPoints[1]), empty(kClassPoints[2])});
  }
  graph.used |= 1ULL << contact.colour;
  const auto tagged = [&](int body) {
    if (!bodies_.IsActive(body)) return ~body;
    graph.reached |= 1ULL << bodies_.partition[body];
    return body;
  };
  ContactGroup& group = graph.colours[contact.colour][ClassOf(contact.points)];
  contact.slot = group.Append(index, contact.key(), tagged(contact.a), tagged(contact.b));
  const RowView place = group.row(contact.slot);
  row.CopyTo(place, place.range);
}

void ContactStore::RemoveFromGroup(int index) {
  const Contact& contact = contacts_[index];
  TUMBLE_ASSERT(contact.slot != kNone);
  Graph& graph = GraphOf(contact);
  Colour& colour = graph.colours[contact.colour];
  contacts_[colour[ClassOf(contact.points)].Remove(contact.slot, contacts_)].slot = contact.slot;
  if (std::ranges::all_of(colour, [](const ContactGroup& group) { return group.contacts().empty(); }))
    graph.used &= ~(1ULL << contact.colour);
}

}  // namespace tumble
