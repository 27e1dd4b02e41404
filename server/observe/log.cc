#include "server/observe/log.h"

#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <nlohmann/json.hpp>
#include <thread>

#include "tumble/text.h"

namespace tumble::server {
namespace {

constexpr std::size_t kMaxBufferedLines = 2048;

struct Output {
  LogFormat format;
  std::shared_ptr<spdlog::details::thread_pool> writer =
      std::make_shared<spdlog::details::thread_pool>(kMaxBufferedLines, 1);
  std::shared_ptr<spdlog::async_logger> logger =
      std::make_shared<spdlog::async_logger>("tumble", std::make_shared<spdlog::sinks::stderr_color_sink_mt>(), writer,
                                             spdlog::async_overflow_policy::overrun_oldest);
};

Output* output = nullptr;  // Never freed, because gRPC's threads log until the process ends.

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  return kLevels[static_cast<int>(level)];
}

std::string JsonString(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string OnOneLine(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

}  // namespace

void StartLog(LogLevel min_level, LogFormat format) {
  output = new Output{format};
  output->logger->set_level(ToSpdlog(min_level));
  const char* pattern = format == LogFormat::kJson ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                                                   : "%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v";
  output->logger->set_pattern(pattern, spdlog::pattern_time_type::utc);
}

bool IsLogged(LogLevel level) { return output != nullptr && output->logger->should_log(ToSpdlog(level)); }

void Log(LogLevel level, const std::string& message, std::initializer_list<LogField> fields) {
  if (!IsLogged(level)) return;
  const bool json = output->format == LogFormat::kJson;
  std::string line = json ? R"("message":)" + JsonString(message) : OnOneLine(message);
  for (const auto& [name, value] : fields) {
    if (value.empty()) continue;
    const bool bare = !json && value.find(' ') == std::string::npos;
    line.append(json ? ",\"" : " ").append(name).append(json ? "\":" : "=");
    line += bare ? OnOneLine(value) : JsonString(value);
  }
  output->logger->log(ToSpdlog(level), spdlog::string_view_t(EscapeControls(line)));
}

std::int64_t DroppedLogLines() {
  return output == nullptr ? 0 : static_cast<std::int64_t>(output->writer->overrun_counter());
}

bool IsLogBehind() { return output != nullptr && output->writer->queue_size() > 0; }

bool FlushLog() {
  if (output == nullptr) return true;
  output->logger->flush();  // The flush is queued behind the lines, so they are all written once the queue is empty.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (IsLogBehind()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace tumble::server
