#include "solver/dynamics/impacts.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "solver/dynamics/margins.h"

namespace tumble {

Impacts::Impacts(World& world)
    : world_(world),
      states_(world.bodies.size()),
      groups_(world.bodies.size()),
      any_concave_(
          std::ranges::any_of(world.bodies.traits, [](const Traits& traits) { return !IsConvex(traits.collider); })) {}

// Rules out what it can without reading a row. With `once`, a contact between two bodies that pass on the last wave is
// left to the lower.
void Impacts::FindCandidates(std::span<const int> struck, bool once, std::vector<int>& pairs,
                             std::vector<int>& candidates) const {
  const Bodies& bodies = world_.bodies;
  world_.pairs.ListPairsOf(struck, [&](int body) { return once && states_[body].passes_on == waves_; }, pairs);
  Sift(pairs, [this](int index) { return world_.pairs.pair(index).contact != kNone; });
  Sift(pairs, [&](int index) {
    const Pair& pair = world_.pairs.pair(index);
    const double speed = world_.ClosingSpeed(pair, pair.axis) + (bodies.SwingSpeed(pair.a) + bodies.SwingSpeed(pair.b));
    const BodyState& a = states_[pair.a];
    const BodyState& b = states_[pair.b];
    const double least_gap =
        LeastGap(bodies, pair) + Dot(pair.axis, b.blow.shift.position - a.blow.shift.position) - (a.swing + b.swing);
    return !Either(speed <= world_.settings.slowest_bounce, least_gap > 1.5 * speed * world_.settings.step);
  });
  for (const int index : pairs) {
    const int first = world_.pairs.pair(index).contact;
    candidates.push_back(first);
    if (!any_concave_) continue;
    for (int next = first; (next = world_.contacts[next].next) != kNone;) candidates.push_back(next);
  }
}

std::span<const int> Impacts::Resolve() {
  const int zones = world_.zones;
  struck_[0].clear();
  ++rounds_;
  world_.InZones(world_.closing.Total(zones), [&](int zone) { ConsiderClosing(zone); });
  for (int wave = 1; ShareOutWave(); ++wave) {
    const std::size_t count = entries_[0].size();
    const int phase = (wave - 1) % tuning::kSqueezeWaves;
    if (phase == 0) rattling_.clear();
    if (phase >= tuning::kSqueezeWaves / 2) rattling_.insert(rattling_.end(), entries_[0].begin(), entries_[0].end());
    entries_[0].clear();
    ++waves_;
    world_.InZones(count, [&](int zone) {
      SolveWave(work_[zone].wave);
      RecordWave(zone, wave >= tuning::kDullImpactWaves);
    });
    if (wave == tuning::kImpactWaves) break;
    if (phase + 1 == tuning::kSqueezeWaves) ResolveSqueezes();
    world_.InZones(count, [&](int zone) {
      FindCandidates(work_[zone].wave_bodies, true, work_[zone].pairs, world_.closing[zone]);
      ConsiderClosing(zone);
    });
  }
  return struck_.Merged(zones);
}

void Impacts::Strike(int body, Velocity kick, double seconds) {
  Bodies& bodies = world_.bodies;
  // Its supports hold it until that moment, though the contact pass will see it leave at once.
  kick +=
      bodies.Carried(body) * ((seconds - states_[body].blow.time) * bodies.activity[body].level / world_.settings.step);
  Velocity& velocity = bodies.motion[body].velocity;
  kick = bodies.handling[body].Limited(velocity + kick) - velocity;
  velocity += kick;
  RecordKick(0, body, kick, seconds);
  NoteStruck(body);
  FindCandidates({&body, 1}, false, work_[0].pairs, world_.closing[0]);
}

void Impacts::Lead(int body, const Displacement& path, double seconds) {
  RecordKick(0, body, {}, seconds);
  states_[body].blow.shift = path;
  Drift(world_.bodies.motion[body].velocity, -seconds, states_[body].blow.shift);
  NoteStruck(body);
}

void Impacts::ShiftStruckBodies() {
  world_.InZones(shifted_.Total(world_.zones), [&](int zone) {
    for (const int body : shifted_[zone]) {
      Displacement& displacement = world_.bodies.motion[body].displacement;
      displacement.position += states_[body].blow.shift.position;
      displacement.turn += states_[body].blow.shift.turn;
      states_[body] = {};
      if (world_.bodies.directed()) world_.bodies.kicks[body] = {};
    }
    shifted_[zone].clear();
  });
}

void Impacts::ConsiderClosing(int zone) {
  work_[zone].found.clear();
  world_.contacts.ForEachPrefetched(world_.closing[zone], std::identity(),
                                    [&](int contact) { Consider(zone, contact); });
  world_.closing[zone].clear();
}

inline void Impacts::Consider(int zone, int contact) {
  const Contact& known = world_.contacts[contact];
  if (known.points == 0) return;
  std::vector<Impact>& found = work_[zone].found;
  Impact& impact = found.emplace_back();
  if (!impact.Find(world_, contact, states_[known.a].blow, states_[known.b].blow)) return found.pop_back();
  const auto active = [&](int side) { return impact.inverse_mass[side] > 0 ? impact.bodies[side] : kNone; };
  entries_[zone].push_back({contact, {active(0), active(1)}, zone, static_cast<int>(found.size()) - 1});
}

// Puts the impacts in order of contact, and gives all that are linked by their bodies to one zone. Returns whether
// there are any.
bool Impacts::ShareOutWave() {
  std::vector<Entry>& entries = entries_.Merged(world_.zones);
  if (entries.empty()) return false;
  std::ranges::sort(entries, {}, &Entry::contact);
  entries.erase(std::ranges::unique(entries, {}, &Entry::contact).begin(), entries.end());
  if (any_concave_) ShareTimes(entries);

  for (int zone = 0; zone < world_.zones; ++zone) work_[zone].wave.clear();
  if (world_.zones == 1) {
    for (const Entry& entry : entries) work_[0].wave.push_back(&ImpactOf(entry));
    return true;
  }
  Group(entries);
  for (const Entry& entry : entries) work_[world_.bodies.zone[GroupOf(entry)]].wave.push_back(&ImpactOf(entry));
  return true;
}

void Impacts::Group(std::span<const Entry> entries) {
  for (const Entry& entry : entries) {
    for (const int body : entry.bodies) {
      if (body != kNone) groups_.Isolate(body);
    }
  }
  for (const auto& [contact, bodies, zone, place] : entries) {
    if (bodies[0] != kNone && bodies[1] != kNone) groups_.Unite(bodies[0], bodies[1]);
  }
}

void Impacts::ResolveSqueezes() {
  Group(rattling_);
  std::ranges::sort(rattling_, {}, [this](const Entry& entry) { return std::pair(GroupOf(entry), entry.contact); });
  for (auto first = rattling_.begin(); first != rattling_.end();) {
    const auto last =
        std::find_if(first, rattling_.end(), [&](const Entry& entry) { return GroupOf(entry) != GroupOf(*first); });
    ResolveSqueeze({first, last});
    first = last;
  }
}

// A blow that is only passing through strikes no contact twice.
void Impacts::ResolveSqueeze(std::span<Entry> entries) {
  const std::size_t repeats = std::ranges::unique(entries, {}, &Entry::contact).size();
  if (repeats == 0 || entries.size() - repeats > tuning::kMostSqueezed) return;
  Bodies& bodies = world_.bodies;
  const auto is_lopsided = [&](const Entry& entry) {
    if (entry.bodies[0] == kNone || entry.bodies[1] == kNone) return false;
    const auto [less, more] =
        std::minmax(bodies.mass[entry.bodies[0]].inverse_mass, bodies.mass[entry.bodies[1]].inverse_mass);
    return more > tuning::kSqueezeRatio * less;
  };
  if (std::ranges::none_of(entries, is_lopsided)) return;
  braced_.clear();
  double time = 0;
  for (const Entry& entry : entries.first(entries.size() - repeats)) {
    const Contact& contact = world_.contacts[entry.contact];
    braced_.emplace_back().Brace(world_, entry.contact, states_[contact.a].blow, states_[contact.b].blow);
    time = std::max(time, braced_.back().time);
  }
  const std::span<const Squeeze::Member> members = squeeze_.Solve(bodies, braced_);
  for (const Squeeze::Member& member : members) {
    const int body = member.body;
    if (bodies.directed()) bodies.LimitVelocity(body);
    RecordKick(0, body, bodies.motion[body].velocity - member.before, time);
    NoteStruck(body);
    if (std::exchange(states_[body].passes_on, waves_) != waves_) work_[0].wave_bodies.push_back(body);
    // Its weight comes next, too soon for the island to find that out.
    bodies.activity[body].demand = std::max<double>(bodies.activity[body].demand, tuning::kFinestUsualLevel);
  }
  if (members.empty() || !log_.enabled()) return;
  for (const Impact& impact : braced_) Log(0, impact, true);
}

// The contacts of a concave pair may form a wedge, whose great impulses all but cancel. At different times they would
// not, and would shift the bodies far.
void Impacts::ShareTimes(std::span<const Entry> entries) {
  paired_.clear();
  for (const Entry& entry : entries) paired_.push_back(&ImpactOf(entry));
  std::ranges::sort(paired_, {}, [](const Impact* impact) { return std::pair(impact->bodies, impact->time); });
  for (std::size_t i = 1; i < paired_.size(); ++i) {
    if (paired_[i]->bodies == paired_[i - 1]->bodies) paired_[i]->time = paired_[i - 1]->time;
  }
}

// Gauss-Seidel, which goes back only to the impacts whose bodies changed.
void Impacts::SolveWave(std::span<Impact* const> wave) {
  bool changed = true;
  int clock = 0;
  for (int iteration = 0; changed && iteration < tuning::kImpactIterations; ++iteration) {
    changed = false;
    for (Impact* impact : wave) {
      const auto [a, b] = impact->bodies;
      if (impact->solved_at > std::max(states_[a].changed_at, states_[b].changed_at)) continue;
      impact->solved_at = ++clock;
      if (!impact->Solve(world_.bodies)) continue;
      changed = true;
      for (const int side : {0, 1}) {
        if (impact->inverse_mass[side] > 0) states_[impact->bodies[side]].changed_at = clock;
      }
    }
  }
}

void Impacts::RecordWave(int zone, bool may_be_dull) {
  Bodies& bodies = world_.bodies;
  Work& work = work_[zone];
  work.wave_bodies.clear();
  for (const Impact* impact : work.wave) {
    for (const int side : {0, 1}) {
      if (impact->inverse_mass[side] == 0) continue;
      const int body = impact->bodies[side];
      RecordKick(zone, body, impact->KickOn(bodies, side), impact->time);
      BodyState& state = states_[body];
      state.sharp = state.sharp || impact->sharp;
      if (std::exchange(state.wave, waves_) != waves_) work.wave_bodies.push_back(body);
    }
  }
  if (log_.enabled()) {
    for (const Impact* impact : work.wave) Log(zone, *impact, false);
  }
  for (const int body : work.wave_bodies) {
    BodyState& state = states_[body];
    if (bodies.directed()) RecordKick(zone, body, bodies.LimitVelocity(body), state.blow.time);
    NoteStruck(body);
    state.changed_at = 0;
    if (!may_be_dull || state.sharp || bodies.activity[body].crowded == 0) state.passes_on = waves_;
    if (std::exchange(state.round, rounds_) != rounds_) struck_[zone].push_back(body);
  }
  std::erase_if(work.wave_bodies, [&](int body) { return states_[body].passes_on != waves_; });
}

// A squeeze is solved between two waves, and counts as one of its own.
void Impacts::Log(int zone, const Impact& impact, bool squeezed) {
  const auto [a, b] = impact.bodies;
  log_.Add(zone, 2 * waves_ + (squeezed ? 1 : 0), impact, {&states_[a].blow, &states_[b].blow},
           squeezed ? 1 + Squeeze::BounceOf(braced_) : 1);
}

inline void Impacts::NoteStruck(int body) {
  world_.bodies.UpdatePace(body);
  states_[body].swing = Length(states_[body].blow.shift.turn) * world_.bodies.mass[body].reach;
}

// `kick` is already in the body's velocity.
inline void Impacts::RecordKick(int zone, int body, const Velocity& kick, double time) {
  world_.bodies.coasting[body] += kick;
  Blow& blow = states_[body].blow;
  Drift(kick, -time, blow.shift);
  blow.time = std::max(blow.time, time);
  if (!std::exchange(states_[body].shifted, true)) shifted_[zone].push_back(body);
  if (world_.bodies.directed()) world_.bodies.kicks[body] = {world_.bodies.kicks[body].sum + kick, blow.time};
}

}  // namespace tumble
