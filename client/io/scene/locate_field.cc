#include "client/io/scene/locate_field.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "client/io/scene/json_fields.h"
#include "client/io/scene/json_reader.h"
#include "client/io/scene/json_rows.h"
#include "tumble/text.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::client {
namespace {

using google::protobuf::FieldDescriptor;

// To a field, or from there to one item of it.
struct Hop {
  const FieldDescriptor* field;
  int index = -1;
  std::string quoted_key;  // In a map.
};

// The length of the `["..."]` that `path` begins with.
std::size_t QuotedPickLength(std::string_view path) {
  std::size_t end = 2;
  while (end < path.size() && path[end] != '"') end += path[end] == '\\' ? 2 : 1;
  return std::min(end + 2, path.size());
}

// Splits the path of a FieldError, such as `scene.shapes["rock"].hull.points[4]`.
std::vector<Hop> ReadHops(std::string_view path) {
  constexpr std::string_view kRoot = "scene.";
  if (!path.starts_with(kRoot)) return {};
  path.remove_prefix(kRoot.size());
  std::vector<Hop> hops;
  for (const google::protobuf::Descriptor* type = v1::Scene::descriptor(); type != nullptr;) {
    const std::string name(path.substr(0, path.find_first_of(".[")));
    const FieldDescriptor* field = FindField(*type, name);
    if (field == nullptr) break;
    hops.push_back({field});
    path.remove_prefix(name.size());
    if (path.starts_with("[\"")) {
      const std::size_t length = QuotedPickLength(path);
      hops.push_back({.field = field, .quoted_key = std::string(path.substr(1, length - 2))});
      path.remove_prefix(length);
    } else if (int index = 0; path.starts_with('[')) {
      const std::size_t end = path.find(']');
      if (end == std::string_view::npos || !absl::SimpleAtoi(std::string(path.substr(1, end - 1)), &index)) break;
      hops.push_back({field, index});
      path.remove_prefix(end + 1);
    }
    if (!path.starts_with('.')) break;
    path.remove_prefix(1);
    type = (field->is_map() ? field->message_type()->map_value() : field)->message_type();
  }
  return hops;
}

// Follows the hops as far as the text has them.
class JsonLocator final : public JsonReader {
 public:
  JsonLocator(std::string_view json, std::span<const Hop> hops) : JsonReader(json), hops_(hops) { Read(); }

  int line() const { return LineAt(begin_); }

  // The list or object that the hops end at, if they do.
  std::string_view value() const { return hops_.empty() && end_ > begin_ ? TextBetween(begin_, end_) : ""; }

 private:
  void OnNull() override { OnScalar(false); }

  void OnScalar(const JsonScalar& /*value*/) override {
    if (Seeks()) CountItem();  // At any depth, for the service numbers points as in the flat list.
    over_ = over_ || entering_;
  }

  void OnKey(const std::string& name) override {
    if (!Seeks() || depth_ != home_) return;
    const Hop& hop = hops_[0];
    if (hop.quoted_key.empty() ? FindField(*hop.field->containing_type(), name) == hop.field
                               : Quote(name) == hop.quoted_key) {
      Arrive();
    }
  }

  void OnOpen(bool is_list) override {
    if (depth_ == 0) begin_ = offset();
    if (Seeks() && is_list && hops_[0].index >= 0 && IsSquare(*hops_[0].field)) over_ = true;  // Its order may differ.
    if (Seeks() && !is_list) CountItem();
    ++depth_;
    if (over_ || !entering_) return;
    entering_ = false;
    home_ = depth_;
    count_ = 0;
  }

  void OnClose(bool /*is_list*/) override {
    if (--depth_ >= home_ || over_) return;
    over_ = true;
    end_ = offset();
  }

  bool Seeks() const { return !over_ && !entering_ && !hops_.empty(); }

  void CountItem() {
    const Hop& hop = hops_[0];
    const bool is_item = depth_ == home_ || hop.field->message_type() == nullptr;
    if (hop.index >= 0 && is_item && count_++ == hop.index) Arrive();
  }

  void Arrive() {
    hops_ = hops_.subspan(1);
    begin_ = offset();
    entering_ = true;
  }

  std::span<const Hop> hops_;  // Those still to come.
  int depth_ = 0;
  int home_ = 0;  // The depth of the list or object that the next hop is in.
  int count_ = 0;
  bool entering_ = true;  // Whether the next value is the one that the last hop led to.
  bool over_ = false;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

// Until it is used as one, a map has its entries in the order of the text.
int IndexOfEntry(const google::protobuf::Message& owner, const Hop& hop) {
  for (int i = 0; i < owner.GetReflection()->FieldSize(owner, hop.field); ++i) {
    const google::protobuf::Message& entry = owner.GetReflection()->GetRepeatedMessage(owner, hop.field, i);
    if (Quote(entry.GetReflection()->GetString(entry, entry.GetDescriptor()->map_key())) == hop.quoted_key) return i;
  }
  return -1;
}

int LineInTextFormat(const std::string& text, std::span<const Hop> hops) {
  google::protobuf::TextFormat::ParseInfoTree places;
  google::protobuf::TextFormat::Parser parser;
  parser.WriteLocationsTo(&places);
  v1::Scene scene;
  parser.ParseFromString(text, &scene);
  int line = 0;
  const auto* tree = &places;
  const auto enter = [&](const FieldDescriptor* field, int index) {
    if (tree == nullptr) return;
    line = std::max(line, tree->GetLocation(field, index).line);
    if (field->message_type() != nullptr) tree = tree->GetTreeForNested(field, index);
  };
  for (const Hop& hop : hops) {
    if (!hop.field->is_repeated()) {
      enter(hop.field, -1);
    } else if (hop.index >= 0 || hop.field->message_type() == nullptr) {
      enter(hop.field, std::max(hop.index, 0));
    } else if (const int entry = hop.quoted_key.empty() ? -1 : IndexOfEntry(scene, hop); entry >= 0) {
      enter(hop.field, entry);
      enter(hop.field->message_type()->map_value(), -1);
    }
  }
  return line + 1;
}

}  // namespace

std::string WithLine(const SceneText& scene, const v1::FieldError& error, const std::string& message) {
  const std::vector<Hop> hops = ReadHops(error.field());
  if (hops.empty()) return message;
  if (!scene.is_json) return absl::StrCat("line ", LineInTextFormat(scene.text, hops), ": ", message);
  const JsonLocator place(scene.text, hops);
  return absl::StrCat("line ", place.line(), ": ", message,
                      error.reason() == v1::FIELD_ERROR_REASON_LIST_TOO_LONG ? DecimalCommaHint(place.value()) : "");
}

}  // namespace tumble::client
