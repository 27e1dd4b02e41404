#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "tests/fuzz/targets.h"

namespace tumble::fuzz {
namespace {

// A case whose name begins with "ok-" must be accepted. One that begins with "refused-" must be rejected.
TEST(FuzzCases, AreAcceptedOrRejectedCleanly) {
  for (const auto& [name, target] : Targets()) {
    int count = 0;
    for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(TUMBLE_FUZZ_CASES) / name)) {
      std::ifstream file(entry.path(), std::ios::binary);
      const absl::Status status = target(std::string(std::istreambuf_iterator<char>(file), {}));
      const bool accepted = status.ok() || absl::IsCancelled(status);
      EXPECT_EQ(accepted, entry.path().filename().string().starts_with("ok-")) << entry.path() << ": " << status;
      ++count;
    }
    EXPECT_GT(count, 0) << name;
  }
}

}  // namespace
}  // namespace tumble::fuzz
