#include <gtest/gtest.h>

#include "server/jobs/folder_store.h"
#include "server/jobs/reuse.h"

namespace tumble::server {
namespace {

class CatalogTest : public testing::Test {
 protected:
  void Change(std::int64_t number, const std::function<void(Transaction&, Bake&)>& edit) const {
    const absl::Status status = backend.catalog->Change([&](Transaction& change) {
      Bake* found = *change.Lock(number);
      edit(change, found != nullptr ? *found : change.Add({{.number = number}}));
      return absl::OkStatus();
    });
    ASSERT_TRUE(status.ok()) << status;
  }

  void Keep(std::int64_t number, const KeptCheckpoints& kept, const std::string& account = "") const {
    Change(number, [&](Transaction& change, Bake& bake) {
      bake.account = account;
      change.SetKept(bake, kept);
    });
  }

  std::vector<int> ReusableSamples(int last_sample, std::int64_t except_bake) const {
    const auto found = backend.catalog->Read([&](const Queries& queries) {
      return FindReusable(queries, {.number = except_bake}, {{0, "a"}, {20, "b"}}, last_sample);
    });
    std::vector<int> samples;
    for (const ReusableBake& match : *found) samples.push_back(match.checkpoint.sample);
    return samples;
  }

  Backend backend = *OpenFolderBackend(*DataFolder::OpenTemporary());
};

TEST_F(CatalogTest, FindsOnlyTheAccountsCheckpointsWhoseDigestHoldsAtTheirSample) {
  Keep(1, {{10, 10, 0, "a"}, {30, 30, 0, "a"}});
  Keep(2, {{15, 15, 0, "a"}, {25, 25, 0, "b"}, {60, 60, 0, "b"}});
  Keep(4, {{12, 12, 0, "a"}}, "project other");
  EXPECT_EQ(ReusableSamples(60, 3), (std::vector{60, 25, 15, 10}));
  EXPECT_EQ(ReusableSamples(14, 3), std::vector{10});
  EXPECT_EQ(ReusableSamples(60, 2), std::vector{10});
  Keep(1, {});
  EXPECT_EQ(ReusableSamples(59, 3), (std::vector{25, 15}));
}

TEST_F(CatalogTest, OnlyTheLatestLeaseMayChangeABake) {
  const auto write = [this](std::int64_t token) {
    return backend.catalog->ChangeHeld({1, token}, [](Transaction&, Bake&) { return absl::OkStatus(); });
  };
  Change(1, [](Transaction&, Bake& bake) { bake.token = 7; });
  EXPECT_TRUE(write(7).ok());
  Change(1, [](Transaction&, Bake& bake) { bake.Release(); });
  EXPECT_TRUE(IsLeaseLost(write(7)));
  Change(1, [](Transaction&, Bake& bake) { bake.token = 9; });
  EXPECT_TRUE(IsLeaseLost(write(7)));
  EXPECT_TRUE(write(9).ok());
}

}  // namespace
}  // namespace tumble::server
