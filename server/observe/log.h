// The server's log, on standard error. A background thread writes it, so a stalled reader cannot block the server: the
// oldest lines are dropped instead.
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

// Call before any thread starts. Until then, Log() does nothing.
void StartLog(LogLevel min_level, LogFormat format);

bool IsLogged(LogLevel level);

// Writes exactly one line, with control characters escaped. Fields with an empty value are left out.
void Log(LogLevel level, const std::string& message, std::initializer_list<LogField> fields = {});

std::int64_t DroppedLogLines();  // The total since the log was started.
bool IsLogBehind();              // Whether any lines are waiting to be written.

// Waits up to a second for every line to be written, and returns whether they were.
bool FlushLog();

}  // namespace tumble::server
