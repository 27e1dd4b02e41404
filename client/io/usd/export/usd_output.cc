// Writes a bake as a USD layer, in text or in binary. See docs/reference/usd.md.
#include "client/io/usd/export/usd_output.h"

#include <nlohmann/json.hpp>

#include "client/io/usd/export/usd_text.h"
#include "client/io/usd/helper.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

absl::Status WriteLayer(const FinishedBake& bake, const AtomicFile& file, UsdLayer layer) {
  UsdOutput out = {bake, layer, file.path()};
  bake.input.stage ? WriteOverlay(out) : WriteOwnStage(out);
  return layer.Finish();
}

}  // namespace

std::vector<std::string> UsdOutput::Metadata(double metres_per_unit, UpAxis up_axis,
                                             double time_codes_per_second) const {
  return {absl::StrCat("upAxis = \"", up_axis == UpAxis::kY ? "Y" : "Z", "\""),
          "metersPerUnit = " + UsdNumber(metres_per_unit), "timeCodesPerSecond = " + UsdNumber(time_codes_per_second),
          "startTimeCode = " + UsdNumber(TimeCode(0)),
          "endTimeCode = " + UsdNumber(TimeCode(bake.recording.sample_count() - 1))};
}

absl::Status WriteUsda(const FinishedBake& bake, AtomicFile& file) {
  return WriteLayer(bake, file, UsdLayer([&file](std::string_view text) { return file.Write(text); }, false));
}

absl::Status WriteUsdc(const FinishedBake& bake, AtomicFile& file) {
  // OpenUSD would map the file, and the heap would keep what each save frees. For many prims, these save 40% of its
  // memory.
  const std::vector<std::string> frugal = {"USDC_USE_PREAD=1", "MALLOC_ARENA_MAX=1", "MALLOC_MMAP_THRESHOLD_=1048576"};
  TUMBLE_TRY_ASSIGN(const std::unique_ptr<UsdHelper> helper,
                    UsdHelper::Start("crate", file.path().parent_path(), {}, frugal));
  const auto send = [&helper](std::string_view text) {
    TUMBLE_TRY(helper->Send(absl::StrCat(text.size(), "\n")));
    return helper->Send(text);
  };
  TUMBLE_TRY(WriteLayer(bake, file, UsdLayer(send, true)));
  TUMBLE_TRY(send(""));
  return helper->Finish([&file](std::string_view bytes) { return file.Write(bytes); });
}

}  // namespace tumble::client
