#include <nlohmann/json.hpp>
#include <vector>

#include "client/io/common/formats.h"

namespace tumble::client {
namespace {

// Writes one line for each sample: {"frame":0,"time":0,"matrices":{"crate":[...],...}}. The line also has "sample" if a
// frame has several, and "velocities" and "impacts" if the bake recorded them.
class JsonLinesWriter final : public BakeReceiver {
 public:
  explicit JsonLinesWriter(AtomicFile& file) : file_(file) {}

  absl::Status Begin(const BakeInfo& info) override {
    for (const std::string& id : info.ids) ids_.push_back(nlohmann::json(id).dump());
    has_samples_ = info.samples > 1;
    has_velocities_ = info.has_velocities;
    has_impacts_ = info.has_impacts;
    return absl::OkStatus();
  }

  absl::Status Receive(const Frame& frame) override {
    std::string line = R"({"frame":)" + std::to_string(frame.number);
    if (has_samples_) line += R"(,"sample":)" + std::to_string(frame.sample);
    AppendNumber(frame.time, line += R"(,"time":)");
    AppendByBody("matrices", line, [&](std::size_t body) { AppendNumbers(frame.matrices[body], line); });
    if (has_velocities_) {
      AppendByBody("velocities", line, [&](std::size_t body) {
        AppendNumbers(frame.velocities[body].linear, line);
        AppendNumbers(frame.velocities[body].angular, line += ',');
      });
    }
    if (has_impacts_) AppendImpacts(frame.impacts, line);
    return file_.Write(line += "}\n");
  }

 private:
  template <class Append>
  void AppendByBody(const char* key, std::string& line, const Append& append) const {
    line.append(",\"").append(key).append("\":{");
    for (std::size_t body = 0; body < ids_.size(); ++body) {
      line.append(body == 0 ? "" : ",").append(ids_[body]).append(":[");
      append(body);
      line += ']';
    }
    line += '}';
  }

  void AppendImpacts(std::span<const ImpactEvent> impacts, std::string& line) const {
    line += R"(,"impacts":[)";
    for (const ImpactEvent& impact : impacts) {
      AppendNumber(impact.time, line += &impact == impacts.data() ? R"({"time":)" : R"(,{"time":)");
      line += R"(,"a":)" + ids_[impact.a] + R"(,"b":)" + (impact.b ? ids_[*impact.b] : "null");
      AppendNumbers(impact.point, line += R"(,"point":[)");
      AppendNumbers(impact.impulse, line += R"(],"impulse":[)");
      AppendNumber(impact.speed, line += R"(],"speed":)");
      line += '}';
    }
    line += ']';
  }

  AtomicFile& file_;
  std::vector<std::string> ids_;  // Quoted as JSON strings.
  bool has_samples_ = false;
  bool has_velocities_ = false;
  bool has_impacts_ = false;
};

}  // namespace

std::unique_ptr<BakeReceiver> MakeJsonLinesWriter(AtomicFile& file) { return std::make_unique<JsonLinesWriter>(file); }

}  // namespace tumble::client
