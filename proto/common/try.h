#pragma once

#include <absl/status/status.h>

#include <utility>

// Evaluates an absl::Status, and returns it from the calling function if it is not OK.
#define TUMBLE_TRY(...) TUMBLE_TRY_AT(TUMBLE_TRY_NAME(__COUNTER__), __VA_ARGS__)

// Declares or assigns `target` from an absl::StatusOr, or returns its error. It expands to several statements.
#define TUMBLE_TRY_ASSIGN(target, ...) TUMBLE_TRY_ASSIGN_AT(TUMBLE_TRY_NAME(__COUNTER__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are used in declarations.
#define TUMBLE_TRY_NAME(count) TUMBLE_TRY_JOIN(count)
#define TUMBLE_TRY_JOIN(count) tried_##count
#define TUMBLE_TRY_AT(failed, ...)                                        \
  do {                                                                    \
    if (absl::Status failed = (__VA_ARGS__); !failed.ok()) return failed; \
  } while (false)
#define TUMBLE_TRY_ASSIGN_AT(result, target, ...) \
  auto result = (__VA_ARGS__);                    \
  if (!result.ok()) return result.status();       \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
