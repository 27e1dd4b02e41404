#include "client/io/takes/keeps.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "proto/common/try.h"
#include "solver/scene/body_matcher.h"
#include "solver/scene/derived.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

class KeepMatcher {
 public:
  KeepMatcher(const Scene& scene, const Scene& plain)
      : scene_(scene), plain_(plain), wholes_(scene.bodies), pieces_(plain.bodies) {}

  absl::StatusOr<KeepRule> Read(const std::string& text) const {
    KeepRule rule = {text};
    std::string pattern = text;
    const std::size_t colon = text.rfind(':');
    if (int frame = 0; colon != std::string::npos && !IsId(text) && absl::SimpleAtoi(text.substr(colon + 1), &frame)) {
      pattern.resize(colon);
      rule.until = frame;
    }
    rule.bodies = Match(pattern);
    const bool has_passive =
        std::erase_if(rule.bodies, [this](int body) { return plain_.bodies[body].kind == Kind::kPassive; }) > 0;
    if (!rule.bodies.empty()) return rule;
    const std::string subject = absl::StrCat("--keep ", text, ": ", Quote(pattern));
    if (has_passive || MatchesBone(pattern)) {
      return absl::InvalidArgumentError(subject +
                                        " matches only passive bodies or bones; only active bodies can be kept");
    }
    const bool has_bad_frame = !rule.until && colon != std::string::npos && !Match(text.substr(0, colon)).empty();
    return absl::InvalidArgumentError(
        absl::StrCat(subject, " matches no body or piece of the scene",
                     has_bad_frame ? "; after the colon, give the whole number of one frame" : ""));
  }

 private:
  static bool HasId(const Scene& scene, const BodyMatcher& matcher, const std::string& id) {
    const std::vector<int> found = matcher.Match({&id, 1});
    return found.size() == 1 && scene.bodies[found[0]].id == id;
  }

  bool IsId(const std::string& text) const { return HasId(scene_, wholes_, text) || HasId(plain_, pieces_, text); }

  // An id stands for that body alone, even if it has wildcards in it. A fractured body stands for its pieces.
  std::vector<int> Match(const std::string& pattern) const {
    if (HasId(plain_, pieces_, pattern)) return pieces_.Match({&pattern, 1});
    std::vector<std::string> patterns;
    if (!HasId(scene_, wholes_, pattern)) patterns.push_back(pattern);
    for (const int body : wholes_.Match({&pattern, 1})) {
      if (scene_.bodies[body].fracture) patterns.push_back(PiecesPattern(scene_.bodies[body].id));
    }
    return pieces_.Match(patterns);
  }

  bool MatchesBone(const std::string& pattern) const {
    return std::ranges::any_of(scene_.rigs, [&](const Rig& rig) {
      return rig.id == pattern || std::ranges::any_of(rig.bones, [&](const Bone& bone) {
               return fnmatch(pattern.c_str(), OutputId(rig, bone).c_str(), 0) == 0;
             });
    });
  }

  const Scene& scene_;
  const Scene& plain_;
  BodyMatcher wholes_;
  BodyMatcher pieces_;
};

}  // namespace

absl::StatusOr<std::vector<KeepRule>> MatchKeeps(std::span<const std::string> texts, const Scene& scene,
                                                 const Scene& plain) {
  const KeepMatcher matcher(scene, plain);
  std::vector<KeepRule> rules;
  for (const std::string& text : texts) {
    TUMBLE_TRY_ASSIGN(rules.emplace_back(), matcher.Read(text));
  }
  return rules;
}

}  // namespace tumble::client
