#include "client/io/scene/json_scene.h"

#include <absl/strings/str_cat.h>

#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "client/io/scene/fields.h"
#include "client/io/scene/json_reader.h"
#include "solver/math/assert.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr const char* kGivenTwice = "is given twice; remove one of the duplicate keys";

// Checks a field that was written as rows, and makes a matrix column-major. Returns an error message, or an empty
// string.
std::string FinishRows(const FieldDescriptor& field, Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const int length = RowLength(field);
  TUMBLE_ASSERT(length > 0);
  const int rows = reflection.FieldSize(message, &field) / length;
  if (IsSquare(field) && rows != length) return absl::StrCat("needs ", length, " rows, but has ", rows);
  if (field.name() != "matrix") return "";

  // Some programs list a matrix's rows, and others its columns. Only the position of the translation shows which.
  constexpr double kRounding = 1e-6;
  const auto at = [&](int list, int item) { return reflection.GetRepeatedDouble(message, &field, 4 * list + item); };
  const bool may_be_rows = std::abs(at(3, 0)) + std::abs(at(3, 1)) + std::abs(at(3, 2)) <= kRounding;
  const bool may_be_columns = std::abs(at(0, 3)) + std::abs(at(1, 3)) + std::abs(at(2, 3)) <= kRounding;
  if (!may_be_rows) return "";
  if (may_be_columns) {
    const double skew = std::abs(at(0, 1) - at(1, 0)) + std::abs(at(0, 2) - at(2, 0)) + std::abs(at(1, 2) - at(2, 1));
    const double size = std::abs(at(0, 0)) + std::abs(at(1, 1)) + std::abs(at(2, 2));
    return skew > kRounding * size ? "has no translation, so its lists could be rows or columns; give its 16 "
                                     "numbers as one list, column by column"
                                   : "";
  }
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < row; ++column) {
      reflection.SwapElements(&message, &field, 4 * row + column, 4 * column + row);
    }
  }
  return "";
}

// Builds a scene from the reader's events. It keeps reading after an error, because the id of the body that the message
// should name may come later.
class SceneBuilder final : public JsonReader {
 public:
  using JsonReader::JsonReader;

  absl::StatusOr<v1::Scene> Build() {
    if (const std::optional<SyntaxError> error = Read(); error && problem_.empty()) {
      if (!error->in_number) return absl::InvalidArgumentError(error->message);
      if (!levels_.empty()) levels_.back().in_list = false;  // A decimal comma makes the index wrong.
      Fail(error->message);
    }
    if (problem_.empty()) return std::move(scene_);
    const Owner owner = owner_ == nullptr ? Owner() : OwnerOf(*owner_);
    return absl::InvalidArgumentError(
        absl::StrCat("line ", line_, ": ", DescribeFault(path_, owner.id, problem_, owner.noun)));
  }

 private:
  // The state of one JSON object that has been opened and not yet closed.
  struct Level {
    Message* message;
    const FieldDescriptor* field = nullptr;  // The field of the last key, or null if it is unknown.
    bool in_list = false;
    int index = 0;
    bool has_rows = false;
    std::optional<int> column;             // The index within the row, while a row is open.
    std::uint64_t seen = 0;                // A bit for each field that has been given.
    const FieldDescriptor* map = nullptr;  // Set if the object is a map. `message` is then its last entry.
    std::set<std::string> names;           // The keys of a map so far.
    const google::protobuf::Reflection* reflection = message->GetReflection();  // Cached, since the lookup is slow.
  };

  // null is allowed for a whole field, where it means the default, but not in a list or a map.
  void OnNull() override {
    if (skipped_depth_ > 0) return;
    if (levels_.empty() || levels_.back().in_list || levels_.back().map != nullptr) Mismatch("null");
  }

  void OnScalar(const JsonScalar& value) override {
    if (skipped_depth_ > 0) return;
    if (!WantsValue()) return Mismatch(Describe(value));
    Level& level = levels_.back();
    CheckOneof(level);
    if (const auto* number = std::get_if<double>(&value);
        number != nullptr && level.in_list && level.field->type() == FieldDescriptor::TYPE_DOUBLE) {
      level.reflection->AddDouble(level.message, level.field, *number);  // A fast path for most of a large file.
    } else if (!Store(value, *level.field, *level.message)) {
      const auto* quoted = std::get_if<std::string>(&value);
      return Mismatch(Describe(value) + (quoted == nullptr ? "" : DecimalCommaHint(*quoted)));
    }
    ++(level.column ? *level.column : level.index);
  }

  void OnKey(const std::string& name) override {
    if (skipped_depth_ > 0) return;
    Level& level = levels_.back();
    if (level.map != nullptr) return StartEntry(name);
    const google::protobuf::Descriptor& type =
        level.field != nullptr ? *level.field->containing_type() : *level.message->GetDescriptor();
    level.field = FindField(type, name);
    if (level.field == nullptr) {
      const bool is_for_editors = levels_.size() == 1 && name == "$schema";
      if (problem_.empty() && !is_for_editors) Fail(DescribeUnknownField(type, name), name);
      return;
    }
    TUMBLE_ASSERT(level.field->index() < 64);
    const std::uint64_t bit = std::uint64_t{1} << level.field->index();
    if ((level.seen & bit) != 0) Fail(kGivenTwice);
    level.seen |= bit;
  }

  void OnOpen(bool is_list) override {
    if (skipped_depth_ > 0) {
      ++skipped_depth_;
    } else if (!(is_list ? OpenList() : OpenObject())) {
      Mismatch(is_list ? "a list" : "an object");
      ++skipped_depth_;
    }
  }

  void OnClose(bool is_list) override {
    if (skipped_depth_ > 0) {
      --skipped_depth_;
    } else if (is_list) {
      CloseList(levels_.back());
    } else {
      levels_.pop_back();
      if (!levels_.empty()) ++levels_.back().index;
    }
  }

  // These two return false if an object, or a list, is not allowed here.
  bool OpenObject() {
    if (levels_.empty()) {
      levels_.push_back({&scene_});
      return true;
    }
    const Level& level = levels_.back();
    if (std::ssize(levels_) >= kMaxSceneDepth) {
      Fail("is nested too deep; flatten its compounds");
      return false;
    }
    if (level.field == nullptr) return false;
    if (level.field->is_map()) {
      levels_.push_back({.message = level.message, .map = level.field});
      return true;
    }
    if (!WantsValue() || level.field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) return false;
    CheckOneof(level);
    levels_.push_back({level.in_list ? level.reflection->AddMessage(level.message, level.field)
                                     : level.reflection->MutableMessage(level.message, level.field)});
    return true;
  }

  bool OpenList() {
    if (levels_.empty() || levels_.back().field == nullptr) return false;
    Level& level = levels_.back();
    if (!level.field->is_repeated() || level.field->is_map() || level.column) return false;
    if (!level.in_list) {
      level.in_list = true;
      level.index = 0;
      list_begin_ = offset();
      return true;
    }
    if (RowLength(*level.field) == 0 || (level.index > 0 && !level.has_rows)) return false;
    level.has_rows = true;
    level.column = 0;
    row_begin_ = offset();
    return true;
  }

  void CloseList(Level& level) {
    if (const std::optional<int> count = std::exchange(level.column, std::nullopt)) {
      if (const int length = RowLength(*level.field); *count != length && problem_.empty()) {
        Fail(absl::StrCat("needs ", length, " numbers, but has ", *count,
                          *count > length ? DecimalCommaHint(TextBetween(row_begin_, offset())) : ""));
      }
      ++level.index;
      return;
    }
    level.in_list = false;
    if (!std::exchange(level.has_rows, false) || !problem_.empty()) return;
    if (std::string problem = FinishRows(*level.field, *level.message); !problem.empty()) {
      Fail(std::move(problem));
      line_ = LineAt(list_begin_);
    }
  }

  void StartEntry(const std::string& name) {
    Level& level = levels_.back();
    Message* owner = levels_[levels_.size() - 2].message;
    level.message = owner->GetReflection()->AddMessage(owner, level.map);
    level.reflection = level.message->GetReflection();
    level.reflection->SetString(level.message, level.map->message_type()->map_key(), name);
    level.field = level.map->message_type()->map_value();
    if (!level.names.insert(name).second) Fail(kGivenTwice);
  }

  void CheckOneof(const Level& level) {
    const auto* choices = level.field->real_containing_oneof();
    if (choices == nullptr) return;
    if (const FieldDescriptor* chosen = level.reflection->GetOneofFieldDescriptor(*level.message, choices)) {
      Fail("is given along with " + NameOf(*chosen) + "; keep only one of them");
    }
  }

  // Whether a single value is expected next, and not a list or a row.
  bool WantsValue() const {
    if (levels_.empty() || levels_.back().field == nullptr) return false;
    const Level& level = levels_.back();
    return level.has_rows ? level.column.has_value() : level.in_list || !level.field->is_repeated();
  }

  void Mismatch(const std::string& found) {
    if (!problem_.empty()) return;
    if (levels_.empty()) return Fail("must be an object with settings and bodies, but is " + found);
    const Level& level = levels_.back();
    if (level.field == nullptr) return;
    Fail("must be " +
         (WantsValue()            ? DescribeExpected(*level.field)
          : level.has_rows        ? "a list, like the items before it"
          : level.field->is_map() ? "an object of names and shapes"
                                  : "a list") +
         ", but is " + found);
  }

  void Fail(std::string problem, const std::string& unknown_key = "") {
    if (!problem_.empty()) return;
    problem_ = std::move(problem);
    line_ = LineAt(offset());
    for (const Level& level : levels_) {
      if (level.map != nullptr) {
        if (level.field == nullptr) continue;
        const FieldDescriptor* name = level.map->message_type()->map_key();
        absl::StrAppend(&path_, "[", Quote(level.reflection->GetString(*level.message, name)), "]");
        continue;
      }
      if (!OwnerOf(*level.message).noun.empty()) owner_ = level.message;
      const std::string quoted = Quote(unknown_key);
      absl::StrAppend(&path_, path_.empty() ? "" : ".",
                      level.field == nullptr ? quoted.substr(1, quoted.size() - 2) : NameOf(*level.field));
      if (level.in_list) absl::StrAppend(&path_, "[", level.index, "]");
      if (level.in_list && level.column) absl::StrAppend(&path_, "[", *level.column, "]");
    }
  }

  v1::Scene scene_;
  std::vector<Level> levels_;
  int skipped_depth_ = 0;       // The nesting depth inside a value that is being skipped.
  std::size_t list_begin_ = 0;  // The offsets of the most recently opened list and row.
  std::size_t row_begin_ = 0;
  std::string problem_;  // The first error. The next three members say where it is.
  std::string path_;
  int line_ = 0;
  const Message* owner_ = nullptr;
};

}  // namespace

absl::StatusOr<v1::Scene> ParseJsonScene(std::string_view text) { return SceneBuilder(text).Build(); }

}  // namespace tumble::client
