#include "solver/dynamics/contact_writer.h"

#include <algorithm>

#include "solver/dynamics/parting.h"

namespace tumble {

ContactWriter::ContactWriter(World& world, int zone) : world_(world), zone_(zone) {}

[[gnu::flatten]] void ContactWriter::Write(int pair, int rank, const OldContact& old, const Manifold& manifold,
                                           const Meeting& meeting, const Shove& shove) {
  if (old.index == kNone) {
    if (manifold.count == 0) return;
    const int passer_by = PasserBy(world_.pairs.pair(pair), manifold);
    if (passer_by != kNone) return leftovers_.wary.push_back(passer_by);
  }
  Target target = {pair, rank, old.index, kNone};
  Contact& contact = Retarget(target, manifold.count);
  const auto& forgiven = contact.forgiven;
  const bool inherits =
      old.loaded || shove.happened || contact.parting != 0 || forgiven[0] + forgiven[1] + forgiven[2] + forgiven[3] > 0;
  const int old_count = inherits ? contact.points : 0;
  const int row_class = ClassOf(std::max(manifold.count, old_count));
  Queue& queue = queues_[row_class][old_count > 0 ? 1 : 0];
  queue.targets[queue.count] = target;

  RowDraft& draft = queue.drafts[queue.count];
  draft.a = contact.a;
  draft.b = contact.b;
  draft.terms.old_count = old_count;
  draft.row = old.row;
  if (old_count > 0) {
    draft.old_row = old.row;
    draft.old_turns = contact.turns;
    draft.forgiven.values = forgiven;
  }
  SetTerms(manifold, meeting, shove, contact, draft);
  if (manifold.count == 0) {
    draft.points = {};
  } else {
    for (int i = 0; i < kMaxContactPoints; ++i) draft.points[i] = manifold.points[std::min(i, manifold.count - 1)];
  }
  contact.points = static_cast<std::int16_t>(manifold.count);
  contact.round = {static_cast<std::int16_t>(meeting.round[0]), static_cast<std::int16_t>(meeting.round[1])};
  contact.turns = {world_.bodies.motion[draft.a].displacement.turn, world_.bodies.motion[draft.b].displacement.turn};
  if (++queue.count == kBatch) Flush(row_class, queue);
}

void ContactWriter::Flush() {
  for (int row_class = 0; row_class < std::ssize(queues_); ++row_class) {
    for (Queue& queue : queues_[row_class]) Flush(row_class, queue);
  }
}

// The body that moves near a dormant one but cannot reach it in this substep, or kNone.
int ContactWriter::PasserBy(const Pair& pair, const Manifold& manifold) const {
  const Bodies& bodies = world_.bodies;
  const int other = bodies.IsDormant(pair.a) ? pair.b : bodies.IsDormant(pair.b) ? pair.a : kNone;
  if (other == kNone || !bodies.Moves(other)) return kNone;
  const double step = world_.settings.step;
  const double speed = std::max(world_.ClosingSpeed(pair, manifold.normal), 0.0) + bodies.SwingSpeed(other) +
                       2 * world_.Surge(other) * step;
  const double size = PairSize(bodies.traits[pair.a], bodies.traits[pair.b]);
  return manifold.separation > tuning::kStickyGap * size + speed * step ? other : kNone;
}

[[gnu::noinline]] Contact ContactWriter::Begin(const Pair& pair) const {
  const Bodies& bodies = world_.bodies;
  return {.a = pair.a,
          .b = pair.b,
          .level = std::max(bodies.activity[pair.a].level, bodies.activity[pair.b].level),
          .frozen = static_cast<std::int16_t>(bodies.IsAwake(pair.a) || bodies.IsAwake(pair.b) ? 0 : 1),
          .size = PairSize(bodies.traits[pair.a], bodies.traits[pair.b])};
}

// The record to change: the contact's own if so many points leave it in its slot, or else a copy among the changes.
Contact& ContactWriter::Retarget(Target& target, int points) {
  if (target.old != kNone && points > 0 && ClassOf(points) == ClassOf(world_.contacts[target.old].points)) {
    return world_.contacts[target.old];
  }
  if (target.old == kNone) ++leftovers_.begun;
  target.change = static_cast<int>(leftovers_.changes.size());
  const Contact contact = target.old == kNone ? Begin(world_.pairs.pair(target.pair)) : world_.contacts[target.old];
  return leftovers_.changes.emplace_back(target.pair, target.rank, target.old, contact).contact;
}

void ContactWriter::SetTerms(const Manifold& manifold, const Meeting& meeting, const Shove& shove, Contact& contact,
                             RowDraft& draft) const {
  const Bodies& bodies = world_.bodies;
  const Material& a = world_.MaterialAt(contact.a, meeting.surfaces[0]);
  const Material& b = world_.MaterialAt(contact.b, meeting.surfaces[1]);
  contact.bounce = Combined(a.bounce, b.bounce, Combine::kMax);
  const bool parting = (shove.happened || contact.parting != 0) && CanPart(bodies, contact, manifold.normal);
  DraftTermsOf<double>& terms = draft.terms;
  terms.normal = manifold.normal;
  terms.advanced = meeting.advanced;
  terms.shove = shove.relative;
  terms.count = manifold.count;
  terms.size = contact.size;
  terms.friction = Combined(a.friction, b.friction, Combine::kGeometricMean);
  terms.rolling_lever = std::max(a.rolling_friction, b.rolling_friction);
  terms.level = contact.level;
  terms.parting = parting ? 1 : 0;
  terms.least_parted = shove.least_parted;
  terms.locked = bodies.traits[contact.a].locked || bodies.traits[contact.b].locked ? 1 : 0;
  terms.round = {meeting.round[0] ? 1.0 : 0.0, meeting.round[1] ? 1.0 : 0.0};
}

[[gnu::noinline]] void ContactWriter::Flush(int row_class, Queue& queue) {
  const int count = std::exchange(queue.count, 0);
  if (count == 0) return;
  const WorldSettings& settings = world_.settings;
  for (int i = 0; i < count; ++i) {
    if (queue.targets[i].change == kNone) continue;
    ContactChange& change = leftovers_.changes[queue.targets[i].change];
    queue.drafts[i].row = RowPlace::Of(change.row);
    queue.drafts[i].row.range = FieldRange::For(kClassPoints[ClassOf(change.contact.points)], settings.guided);
  }
  build_({&world_.bodies, settings.step, settings.closing_speed, settings.closing_time, settings.guided}, row_class,
         std::span(queue.drafts).first(count));
  for (int i = 0; i < count; ++i) Finish(queue.drafts[i], queue.targets[i]);
}

inline void ContactWriter::Finish(const RowDraft& draft, const Target& target) {
  if (draft.terms.old_count > 0) {
    NoteCarry(draft.a, target.old, draft.carry_change.a);
    NoteCarry(draft.b, target.old, draft.carry_change.b);
  }
  const bool in_place = target.change == kNone;
  Contact& contact = in_place ? world_.contacts[target.old] : leftovers_.changes[target.change].contact;
  if (!draft.yields) {
    Contact& ended =
        in_place ? leftovers_.changes.emplace_back(target.pair, target.rank, target.old, contact).contact : contact;
    ended.points = 0;
    return;
  }
  contact.forgiven = draft.forgiven.values;
  contact.parting = draft.parting ? 1 : 0;
  if (contact.points > 0 && (target.old == kNone || contact.frozen != 0)) leftovers_.touching.push_back(target.pair);
  if (!in_place) {
    leftovers_.changes[target.change].closing = draft.closing;
    return;
  }
  if (draft.closing) world_.closing[zone_].push_back(target.old);
  if (draft.parting) leftovers_.parting.push_back(target.old);
}

inline void ContactWriter::NoteCarry(int body, int contact, const Velocity& change) {
  if (LengthSquared(change.linear) + LengthSquared(change.angular) == 0) return;
  const int colour = world_.contacts[contact].colour;
  const bool own = world_.bodies.zone[body] == zone_ && colour != ContactStore::kOverflow;
  CarryChanges& changes = own ? leftovers_.kept : leftovers_.sent;
  changes.colours |= 1ULL << colour;
  changes.of_colour[colour].push_back({body, contact, {world_.bodies.Unlocked(body, change.linear), change.angular}});
}

}  // namespace tumble
