#include "server/rpc/split_report.h"

#include <utility>

namespace tumble::server {

std::deque<v1::Report> SplitReport(v1::Report& report) {
  constexpr std::size_t kPartBytes = std::size_t{1} << 20U;
  constexpr std::size_t kEntryTagAndLength = 3;
  std::deque<v1::Report> more;
  std::size_t bytes = 0;
  const auto share_out = [&](auto list_of) {
    auto& list = *(report.*list_of)();
    int kept = 0;
    for (auto& entry : list) {
      if (bytes >= kPartBytes) {
        more.emplace_back();
        bytes = 0;
      }
      bytes += entry.ByteSizeLong() + kEntryTagAndLength;
      if (more.empty()) {
        ++kept;
      } else {
        (more.back().*list_of)()->Add(std::move(entry));
      }
    }
    list.DeleteSubrange(kept, list.size() - kept);
  };
  const auto list = []<class Entry>(google::protobuf::RepeatedPtrField<Entry>* (v1::Report::*get)()) { return get; };
  // The faults first, for a client that reads the summary alone.
  share_out(list(&v1::Report::mutable_energy_gains));
  share_out(list(&v1::Report::mutable_fallen));
  share_out(list(&v1::Report::mutable_breaks));
  share_out(list(&v1::Report::mutable_moving));
  return more;
}

}  // namespace tumble::server
