// Validates a scene's settings.
#include <limits>

#include "solver/scene/sample_clock.h"
#include "solver/scene/validate.h"

namespace tumble {
namespace {

void CheckRetime(const Settings& settings, Checker& check) {
  Retime previous = {settings.first_frame, settings.from_time};
  check.InEach("retime", settings.retime, [&](const Retime& entry) {
    const bool is_first = &entry == settings.retime.data();
    const std::string frame = std::to_string(previous.frame);
    const std::string time = FormatNumber(previous.time);
    check.Require(
        is_first ? entry.frame >= previous.frame : entry.frame > previous.frame, "frame",
        is_first ? "at or after settings.first_frame (" + frame + ")" : "after the entry before it (" + frame + ")",
        entry.frame);
    check.Require(entry.time >= previous.time, "time",
                  is_first ? "at or after settings.from (" + time + ")"
                           : "at or after the entry before it (" + time + "), since a bake cannot run backwards",
                  entry.time);
    previous = entry;
  });
}

}  // namespace

void CheckSettings(const Settings& settings, Checker& check) {
  const bool is_retimed = !settings.retime.empty();
  check.Require(is_retimed || settings.to_time >= settings.from_time, "to",
                "at or after settings.from (" + FormatNumber(settings.from_time) + ")", settings.to_time);
  CheckRetime(settings, check);
  const auto limit = [&](const char* field, double count, const std::string& noun, const std::string& other) {
    if (count <= kMostFrames) return;
    check.Fail(field, "gives " + FormatNumber(count) + " " + noun + ", but the limit is " +
                          std::to_string(kMostFrames) + "; lower it" + other);
  };
  const double solved = CountSolvedFrames(settings);
  const double frames = is_retimed ? settings.retime.back().frame + 1.0 - settings.first_frame : solved;
  limit(is_retimed ? "retime" : "to", solved, "frames", " or settings.fps");
  limit("retime", frames, "frames", "");
  limit("samples", (frames - 1) * settings.samples + 1, "samples", " or the number of frames");
  check.Require(settings.first_frame + frames - 1 <= std::numeric_limits<int>::max(), "first_frame",
                "low enough for the last frame's number to fit in 32 bits", settings.first_frame);
  check.Require(settings.freeze.frames > 0, "freeze.frames", "1 or more", settings.freeze.frames);
  CheckKeyTimes("gravity_keys", settings.gravity_keys, check);
}

}  // namespace tumble
