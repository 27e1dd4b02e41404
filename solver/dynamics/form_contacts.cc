#include "solver/dynamics/form_contacts.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "solver/collision/form_collision.h"

namespace tumble {
namespace {

struct Workspace {
  std::vector<int> old;
  std::vector<Former> formers;  // Of `old`.
  std::vector<Patch> patches;
};

Former FormerOf(const World& world, int index) {
  const Contact& contact = world.contacts[index];
  const ContactRow row = world.contacts.Read(index);
  const std::vector<Motion>& motion = world.bodies.motion;
  const RelativeMotion moved = Relative(row, motion[contact.a].displacement, motion[contact.b].displacement);
  Former former = {row.normal, -std::numeric_limits<double>::infinity(), TotalLoad(row) > 0, contact.points};
  FindFootholds(row, std::span(former.footholds).first(contact.points));
  for (int i = 0; i < contact.points; ++i) {
    former.depth = std::max(former.depth, contact.forgiven[i] - moved.GapAt(row.points[i]));
  }
  return former;
}

}  // namespace

void BuildFormContacts(const World& world, Pair& pair, const Shove& shove, std::vector<BuiltContact>& built) {
  thread_local Workspace room;
  room.old.clear();
  room.formers.clear();
  world.ForEachContactIn(pair, [&](int contact) {
    room.old.push_back(contact);
    room.formers.push_back(FormerOf(world, contact));
  });

  const Bodies& bodies = world.bodies;
  const Layers& layers = world.pairs.layers();
  Encounter encounter;
  const double swing = SetEncounter(world, pair, encounter);
  FormEncounter forms = {.colliders = encounter,
                         .swing = swing,
                         .last_axis = pair.axis,
                         .flat = static_cast<FlatAxes>(bodies.traits[pair.a].flat & bodies.traits[pair.b].flat),
                         .formers = room.formers,
                         .layers = layers.GoesByParts(pair.a, pair.b) ? &layers : nullptr,
                         .bodies = {pair.a, pair.b}};
  if (bodies.traits[pair.a].mounted) {
    const Mount mount = bodies.WorldMount(pair.a);
    forms.colliders.axes_a = mount.axes;
    forms.colliders.offset -= mount.centre;
  }
  const Separation separation = CollideForm(forms, room.patches);
  NoteAxis(bodies, separation.normal, separation.distance, pair);

  built.clear();
  for (const Patch& patch : room.patches) {
    const int old = patch.former == kNone ? kNone : std::exchange(room.old[patch.former], kNone);
    BuildPatchContact(world, pair, encounter, patch, old, shove, built.emplace_back());
  }
  for (const int old : room.old) {
    if (old != kNone) BuildPatchContact(world, pair, encounter, {}, old, shove, built.emplace_back());
  }
}

}  // namespace tumble
