#include <nlohmann/json.hpp>
#include <vector>

#include "client/export/formats.h"

namespace tumble::client {
namespace {

// One line a frame: {"frame":0,"time":0,"matrices":{"crate":[...],...}}
class JsonLinesWriter final : public BakeReceiver {
 public:
  explicit JsonLinesWriter(AtomicFile& file) : file_(file) {}

  absl::Status Begin(const BakeInfo& info) override {
    for (const std::string& id : info.ids)
      openings_.push_back((openings_.empty() ? "" : ",") + nlohmann::json(id).dump() + ":[");
    return absl::OkStatus();
  }

  absl::Status Receive(const Frame& frame) override {
    std::string line = R"({"frame":)" + std::to_string(frame.number) + R"(,"time":)";
    AppendNumber(frame.time, line);
    line += R"(,"matrices":{)";
    for (std::size_t body = 0; body < openings_.size(); ++body) {
      line += openings_[body];
      AppendMatrix(frame.matrices[body], line);
      line += ']';
    }
    line += "}}\n";
    return file_.Write(line);
  }

 private:
  AtomicFile& file_;
  std::vector<std::string> openings_;
};

}  // namespace

std::unique_ptr<BakeReceiver> MakeJsonLinesWriter(AtomicFile& file) { return std::make_unique<JsonLinesWriter>(file); }

}  // namespace tumble::client
