#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "solver/dynamics/contact/contact_row.h"

namespace tumble {

// Holds rows until they go into the ContactStore. Each takes only the room that its class needs, and none ever moves.
class RowArena {
 public:
  // The row is uninitialised.
  RowView Allocate(FieldRange range) {
    if (pages_.empty() || used_ + range.end > kPageDoubles) {
      if (++page_ >= pages_.size()) page_ = AddPage();
      used_ = 0;
    }
    const int first = std::max(used_ - range.begin, 0);  // The fields before the range overlap the last row.
    used_ = first + range.end;
    return {pages_[page_]->data() + first, 1, range};
  }

  // Forgets all rows. After a large update, such as the first, it also gives their memory back.
  void Clear() {
    if (pages_.size() > kPagesKept) pages_.resize(kPagesKept);
    page_ = 0;
    used_ = 0;
  }

 private:
  static constexpr int kPageDoubles = 4096;
  static constexpr std::size_t kPagesKept = 32;
  using Page = std::array<double, kPageDoubles>;

  std::size_t AddPage() {
    pages_.push_back(std::make_unique_for_overwrite<Page>());
    return pages_.size() - 1;
  }

  std::vector<std::unique_ptr<Page>> pages_;
  std::size_t page_ = 0;
  int used_ = 0;  // Doubles of that page.
};

}  // namespace tumble
