#include "solver/scene/checker.h"

#include <cmath>
#include <string>
#include <type_traits>

namespace tumble {
namespace {

// Has an overload of Check() for each kind of member that the scene's structs have.
class RangeWalk {
 public:
  explicit RangeWalk(Checker& check) : check_(check) {}

  template <Described Struct>
  void CheckFields(const Struct& value) {
    check_.AboutOwnerOf(value);
    Fields<Struct>::ForEach([this](const FieldSpec& spec, const auto& member) { Check(spec, member); }, value);
  }

 private:
  // Each compound adds three steps to the path. ShapeChecker refuses a shape before it is this deep.
  static constexpr int kMaxDepth = 3 * (kDeepestShape + 3);

  static bool IsInRange(const FieldSpec& spec, double value) { return value >= spec.min && value <= spec.max; }

  void CheckFields(const Shape& shape) {
    if (check_.depth() > kMaxDepth) return;
    std::visit([this](const auto& choice) { Check({.name = Fields<std::decay_t<decltype(choice)>>::kName}, choice); },
               shape);
  }

  void CheckItem(const FieldSpec& spec, double value, std::size_t index) {
    if (IsInRange(spec, value) || !check_.ok()) return;
    check_.Within(std::string(spec.name) + "[" + std::to_string(index) + "]", value, spec.min, spec.max);
  }

  template <class T>
  void Check(const FieldSpec& spec, const T& value) {
    if constexpr (Described<T> || std::is_same_v<T, Shape>) {
      check_.In(spec.name, [&] { CheckFields(value); });
    } else if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
      if (!IsInRange(spec, value)) check_.Within(spec.name, value, spec.min, spec.max);
    } else {
      static_assert(std::is_enum_v<T> || std::is_same_v<T, bool> || std::is_same_v<T, std::string>);
    }
  }

  template <class T>
  void Check(const FieldSpec& spec, const std::optional<T>& value) {
    if (value) Check(spec, *value);
  }

  template <class T, std::size_t kSize>
  void Check(const FieldSpec& spec, const std::array<T, kSize>& values) {
    for (std::size_t i = 0; i < kSize; ++i) CheckItem(spec, values[i], i);
    if constexpr (std::is_same_v<std::array<T, kSize>, Range>) {
      const auto [low, high] = values;
      if (low <= high) return;
      check_.Fail(spec.name, "must be [low, high], but " + FormatNumber(low) + " is above " + FormatNumber(high));
    }
  }

  template <class T>
  void Check(const FieldSpec& spec, const std::vector<T>& values) {
    if constexpr (Described<T>) {
      check_.InEach(spec.name, values, [this](const T& value) { CheckFields(value); });
    } else if constexpr (std::is_arithmetic_v<T>) {
      for (std::size_t i = 0; i < values.size(); ++i) CheckItem(spec, values[i], i);
    } else if constexpr (!std::is_same_v<T, std::string>) {
      // Points and triangles are numbered as in the flat list of the format.
      for (std::size_t i = 0; i < 3 * values.size(); ++i) CheckItem(spec, values[i / 3][i % 3], i);
    }
  }

  template <class T>
  void Check(const FieldSpec& spec, const std::map<std::string, T, std::less<>>& entries) {
    for (const auto& entry : entries) check_.InEntry(spec.name, entry.first, [&] { CheckFields(entry.second); });
  }

  Checker& check_;
};

}  // namespace

void Checker::Require(bool holds, std::string_view field, std::string_view rule, double value) {
  if (!holds) Fail(field, "must be " + std::string(rule) + ", but is " + FormatNumber(value));
}

// Where the sign is what is wrong, the message says only that. A bound such as 1e30 would distract from it.
void Checker::Within(std::string_view field, double value, double min, double max) {
  if (value >= min && value <= max) return;
  Require(std::isfinite(value), field, "a finite number", value);
  Require(value >= 0 || min != 0 || max <= 1, field, "0 or more", value);
  Require(value > 0 || min <= 0 || min >= 1, field, "above 0", value);
  Require(false, field, "from " + FormatNumber(min) + " to " + FormatNumber(max), value);
}

void CheckRanges(const Scene& scene, Checker& check) { RangeWalk(check).CheckFields(scene); }

}  // namespace tumble
