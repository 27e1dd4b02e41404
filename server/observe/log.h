// The server's log, on standard error. Silent until it is started. A thread of its own writes it, so a reader that
// stalls holds up nothing: the oldest lines are dropped instead.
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

// How many lines were dropped so far.
std::int64_t DroppedLogLines();

// Whether lines wait to be written.
bool IsLogBehind();

// Waits up to a second for every line to be written, and returns whether they were.
bool FlushLog();

}  // namespace tumble::server
