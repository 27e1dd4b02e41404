// Header only, because the server's scene compiler reports its faults in the same way.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tumble/status.h"
#include "tumble/text.h"

namespace tumble {

// Follows a walk through a scene, and keeps the first fault with its path and body.
class FirstFault {
 public:
  bool ok() const { return status_.ok(); }
  const Status& status() const { return status_; }

  // `field` is within the present part, and empty for that part itself.
  void Fail(std::string_view field, std::string_view problem) {
    if (!ok()) return;
    std::string path;
    const Part* about = nullptr;
    for (const Part& part : parts_) {
      path.append(part.name).append(part.index < 0 ? "." : "[" + std::to_string(part.index) + "].");
      if (!part.id.empty()) about = &part;
    }
    if (path.append(field).ends_with('.')) path.pop_back();
    status_ = {StatusCode::kInvalidScene, about == nullptr ? DescribeFault(path, "", problem)
                                                           : DescribeFault(path, about->id, problem, about->noun)};
  }

  // Calls visit() within the part `name`.
  template <class Visit>
  void In(std::string_view name, const Visit& visit) {
    parts_.push_back({name});
    visit();
    parts_.pop_back();
  }

  // Calls visit(item) within each item of the list `name`, up to the first fault.
  template <class List, class Visit>
  void InEach(std::string_view name, const List& list, const Visit& visit) {
    std::ptrdiff_t index = 0;
    for (const auto& item : list) {
      if (!ok()) return;
      parts_.push_back({name, index++});
      visit(item);
      parts_.pop_back();
    }
  }

  // Names the body, or other `noun`, that the present part is about.
  void About(std::string_view id, std::string_view noun = "body") {
    parts_.back().id = id;
    parts_.back().noun = noun;
  }

 private:
  struct Part {
    std::string_view name;
    std::ptrdiff_t index = -1;
    std::string_view id;
    std::string_view noun;
  };

  std::vector<Part> parts_;
  Status status_;
};

}  // namespace tumble
