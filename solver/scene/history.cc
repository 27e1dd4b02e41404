// Encodes a scene in order of time: first all that matters from the start, and then each scripted event. A field that
// is not taken apart here belongs to the start, so a new field is safe without any code.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <utility>

#include "solver/geometry/key_track.h"
#include "solver/math/float_environment.h"
#include "solver/rigs/point_state.h"
#include "solver/scene/added_fields.h"
#include "solver/scene/derived.h"
#include "solver/scene/sample_clock.h"

namespace tumble {
namespace {

template <class... Values>
std::string BytesOf(const Values&... values) {
  Writer write;
  write(AddedFields<LastFixedField>::BytesOf(values)...);
  return std::move(write.bytes());
}

constexpr double kLead = 4 * kTimeTolerance;  // Seconds.

class History {
 public:
  History(const Scene& scene, const HistorySink& sink) : scene_(scene), settings_(scene.settings), sink_(sink) {}

  void Encode() {
    AddSettings();
    AddToStart("shapes", scene_.shapes);
    AddToStart("joints", scene_.joints, scene_.glue);
    for (const Body& body : scene_.bodies) AddBody(body);
    for (Rig rig : scene_.rigs) {
      for (Bone& bone : rig.bones) TakeKeys(OutputId(rig, bone), bone.keys);
      AddToStart("rig", rig);
    }
    for (const Impulse& impulse : scene_.impulses)
      AddAt(impulse.time.value_or(settings_.from_time), "impulse", impulse);
    for (const Weaken& weaken : scene_.weaken) AddAt(weaken.start.value_or(settings_.from_time), "weaken", weaken);
    for (const Target& target : TargetsInOrder(scene_)) AddAt(target.start.value_or(0), "target", target);
    AddInfluences("force", scene_.forces);
    AddInfluences("field", scene_.fields);
    if (settings_.until_settled) {
      const double last_event = LastEventTime(scene_);
      AddAt(last_event, "last event", last_event);
    }

    // Events at one time act in the order of their lists, so that order must show.
    std::ranges::stable_sort(events_, {}, &Event::sample);
    for (const auto& [sample, bytes] : events_) sink_(sample, bytes);
  }

 private:
  struct Event {
    int sample;
    std::string bytes;
  };

  void AddToStart(const std::string& kind, const auto&... values) { sink_(0, BytesOf(kind, values...)); }

  // A sample needs all of the frame that it lies in, and the rigs may be one of their own steps past that frame's end.
  int FirstSampleAffected(double time) const {
    const double earliest = time - (scene_.rigs.empty() ? 0 : kRigStep);
    double last_safe = std::floor(StepsAt(settings_, earliest) / settings_.substeps);
    if (settings_.from_time + last_safe / settings_.fps > earliest) --last_safe;
    // The first frame's velocities are measured just after it.
    if (earliest < settings_.from_time + kLead) return 0;
    return FirstSampleFrom(settings_, std::nextafter(last_safe * settings_.substeps, kInfiniteDistance));
  }

  // Some events act in the substep that ends at their time, so all are counted from a little earlier.
  void AddAt(double time, const std::string& kind, const auto&... values) {
    events_.push_back({FirstSampleAffected(time - kLead), BytesOf(kind, values...)});
  }

  // Leaves only the first key's value. Each change from one key to the next becomes an event.
  template <class AnyKey>
  void TakeKeys(const std::string& owner, std::vector<AnyKey>& keys, double earliest = -kLongestLength) {
    if (keys.empty()) return;
    const auto value_of = [](AnyKey key) { return key.time = 0, key; };
    for (std::size_t i = 1; i < keys.size(); ++i) {
      if (BytesOf(value_of(keys[i - 1])) != BytesOf(value_of(keys[i])))
        events_.push_back(
            {FirstSampleAffected(std::max(keys[i - 1].time, earliest)), BytesOf(owner, keys[i - 1], keys[i])});
    }
    keys = {value_of(keys[0])};
  }

  void AddSettings() {
    Settings start = settings_;
    start.to_time = 0;
    start.retime.clear();
    TakeKeys("gravity", start.gravity_keys);
    AddToStart("settings", start);
    const std::vector<Retime>& retime = settings_.retime;
    for (std::size_t i = CountPlainRetimes(settings_); i < retime.size(); ++i) {
      const Retime previous = i == 0 ? Retime{settings_.first_frame, settings_.from_time} : retime[i - 1];
      AddAt(previous.time, "retime", previous, retime[i]);
    }
  }

  // A sample just after the last key still shows the velocity before that key, which it would not if another followed.
  void AddLastVelocity(const Body& body, const KeyTrack& track) {
    const double last = body.keys.back().time;
    const double shown =
        SampleTime(settings_, FirstSampleFrom(settings_, StepsAt(settings_, last + kTimeTolerance / 2)));
    const auto [linear, angular] = track.RateBefore(shown);
    if (LengthSquared(linear) + LengthSquared(angular) > 0) AddAt(last, "last key", body.id);
  }

  // A body whose keys change its scale gets its shape and mass from its release, so all of it belongs to the start.
  void AddBody(const Body& body) {
    if (body.keys.empty() && !body.release_time) return AddToStart("body", body);
    const KeyTrack track = TrackOf(body);
    if (track.Deforms() || IsHeldForEver(body)) return AddToStart("body", body);
    Body start = body;
    TakeKeys(body.id, start.keys);
    if (!body.keys.empty()) {
      start.matrix = kIdentity;
      AddLastVelocity(body, track);
    }
    const auto add_release = [&](double time) {
      const auto [linear, angular] = track.RateBefore(time);
      AddAt(time, "release", body.id, time, AsVector(linear), AsVector(angular));
    };
    if (body.kind == Kind::kActive) {
      add_release(ActivationTime(settings_, body));
      AddAt(ActivationTime(settings_, body), "velocity", body.id, std::exchange(start.velocity, {}),
            std::exchange(start.angular_velocity, {}));
      start.release_time.reset();
    }
    for (const auto& [time, duration] : std::exchange(start.animated, {})) {
      AddAt(time, "return", body.id, time);
      if (duration) add_release(time + *duration);
    }
    AddToStart("keyed body", start);
  }

  // A force or a field is known by its place in order of start. A short one counts as a blow, for its whole duration.
  template <class Influence>
  void AddInfluences(const std::string& kind, std::vector<Influence> influences) {
    const auto start_of = [this](const Influence& influence) { return influence.start.value_or(settings_.from_time); };
    std::vector<std::size_t> order(influences.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return start_of(influences[i]); });
    std::vector<std::string> names(influences.size());
    for (std::size_t place = 0; place < order.size(); ++place) names[order[place]] = kind + std::to_string(place);
    for (std::size_t i = 0; i < influences.size(); ++i) {
      Influence& influence = influences[i];
      const double start = start_of(influence);
      if (influence.duration &&
          start + *influence.duration > std::max(start, settings_.from_time) + 2 * kMaxPulseTime) {
        AddAt(start + *influence.duration, "end", names[i], *influence.duration);
        influence.duration.reset();
      }
      if constexpr (requires { influence.keys; }) {
        // A field with one key is steady. That is solved in another way, with other bits, than keys that hold still.
        if (influence.keys.size() > 1) AddAt(start, "keyed", names[i]);
        TakeKeys(names[i], influence.keys, start);
      }
      AddAt(start, kind, influence);
    }
  }

  const Scene& scene_;
  const Settings& settings_;
  const HistorySink& sink_;
  std::vector<Event> events_;
};

}  // namespace

void EncodeHistory(const Scene& scene, const HistorySink& sink) {
  const DefaultFloatEnvironment environment;
  History(scene, sink).Encode();
}

}  // namespace tumble
