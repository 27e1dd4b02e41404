// Checks of preconditions and invariants. They run in builds with TUMBLE_ASSERTS. Other builds only compile them.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace tumble {

#ifdef TUMBLE_ASSERTS
inline constexpr bool kAssertsEnabled = true;
#else
inline constexpr bool kAssertsEnabled = false;
#endif

[[noreturn, gnu::cold, gnu::noinline]] inline void FailAssertion(const char* condition, const char* file, int line) {
  static_cast<void>(std::fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition));
  std::abort();
}

}  // namespace tumble

// Use this only for mistakes in Tumble itself. Bad input and a diverging bake must return an error instead.
#define TUMBLE_ASSERT(...) \
  (!::tumble::kAssertsEnabled || (__VA_ARGS__) ? void() : ::tumble::FailAssertion(#__VA_ARGS__, __FILE__, __LINE__))
