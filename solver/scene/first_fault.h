// Header only, because proto/convert reports its faults in the same way.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "solver/scene/fields.h"
#include "tumble/status.h"
#include "tumble/text.h"

namespace tumble {

// Tracks the path of a walk through a scene, and keeps the first fault. It builds text only for that fault, since a
// scene may have a million bodies.
class FirstFault {
 public:
  bool ok() const { return status_.ok(); }
  const Status& status() const { return status_; }
  int depth() const { return static_cast<int>(path_.size()); }

  // `field` is relative to the current path, and empty for that path itself.
  void Fail(std::string_view field, std::string_view problem, FieldReason reason = FieldReason::kInvalidValue) {
    if (!ok()) return;
    std::string path;
    Step owner;
    for (const Step& step : path_) {
      path.append(step.name);
      if (step.index >= 0) path.append("[").append(std::to_string(step.index)).append("]");
      path.append(".");
      if (!step.id.empty()) owner = step;
    }
    if (path.append(field).ends_with('.')) path.pop_back();
    status_ = {FieldError{path, reason}, DescribeFault(path, owner.id, problem, owner.noun)};
  }

  void FailMissing(std::string_view field, std::string_view advice) {
    Fail(field, "is missing or empty; " + std::string(advice), FieldReason::kMissing);
  }

  void FailConflict(std::string_view field, std::string_view other) {
    Fail(field, "is given along with " + std::string(other) + "; use one or the other", FieldReason::kConflict);
  }

  // `needed` ends the sentence "needs ...", and `least` is the fewest items that would do.
  void FailLength(std::string_view field, std::string_view needed, std::ptrdiff_t least, std::ptrdiff_t given) {
    Fail(field, "needs " + std::string(needed) + ", but has " + std::to_string(given),
         given < least ? FieldReason::kListTooShort : FieldReason::kListTooLong);
  }

  // Calls visit() with the field `name` added to the path, or with its item `index`.
  template <class Visit>
  void In(std::string_view name, const Visit& visit, std::ptrdiff_t index = -1) {
    path_.push_back({name, index});
    visit();
    path_.pop_back();
  }

  template <class Visit>
  void InEntry(std::string_view map, std::string_view key, const Visit& visit) {
    if (ok()) In(std::string(map) + "[" + Quote(key) + "]", visit);
  }

  // Calls visit(item) within each item of the list `name`, up to the first fault.
  template <class List, class Visit>
  void InEach(std::string_view name, List& list, const Visit& visit) {
    std::ptrdiff_t index = 0;
    for (auto item = list.begin(); item != list.end() && ok(); ++item) In(name, [&] { visit(*item); }, index++);
  }

  // Names the body, or other `noun`, that the current path belongs to. `id` must outlive the visit.
  void About(std::string_view id, std::string_view noun = "body") {
    path_.back().id = id;
    path_.back().noun = noun;
  }

  // Calls About() with a struct's own id, or with the id of the body that it acts on.
  template <Described Struct>
  void AboutOwnerOf(const Struct& value) {
    if constexpr (requires { value.id; }) {
      About(value.id, Fields<Struct>::kName);
    } else if constexpr (requires { *value.body; }) {
      if (value.body) About(*value.body);
    } else if constexpr (requires { value.body; }) {
      About(value.body);
    }
  }

 private:
  struct Step {
    std::string_view name;
    std::ptrdiff_t index = -1;
    std::string_view id;
    std::string_view noun;
  };

  std::vector<Step> path_;
  Status status_;
};

}  // namespace tumble
