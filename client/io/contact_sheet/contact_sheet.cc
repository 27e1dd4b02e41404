#include "client/io/contact_sheet/contact_sheet.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <utility>

#include "client/io/common/files.h"
#include "client/io/contact_sheet/page/page.h"
#include "client/io/preview/script_text.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

using Json = nlohmann::json;

// The browser unpacks a shared part for each take, so the limit counts it each time.
constexpr std::size_t kMaxPictureBytes = std::size_t{256} << 20U;

// Splits each line of the verdict into its heading and its text, and leaves out those with nothing to report.
Json FindingsJson(const std::string& findings) {
  Json lines = Json::array();
  for (const absl::string_view line : absl::StrSplit(findings, '\n', absl::SkipEmpty())) {
    const std::pair<std::string, absl::string_view> parts =
        absl::StrSplit(absl::StripAsciiWhitespace(line), absl::MaxSplits("  ", 1));
    const std::string text(absl::StripAsciiWhitespace(parts.second));
    if (text != "none") lines.push_back(Json::array({parts.first, text}));
  }
  return lines;
}

}  // namespace

ContactSheet::ContactSheet(const std::string& title, int count)
    : sheet_({{"title", title}, {"count", count}, {"takes", Json::array()}}) {}

void ContactSheet::Add(const SheetCaption& caption, const absl::StatusOr<std::string>& picture) {
  Json take = {{"task", caption.task},
               {"scene", caption.scene},
               {"name", caption.name},
               {"formats", caption.formats},
               {"values", caption.values},
               {"error", caption.error},
               {"settledFrame", caption.settled_frame ? Json(*caption.settled_frame) : Json()},
               {"findings", FindingsJson(caption.findings)},
               {"unmetGates", caption.unmet_gates}};
  const absl::StatusOr<Json> parts = picture.ok() ? AddParts(*picture) : picture.status();
  if (parts.ok()) {
    take["picture"] = *parts;
  } else {
    take["noPicture"] = std::string(parts.status().message());
  }
  sheet_["takes"].push_back(std::move(take));
}

// The takes of a wedge have the same meshes and ids, so each value of the preview's data is stored only once.
absl::StatusOr<Json> ContactSheet::AddParts(const std::string& picture) {
  is_full_ = is_full_ || picture_bytes_ + picture.size() > kMaxPictureBytes;
  if (is_full_) return absl::OutOfRangeError("the page is full");
  const Json data = Json::parse(picture, nullptr, false);
  if (!data.is_object()) return absl::DataLossError("its preview is damaged");
  picture_bytes_ += picture.size();
  Json indices = Json::object();
  for (const auto& [key, value] : data.items()) {
    indices[key] = parts_.try_emplace(ScriptText(value), static_cast<int>(parts_.size())).first->second;
  }
  return indices;
}

absl::Status ContactSheet::Write(const std::string& path) const {
  std::vector<std::string_view> in_order(parts_.size());
  for (const auto& [text, index] : parts_) in_order[index] = text;
  TUMBLE_TRY_ASSIGN(const std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
  TUMBLE_TRY(file->Write(ContactSheetOpening()));
  TUMBLE_TRY(file->Write(R"({"sheet":)" + ScriptText(sheet_) + R"(,"parts":[)"));
  for (const std::string_view& part : in_order) {
    TUMBLE_TRY(file->Write(&part == in_order.data() ? "" : ","));
    TUMBLE_TRY(file->Write(part));
  }
  TUMBLE_TRY(file->Write("]}"));
  TUMBLE_TRY(file->Write(ContactSheetClosing()));
  TUMBLE_TRY(file->Prepare());
  return file->Commit();
}

}  // namespace tumble::client
