#include "tests/bench/peers/options.h"

#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <string_view>

#include "tests/bench/peers/input_error.h"
#include "tests/bench/peers/scene.h"

namespace tumble::bench {
namespace {

constexpr const char* kUsage = "usage: bake SCENE.json -o OUT.npy [--json] [--threads N] [--rate HZ] [--slop METRES]";

double ReadNumber(const std::string& flag, const char* text, int lowest, int highest) {
  char* end = nullptr;
  const double number = std::strtod(text, &end);
  if (end != text && *end == '\0' && number >= lowest && number <= highest) return number;
  throw InputError(flag + " must be from " + std::to_string(lowest) + " to " + std::to_string(highest) + ", not " +
                   text);
}

}  // namespace

int Options::StepsPerFrame(double default_rate) const {
  return static_cast<int>(std::ceil(rate.value_or(default_rate) / kFps));
}

Options ReadOptions(std::span<char* const> arguments) {
  if (arguments.size() < 2 || std::string_view(arguments[0]) != "bake") throw InputError(kUsage);
  Options options;
  options.scene = arguments[1];
  for (std::size_t i = 2; i < arguments.size(); ++i) {
    const std::string flag = arguments[i];
    const auto value = [&] {
      if (++i == arguments.size()) throw InputError(flag + " needs a value");
      return arguments[i];
    };
    if (flag == "-o") {
      options.output = value();
    } else if (flag == "--threads") {
      options.threads = static_cast<int>(ReadNumber(flag, value(), 1, 1024));
    } else if (flag == "--rate") {
      options.rate = ReadNumber(flag, value(), 1, 1'000'000);
    } else if (flag == "--slop") {
      options.slop = ReadNumber(flag, value(), 0, 1);
    } else if (flag != "--json") {  // The summary is always JSON.
      throw InputError(flag + " is not supported; " + kUsage);
    }
  }
  if (options.output.empty()) throw InputError(kUsage);
  return options;
}

}  // namespace tumble::bench
