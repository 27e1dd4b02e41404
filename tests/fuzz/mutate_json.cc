// Random bytes mostly break the syntax, so this changes one value of a JSON document at a time.
#include <iterator>
#include <nlohmann/json.hpp>
#include <random>
#include <vector>

#include "tests/fuzz/targets.h"

namespace tumble::fuzz {
namespace {

using Json = nlohmann::json;

void ListValues(Json& value, std::vector<Json*>& values) {
  values.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& item : value) ListValues(item, values);
}

}  // namespace

std::string MutateJson(std::string_view text, unsigned seed) {
  constexpr int kMaxDepth = 100;
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth < kMaxDepth; };
  Json document = Json::parse(text, is_shallow, false, true);
  if (!document.is_structured()) return "";
  const Json edge_values =
      Json::parse(R"([-1, 0, 1, 2, 3, 7, 0.5, 1e-300, 1e-12, 1e12, 1e39, -1e300, 5120, 5123, 5125, 5126,
      2147483647, 2147483648, 18446744073709551615, null, true, "", "MAT4", "CUBICSPLINE", "scale", [], {}, [0, 0, 0],
      [0, 0, 0, 0]])");
  std::minstd_rand random(seed);
  std::vector<Json*> values;
  ListValues(document, values);
  const auto any_of = [&](auto& items) { return std::next(items.begin(), static_cast<int>(random() % items.size())); };
  Json& chosen = **any_of(values);
  Json other = random() % 3 == 0 ? **any_of(values) : *any_of(edge_values);
  if (!chosen.is_structured() || chosen.empty() || random() % 8 == 0) {
    chosen = other;
  } else if (random() % 2 == 0) {
    chosen.erase(any_of(chosen));
  } else if (chosen.is_array()) {
    chosen.push_back(Json(*any_of(chosen)));
  } else if (const Json donor = **any_of(values); donor.is_object()) {
    chosen.update(donor);
  }
  return document.dump();
}

}  // namespace tumble::fuzz
