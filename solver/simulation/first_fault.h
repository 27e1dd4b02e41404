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
    std::string_view body_id;
    for (const Part& part : parts_) {
      path.append(part.name).append(part.index < 0 ? "." : "[" + std::to_string(part.index) + "].");
      if (!part.body_id.empty()) body_id = part.body_id;
    }
    if (path.append(field).ends_with('.')) path.pop_back();
    status_ = {StatusCode::kInvalidScene, DescribeFault(path, body_id, problem)};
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

  // Names the body that the present part is about.
  void About(std::string_view body_id) { parts_.back().body_id = body_id; }

 private:
  struct Part {
    std::string_view name;
    std::ptrdiff_t index = -1;
    std::string_view body_id;
  };

  std::vector<Part> parts_;
  Status status_;
};

}  // namespace tumble
