// Writes one page that plays several takes side by side, each with its verdict. page/main.js describes the data.
#pragma once

#include <absl/status/statusor.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace tumble::client {

struct SheetCaption {
  int task = 0;
  std::string scene;                 // The takes of one scene are framed together.
  std::string name;                  // Of its files, which lie next to the page.
  std::vector<std::string> formats;  // Their extensions.
  std::vector<std::string> values;   // Such as "seed = 3".
  std::string error;                 // Empty if it was baked.
  std::optional<int> settled_frame;
  std::string findings;  // From DescribeFindings().
  std::vector<std::string> unmet_gates;
};

class ContactSheet {
 public:
  // `count` includes any takes that will not be added.
  ContactSheet(const std::string& title, int count);

  // `picture` is the take's PreviewData(), or the reason that it has none. One that does not fit is left out.
  void Add(const SheetCaption& caption, const absl::StatusOr<std::string>& picture);

  bool is_full() const { return is_full_; }

  absl::Status Write(const std::string& path) const;

 private:
  absl::StatusOr<nlohmann::json> AddParts(const std::string& picture);

  nlohmann::json sheet_;
  std::unordered_map<std::string, int> parts_;  // Each distinct part's JSON text, and its index.
  std::size_t picture_bytes_ = 0;
  bool is_full_ = false;
};

}  // namespace tumble::client
