#include "client/io/usd/export/usd_layer.h"

#include "client/io/usd/export/usd_text.h"
#include "solver/math/assert.h"

namespace tumble::client {
namespace {

constexpr std::size_t kPartBytes = std::size_t{4} << 20U;
constexpr const char* kLayerHeader = "#usda 1.0\n";

}  // namespace

void UsdLayer::Begin(const std::vector<std::string>& lines) {
  text_ = absl::StrCat(kLayerHeader, "(\n    ", absl::StrJoin(lines, "\n    "), "\n)\n\n");
}

void UsdLayer::Open(const std::string& head, const std::string& name, const std::string& metadata) {
  PassOnIfFull();
  Line(head, " \"", name, "\"", metadata.empty() ? "" : " (" + metadata + ")");
  Line("{");
  open_.push_back({"over \"" + name + "\" {\n", path_.size()});
  absl::StrAppend(&path_, "/", name);
}

void UsdLayer::OpenSamples(const std::string& declaration) {
  Line(declaration, ".timeSamples = {");
  open_.push_back({declaration + ".timeSamples = {\n", path_.size()});
}

void UsdLayer::Sample(double time_code, const std::string& value) {
  PassOnIfFull();
  Line(UsdNumber(time_code), ": ", value, ",");
}

void UsdLayer::Close() {
  TUMBLE_ASSERT(!open_.empty());
  path_.resize(open_.back().outer_path_size);
  open_.pop_back();
  Line("}");
}

void UsdLayer::PassOnIfFull() {
  if (text_.size() < kPartBytes) return;
  for (std::size_t i = 0; in_parts_ && i < open_.size(); ++i) text_ += "}\n";
  if (ok()) status_ = sink_(text_);
  text_.clear();
  if (!in_parts_) return;
  text_ = kLayerHeader;
  for (const Scope& scope : open_) text_ += scope.reopening;
}

absl::Status UsdLayer::Finish() {
  TUMBLE_ASSERT(open_.empty());
  return ok() ? sink_(text_) : status_;
}

}  // namespace tumble::client
