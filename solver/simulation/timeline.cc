#include "solver/simulation/timeline.h"

#include <algorithm>
#include <limits>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "solver/scene/clock.h"
#include "tumble/text.h"

namespace tumble {
namespace {

class Scheduler {
 public:
  Scheduler(const Scene& scene, Script& script) : scene_(scene), settings_(scene.settings), script_(script) {}

  std::vector<std::string> Run() && {
    if (!scene_.forces.empty() || !scene_.impulses.empty()) {
      for (const Body& body : scene_.bodies) index_of_.emplace(body.id, index_of_.size());
    }
    const bool charged = std::ranges::any_of(scene_.bodies, [](const Body& body) { return body.charge != 0; });
    ForEach("forces", scene_.forces,
            [&](const Force& force) { AddInfluence(force.body ? index_of_.at(*force.body) : kNone, force); });
    ForEach("impulses", scene_.impulses, [&](const Impulse& impulse) { AddImpulse(impulse); });
    ForEach("fields", scene_.fields, [&](const Field& field) {
      if (!charged && (field.electric || field.magnetic)) return Idle("no body has a charge");
      AddInfluence(kNone, field);
    });
    return std::move(idle_);
  }

 private:
  template <class List, class Add>
  void ForEach(const char* name, const List& list, const Add& add) {
    list_ = name;
    for (index_ = 0; index_ < list.size(); ++index_) add(list[index_]);
  }

  void Idle(const std::string& reason) {
    idle_.push_back(std::string(list_) + "[" + std::to_string(index_) + "] does nothing: " + reason);
  }

  double FreeTimeOf(int body) const {
    return body == kNone ? settings_.from_time : FreeTime(settings_, scene_.bodies[body]);
  }

  void IdleBefore(int body, const std::string& verb) {
    const double time = FreeTimeOf(body);
    const bool waiting = time > settings_.from_time;
    Idle(verb + " before " + (waiting ? "the release of body " + Quote(scene_.bodies[body].id) : "the first frame") +
         ", at " + FormatNumber(time) + " s");
  }

  // It stays in the script, for a simulation may be stepped further.
  void NoteIfLate(double time) {
    if (time > settings_.to_time) Idle("it comes " + AfterTheEnd(settings_));
  }

  template <class Source>
  void AddInfluence(int body, const Source& source) {
    const double start = source.start.value_or(settings_.from_time);
    const double duration = source.duration.value_or(std::numeric_limits<double>::infinity());
    const double begin = StepsAt(settings_, start);
    const double end = begin + StepsIn(settings_, duration);
    if (end == begin) return Idle("it has no duration");
    if (end <= StepsAt(settings_, FreeTimeOf(body))) return IdleBefore(body, "it ends");
    NoteIfLate(start);
    script_.influences.push_back({body, std::max(begin, 0.0), end, source});
  }

  void AddImpulse(const Impulse& impulse) {
    const int body = index_of_.at(impulse.body);
    const double time = impulse.time.value_or(settings_.from_time);
    if (time < FreeTimeOf(body) - kSameMoment) return IdleBefore(body, "it comes");
    NoteIfLate(time);
    script_.impulses.push_back({body, StepsAt(settings_, std::max(time, FreeTimeOf(body))), impulse});
  }

  const Scene& scene_;
  const Settings& settings_;
  Script& script_;
  std::unordered_map<std::string_view, int> index_of_;
  const char* list_ = "";
  std::size_t index_ = 0;
  std::vector<std::string> idle_;
};

}  // namespace

std::vector<std::string> Schedule(const Scene& scene, Script& script) { return Scheduler(scene, script).Run(); }

}  // namespace tumble
