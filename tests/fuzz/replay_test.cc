#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "tests/fuzz/targets.h"

namespace tumble::fuzz {
namespace {

// A case's name begins with how the product must take it: "ok-", or else "refused-".
TEST(FuzzCases, AreTakenOrRefusedCleanly) {
  for (const auto& [name, target] : Targets()) {
    int count = 0;
    for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(TUMBLE_FUZZ_CASES) / name)) {
      std::ifstream file(entry.path(), std::ios::binary);
      const absl::Status status = target(std::string(std::istreambuf_iterator<char>(file), {}));
      const bool taken = status.ok() || absl::IsCancelled(status);
      EXPECT_EQ(taken, entry.path().filename().string().starts_with("ok-")) << entry.path() << ": " << status;
      ++count;
    }
    EXPECT_GT(count, 0) << name;
  }
}

}  // namespace
}  // namespace tumble::fuzz
