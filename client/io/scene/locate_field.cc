// Finds the line of a scene file that a validation error refers to. It runs only after a failure.
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "client/io/scene/fields.h"
#include "client/io/scene/json_reader.h"
#include "client/io/scene/scene_files.h"
#include "tumble/text.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::client {
namespace {

using google::protobuf::FieldDescriptor;

// One level of nesting in the text: a field of an object, or one item of a list or map field.
struct Segment {
  const FieldDescriptor* field;
  int index = -1;          // Set for an item of a list.
  std::string quoted_key;  // Set for an item of a map.
};

// Splits the path of a FieldError, such as `scene.shapes["rock"].hull.points[4]`.
std::vector<Segment> ReadSegments(std::string_view text) {
  constexpr std::string_view kRoot = "scene.";
  FieldPath path;
  if (text.starts_with(kRoot))
    ParseFieldPath(text.substr(kRoot.size()), path).IgnoreError();  // It may end at an object.
  std::vector<Segment> segments;
  for (const auto& [field, selector] : path) {
    segments.push_back({field});
    if (!selector) continue;
    if (field->is_map()) segments.push_back({.field = field, .quoted_key = *selector});
    if (int index = 0; absl::SimpleAtoi(*selector, &index)) segments.push_back({field, index});
  }
  return segments;
}

// Follows a path through JSON text, as far as the text has it.
class JsonLocator final : public JsonReader {
 public:
  JsonLocator(std::string_view json, std::span<const Segment> segments) : JsonReader(json), segments_(segments) {
    Read();
  }

  int line() const { return LineAt(begin_); }

  // The text of the list or object at the end of the path. Empty if the path ends elsewhere.
  std::string_view value() const { return segments_.empty() && end_ > begin_ ? TextBetween(begin_, end_) : ""; }

 private:
  void OnNull() override { OnScalar(false); }

  void OnScalar(const JsonScalar& /*value*/) override {
    if (IsSearching()) CountItem();  // Numbers in rows count too, since errors give the index in the flat list.
    done_ = done_ || entering_;
  }

  void OnKey(const std::string& name) override {
    if (!IsSearching() || depth_ != search_depth_) return;
    const Segment& segment = segments_[0];
    if (segment.quoted_key.empty() ? FindField(*segment.field->containing_type(), name) == segment.field
                                   : Quote(name) == segment.quoted_key) {
      MatchSegment();
    }
  }

  void OnOpen(bool is_list) override {
    if (depth_ == 0) begin_ = offset();
    if (IsSearching() && is_list && segments_[0].index >= 0 && IsSquare(*segments_[0].field))
      done_ = true;  // The text may be transposed.
    if (IsSearching() && !is_list) CountItem();
    ++depth_;
    if (done_ || !entering_) return;
    entering_ = false;
    search_depth_ = depth_;
    count_ = 0;
  }

  void OnClose(bool /*is_list*/) override {
    if (--depth_ >= search_depth_ || done_) return;
    done_ = true;
    end_ = offset();
  }

  bool IsSearching() const { return !done_ && !entering_ && !segments_.empty(); }

  void CountItem() {
    const Segment& segment = segments_[0];
    const bool is_item = depth_ == search_depth_ || segment.field->message_type() == nullptr;
    if (segment.index >= 0 && is_item && count_++ == segment.index) MatchSegment();
  }

  void MatchSegment() {
    segments_ = segments_.subspan(1);
    begin_ = offset();
    entering_ = true;
  }

  std::span<const Segment> segments_;  // The rest of the path.
  int depth_ = 0;
  int search_depth_ = 0;  // The depth of the list or object that contains the next segment.
  int count_ = 0;
  bool entering_ = true;  // Whether the next value is the one that the last matched segment names.
  bool done_ = false;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

// Returns the position of a map entry in the text. A parsed map keeps that order until it is first accessed as a map.
int IndexOfEntry(const google::protobuf::Message& owner, const Segment& segment) {
  for (int i = 0; i < owner.GetReflection()->FieldSize(owner, segment.field); ++i) {
    const google::protobuf::Message& entry = owner.GetReflection()->GetRepeatedMessage(owner, segment.field, i);
    if (Quote(entry.GetReflection()->GetString(entry, entry.GetDescriptor()->map_key())) == segment.quoted_key)
      return i;
  }
  return -1;
}

int LineInTextFormat(const std::string& text, std::span<const Segment> segments) {
  google::protobuf::TextFormat::ParseInfoTree locations;
  google::protobuf::TextFormat::Parser parser;
  parser.WriteLocationsTo(&locations);
  v1::Scene scene;
  parser.ParseFromString(text, &scene);
  int line = 0;
  const auto* tree = &locations;
  const auto enter = [&](const FieldDescriptor* field, int index) {
    if (tree == nullptr) return;
    line = std::max(line, tree->GetLocation(field, index).line);
    if (field->message_type() != nullptr) tree = tree->GetTreeForNested(field, index);
  };
  for (const Segment& segment : segments) {
    if (!segment.field->is_repeated()) {
      enter(segment.field, -1);
    } else if (segment.index >= 0 || segment.field->message_type() == nullptr) {
      enter(segment.field, std::max(segment.index, 0));
    } else if (const int entry = segment.quoted_key.empty() ? -1 : IndexOfEntry(scene, segment); entry >= 0) {
      enter(segment.field, entry);
      enter(segment.field->message_type()->map_value(), -1);
    }
  }
  return line + 1;
}

}  // namespace

std::string WithLine(const SceneText& scene, const v1::FieldError& error, const std::string& message) {
  const std::vector<Segment> segments = ReadSegments(error.field());
  if (segments.empty()) return message;
  if (!scene.is_json) return absl::StrCat("line ", LineInTextFormat(scene.text, segments), ": ", message);
  const JsonLocator locator(scene.text, segments);
  return absl::StrCat("line ", locator.line(), ": ", message,
                      error.reason() == v1::FIELD_ERROR_REASON_LIST_TOO_LONG ? DecimalCommaHint(locator.value()) : "");
}

}  // namespace tumble::client
