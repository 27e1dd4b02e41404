#include "solver/dynamics/contact_builder.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "solver/collision/box_box.h"
#include "solver/collision/form_collision.h"
#include "solver/collision/narrow_phase.h"
#include "solver/dynamics/margins.h"

namespace tumble {
namespace {

constexpr Meeting kPlainMeeting = {.surfaces = {kNone, kNone}};

// Sets all of a pair's encounter but its footholds, in the bodies' own frames. Returns its swing.
double SetEncounter(const World& world, const Pair& pair, Encounter& encounter) {
  const Bodies& bodies = world.bodies;
  const auto set_axes = [&](int body, Mat3& axes) {
    axes = bodies.traits[body].collider.type == ColliderType::kSphere ? kUnitMatrix
                                                                      : ToMatrix(bodies.progress[body].orientation);
  };
  encounter.a = bodies.traits[pair.a].collider;
  encounter.b = bodies.traits[pair.b].collider;
  set_axes(pair.a, encounter.axes_a);
  set_axes(pair.b, encounter.axes_b);
  encounter.offset = bodies.Offset(pair.a, pair.b);
  encounter.margin = Margin(world, pair.a, pair.b);
  encounter.size = PairSize(bodies.traits[pair.a], bodies.traits[pair.b]);
  encounter.loaded = false;
  encounter.footholds = {};
  const double horizon = Horizon(world, pair, encounter.margin);
  encounter.approach = (bodies.motion[pair.b].velocity.linear - bodies.motion[pair.a].velocity.linear) * horizon;
  return (bodies.SwingSpeed(pair.a) + bodies.SwingSpeed(pair.b)) * horizon;
}

Former FormerOf(const World& world, const OldContact& old) {
  const Contact& contact = world.contacts[old.index];
  const RowPlace& row = old.row;
  const RowFrame frame = row.Frame();
  const RelativeMotion moved = world.Moved(contact, frame);
  Former former = {frame.axes[0], -std::numeric_limits<double>::infinity(), old.loaded, contact.points};
  for (int i = 0; i < contact.points; ++i) {
    const RowPoint point = row.point(i);
    former.footholds[i] = frame.FootholdOf(point);
    former.depth = std::max(former.depth, contact.forgiven[i] - moved.GapAt(point));
  }
  return former;
}

// A form whose weight is off centre, on its round side. An outdated lever arm would rock it higher and higher.
bool RocksOn(const Bodies& bodies, int body, bool round, const Manifold& manifold) {
  const Form* form = bodies.traits[body].collider.form;
  return round && manifold.count <= 2 && form != nullptr && form->off_centre && bodies.IsActive(body);
}

// How far two colliders may move against each other before their contact is outdated. Points beyond the margin were
// left out of it, and any move of a concave body may bring in a piece that has no contact.
double MostDrift(const Encounter& encounter, double separation) {
  if (!IsConvex(encounter.a) || !IsConvex(encounter.b)) return 0;
  const double size = encounter.size;
  const double haste = encounter.margin - tuning::kHasteAbove * size;
  const double drift = std::clamp(haste, tuning::kUsualDrift * size, 2 * tuning::kMostSlack * size);
  return std::min(encounter.margin, drift + std::max(separation, 0.0) / 2);
}

}  // namespace

[[gnu::flatten]] void ContactBuilder::Build(int pair_index, const Shove& shove) {
  const Pair& pair = world_.pairs.pair(pair_index);
  if (world_.bodies.traits[pair.b].collider.form != nullptr) return BuildForm(pair_index, shove);
  Test& test = tests_[boxes_];
  Encounter& encounter = encounters_[boxes_];
  test.pair = pair_index;
  test.shove = shove;
  Prepare(pair, test, encounter);
  if (encounter.a.type == ColliderType::kBox && encounter.b.type == ColliderType::kBox) {
    if (++boxes_ == kBatch) FlushBoxes();
    return;
  }
  Manifold manifold = Collide(encounter);
  Conclude(test, encounter, manifold);
}

void ContactBuilder::End(int pair) {
  int rank = 0;
  world_.ForEachContactIn(world_.pairs.pair(pair), [&](int contact) {
    writer_.Write(pair, rank++, OldContact::Of(world_.contacts, contact), {}, kPlainMeeting, {});
  });
}

void ContactBuilder::Flush() {
  if (boxes_ > 0) FlushBoxes();
  writer_.Flush();
}

void ContactBuilder::Prepare(const Pair& pair, Test& test, Encounter& encounter) const {
  const Bodies& bodies = world_.bodies;
  test.swing = SetEncounter(world_, pair, encounter);
  test.centre_b = {};
  const Traits& a = bodies.traits[pair.a];
  const Traits& b = bodies.traits[pair.b];
  if (a.mounted || a.locked || b.mounted || b.locked) {
    const Mount mount_a = bodies.WorldMount(pair.a);
    const Mount mount_b = bodies.WorldMount(pair.b);
    encounter.axes_a = mount_a.axes;
    encounter.axes_b = mount_b.axes;
    encounter.offset += mount_b.centre - mount_a.centre;
    test.centre_b = mount_b.centre;
    Extrude(a.flat & b.flat, encounter);
  }
  test.old = OldContact::Of(world_.contacts, pair.contact);
  if (!test.old.loaded) return;

  const int points = world_.contacts[pair.contact].points;
  encounter.loaded = true;
  if (points < kMaxContactPoints) return;
  RowFrame frame = test.old.row.Frame();
  frame.arm_b -= test.centre_b;
  for (int i = 0; i < points; ++i) test.footholds[i] = frame.FootholdOf(test.old.row.point(i));
  encounter.footholds = test.footholds;
}

[[gnu::noinline]] void ContactBuilder::FlushBoxes() {
  const int count = std::exchange(boxes_, 0);
  CollideBoxes(std::span(encounters_).first(count), manifolds_);
  for (int i = 0; i < count; ++i) Conclude(tests_[i], encounters_[i], manifolds_[i]);
}

void ContactBuilder::Conclude(const Test& test, Encounter& encounter, Manifold& manifold) {
  Pair& pair = world_.pairs.pair(test.pair);
  const Vec3 advanced = LookAhead(encounter, test.swing, manifold);
  NoteTest(encounter, manifold.normal, manifold.separation, pair);
  if (HasCrossed(pair, test.old.row, manifold, encounter.size)) {
    world_.closing[zone_].push_back(pair.contact);
    leftovers().touching.push_back(test.pair);
    return;
  }
  if (world_.bodies.traits[pair.b].mounted) {
    for (ManifoldPoint& point : std::span(manifold.points).first(manifold.count)) point.arm_b += test.centre_b;
  }
  const std::array round = {encounter.a.type == ColliderType::kSphere, encounter.b.type == ColliderType::kSphere};
  writer_.Write(test.pair, 0, test.old, manifold, {advanced, kPlainMeeting.surfaces, round}, test.shove);
}

// A thin body can be pressed past the middle of another. The nearest way out then leads through to the wrong side, so
// the old contact is kept. One that was pushed right through and well clear, as keys can do, stays where it is.
bool ContactBuilder::HasCrossed(const Pair& pair, const RowPlace& row, const Manifold& manifold, double size) const {
  if (pair.contact == kNone || Dot(row.normal(), manifold.normal) > -kSameContactCosine) return false;
  const Contact& contact = world_.contacts[pair.contact];
  if (manifold.separation > size || contact.parting != 0) return false;
  const RelativeMotion moved = world_.Moved(contact, row.Frame());
  bool overlaps = false;
  for (int i = 0; i < contact.points; ++i) overlaps = overlaps || moved.GapAt(row.point(i)) < 0;
  return overlaps;
}

[[gnu::noinline]] void ContactBuilder::BuildForm(int pair_index, const Shove& shove) {
  Pair& pair = world_.pairs.pair(pair_index);
  old_.clear();
  formers_.clear();
  world_.ForEachContactIn(pair, [&](int contact) {
    formers_.push_back(FormerOf(world_, old_.emplace_back(OldContact::Of(world_.contacts, contact))));
  });

  const Bodies& bodies = world_.bodies;
  const Layers& layers = world_.pairs.layers();
  FormEncounter forms;
  forms.swing = SetEncounter(world_, pair, forms.colliders);
  forms.last_axis = pair.axis;
  forms.flat = bodies.traits[pair.a].flat & bodies.traits[pair.b].flat;
  forms.formers = formers_;
  forms.layers = layers.GoesByParts(pair.a, pair.b) ? &layers : nullptr;
  forms.bodies = {pair.a, pair.b};
  forms.witness = IsConvex(forms.colliders.a) && IsConvex(forms.colliders.b) ? &pair.witness : nullptr;
  if (bodies.traits[pair.a].mounted) {
    const Mount mount = bodies.WorldMount(pair.a);
    forms.colliders.axes_a = mount.axes;
    forms.colliders.offset -= mount.centre;
  }
  const Separation separation = CollideForm(forms, patches_);
  NoteTest(forms.colliders, separation.normal, separation.distance, pair);

  int rank = 0;
  for (const auto& [manifold, meeting, former] : patches_) {
    const OldContact old = former == kNone ? OldContact() : std::exchange(old_[former], {});
    writer_.Write(pair_index, rank++, old, manifold, meeting, shove);
    for (const int side : {0, 1}) {
      if (!RocksOn(bodies, forms.bodies[side], meeting.round[side], manifold)) continue;
      leftovers().wary.push_back(forms.bodies[side]);
      pair.most_drift = 0;
    }
  }
  for (const OldContact& old : old_) {
    if (old.index != kNone) writer_.Write(pair_index, rank++, old, {}, kPlainMeeting, shove);
  }
}

void ContactBuilder::NoteTest(const Encounter& encounter, Vec3 axis, double separation, Pair& pair) const {
  pair.axis = axis;
  pair.offset = world_.bodies.Offset(pair.a, pair.b);
  pair.swing = Swings(world_.bodies, pair);
  pair.clearance = separation - Dot(axis, pair.offset) + pair.swing;
  pair.most_drift = MostDrift(encounter, separation);
}

}  // namespace tumble
