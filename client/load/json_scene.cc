#include "client/load/json_scene.h"

#include <absl/strings/str_cat.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "client/load/json_fields.h"
#include "proto/common/describe_fault.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Fills a scene from the parser's events, with no tree in between. After a fault it reads on, since the id of the body
// at fault may come later.
class SceneBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  bool null() override {
    // For a whole field, null means its default.
    if (skipped_depth_ == 0 && (levels_.empty() || levels_.back().in_list || levels_.back().map != nullptr))
      Mismatch("null");
    return true;
  }
  bool boolean(bool value) override { return Scalar(value); }
  bool number_integer(std::int64_t value) override { return Scalar(static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) override { return Scalar(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) override { return Scalar(value); }
  bool string(std::string& value) override { return Scalar(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_object(std::size_t /*size*/) override {
    if (skipped_depth_ > 0) return Skip();
    if (levels_.empty()) {
      levels_.push_back({&scene_});
      return true;
    }
    Level& level = levels_.back();
    if (std::ssize(levels_) >= kDeepestScene) {
      Fail("is nested too deep; flatten its compounds");
      return Skip();
    }
    if (level.field != nullptr && level.field->is_map()) {
      levels_.push_back({.message = level.message, .map = level.field});
      return true;
    }
    if (level.field == nullptr || !WantsValue() || level.field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE)
      return Skip("an object");
    const google::protobuf::Reflection& reflection = *level.message->GetReflection();
    CheckChoice(level);
    levels_.push_back({level.in_list ? reflection.AddMessage(level.message, level.field)
                                     : reflection.MutableMessage(level.message, level.field)});
    return true;
  }

  bool key(std::string& name) override {
    if (skipped_depth_ > 0) return true;
    Level& level = levels_.back();
    if (level.map != nullptr) return StartEntry(name);
    const google::protobuf::Descriptor& type = *level.message->GetDescriptor();
    level.field = FindField(type, name);
    if (level.field == nullptr) {
      Fail("unknown field " + Quote(name) + "; the fields here are " + ListFields(type), name);
      return true;
    }
    const std::uint64_t bit = std::uint64_t{1} << level.field->index();
    if ((level.seen & bit) != 0) Fail("is given twice; keep one");
    level.seen |= bit;
    return true;
  }

  bool end_object() override {
    if (skipped_depth_ > 0) return EndSkip();
    levels_.pop_back();
    if (!levels_.empty()) ++levels_.back().index;
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (skipped_depth_ > 0) return Skip();
    if (levels_.empty() || levels_.back().field == nullptr || WantsValue() || levels_.back().field->is_map())
      return Skip("a list");
    levels_.back().in_list = true;
    levels_.back().index = 0;
    return true;
  }

  bool end_array() override {
    if (skipped_depth_ > 0) return EndSkip();
    levels_.back().in_list = false;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& token,
                   const nlohmann::json::exception& error) override {
    constexpr int kNumberOverflow = 406;
    constexpr std::size_t kLongest = 200;
    broken_ = true;
    if (error.id == kNumberOverflow) {
      Fail("must be a finite number, but is " + Quote(token));
    } else if (problem_.empty()) {
      const std::string what = error.what();
      const std::size_t line = what.find("line ");
      problem_ = "is not JSON at " + what.substr(line == std::string::npos ? 0 : line, kLongest);
    }
    return false;
  }

  bool broken() const { return broken_; }

  absl::StatusOr<v1::Scene> Finish() {
    if (problem_.empty()) return std::move(scene_);
    return absl::InvalidArgumentError(DescribeFaultIn(owner_, path_, problem_));
  }

 private:
  // An object that is open.
  struct Level {
    Message* message;
    const FieldDescriptor* field = nullptr;  // Of the last key. Null if that was unknown.
    bool in_list = false;
    int index = 0;
    std::uint64_t seen = 0;                // One bit a field.
    const FieldDescriptor* map = nullptr;  // If the object is one. `message` is then its last entry.
    std::set<std::string> names;
  };

  bool StartEntry(const std::string& name) {
    Level& level = levels_.back();
    Message* owner = levels_[levels_.size() - 2].message;
    level.message = owner->GetReflection()->AddMessage(owner, level.map);
    level.message->GetReflection()->SetString(level.message, level.map->message_type()->map_key(), name);
    level.field = level.map->message_type()->map_value();
    if (!level.names.insert(name).second) Fail("is given twice; keep one");
    return true;
  }

  void CheckChoice(const Level& level) {
    const auto* choices = level.field->real_containing_oneof();
    if (choices == nullptr) return;
    if (const FieldDescriptor* chosen =
            level.message->GetReflection()->GetOneofFieldDescriptor(*level.message, choices)) {
      Fail("is given along with " + NameOf(*chosen) + "; keep only one of them");
    }
  }

  // Whether a single value is due, as opposed to a list.
  bool WantsValue() const {
    if (levels_.empty() || levels_.back().field == nullptr) return false;
    return levels_.back().in_list || !levels_.back().field->is_repeated();
  }

  bool Scalar(const JsonScalar& value) {
    if (skipped_depth_ > 0) return true;
    if (WantsValue()) CheckChoice(levels_.back());
    if (WantsValue() && Store(value, *levels_.back().field, *levels_.back().message)) {
      ++levels_.back().index;
    } else {
      Mismatch(Describe(value));
    }
    return true;
  }

  bool Skip(const std::string& found = "") {
    if (!found.empty()) Mismatch(found);
    ++skipped_depth_;
    return true;
  }

  bool EndSkip() {
    --skipped_depth_;
    return true;
  }

  void Mismatch(const std::string& found) {
    if (!problem_.empty()) return;
    if (levels_.empty()) return Fail("must be an object with settings and bodies, but is " + found);
    const FieldDescriptor& field = *levels_.back().field;
    Fail("must be " +
         (WantsValue()     ? Expectation(field)
          : field.is_map() ? "an object of names and shapes"
                           : "a list") +
         ", but is " + found);
  }

  void Fail(std::string problem, const std::string& unknown_key = "") {
    if (!problem_.empty()) return;
    problem_ = std::move(problem);
    for (const Level& level : levels_) {
      if (level.map != nullptr) {
        if (level.field == nullptr) continue;
        const FieldDescriptor* name = level.map->message_type()->map_key();
        absl::StrAppend(&path_, "[", Quote(level.message->GetReflection()->GetString(*level.message, name)), "]");
        continue;
      }
      if (HasId(*level.message)) owner_ = level.message;
      const std::string quoted = Quote(unknown_key);
      absl::StrAppend(&path_, path_.empty() ? "" : ".",
                      level.field == nullptr ? quoted.substr(1, quoted.size() - 2) : NameOf(*level.field));
      if (level.in_list) absl::StrAppend(&path_, "[", level.index, "]");
    }
  }

  v1::Scene scene_;
  std::vector<Level> levels_;
  int skipped_depth_ = 0;
  bool broken_ = false;
  std::string problem_;  // The first fault, and where it is.
  std::string path_;
  const Message* owner_ = nullptr;
};

// Python writes NaN and Infinity bare, which is not JSON. In quotes they reach the check that names their field.
std::string QuoteNonFinite(std::string_view text) {
  std::string quoted;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = in_string && text[0] == '\\' ? 2 : 1;
    std::string_view quote;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || !text.starts_with(word)) continue;
      length = word.size();
      quote = "\"";
    }
    if (text[0] == '"') in_string = !in_string;
    quoted.append(quote).append(text.substr(0, length)).append(quote);
    text.remove_prefix(std::min(length, text.size()));
  }
  return quoted;
}

void Parse(std::string_view text, SceneBuilder& builder) {
  nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
}

}  // namespace

absl::StatusOr<v1::Scene> ParseJsonScene(std::string_view text) {
  SceneBuilder builder;
  Parse(text, builder);
  if (!builder.broken()) return builder.Finish();
  SceneBuilder second_try;
  Parse(QuoteNonFinite(text), second_try);
  return second_try.Finish();
}

}  // namespace tumble::client
