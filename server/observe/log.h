// The server's log, on standard error. Silent until it is started.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

namespace tumble::server {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarn, kError };
enum class LogFormat : std::uint8_t { kJson, kText };

struct LogField {
  const char* name;
  std::string value;
};

// Call before any thread starts.
void StartLog(LogLevel least, LogFormat format);

// One line, whatever the text holds.
void Log(LogLevel level, const std::string& message, std::initializer_list<LogField> fields = {});

}  // namespace tumble::server
