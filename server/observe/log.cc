#include "server/observe/log.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>

namespace tumble::server {
namespace {

struct Output {
  spdlog::logger logger;
  LogFormat format;
};

Output* output = nullptr;  // Never freed: gRPC's threads log until the process ends.

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  return kLevels[static_cast<int>(level)];
}

std::string Quoted(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string OnOneLine(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

}  // namespace

void StartLog(LogLevel least, LogFormat format) {
  output = new Output{{"tumble", std::make_shared<spdlog::sinks::stderr_color_sink_mt>()}, format};
  output->logger.set_level(ToSpdlog(least));
  const char* pattern = format == LogFormat::kJson ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                                                   : "%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v";
  output->logger.set_pattern(pattern, spdlog::pattern_time_type::utc);
}

void Log(LogLevel level, const std::string& message, std::initializer_list<LogField> fields) {
  if (output == nullptr || !output->logger.should_log(ToSpdlog(level))) return;
  const bool json = output->format == LogFormat::kJson;
  std::string line = json ? R"("message":)" + Quoted(message) : OnOneLine(message);
  for (const auto& [name, value] : fields) {
    if (value.empty()) continue;
    const bool bare = !json && value.find(' ') == std::string::npos;
    line.append(json ? ",\"" : " ").append(name).append(json ? "\":" : "=");
    line += bare ? OnOneLine(value) : Quoted(value);
  }
  output->logger.log(ToSpdlog(level), spdlog::string_view_t(line));
}

}  // namespace tumble::server
