#include <absl/strings/str_cat.h>

#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "client/io/common/atomic_file.h"
#include "client/io/scene/write_scene.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

absl::StatusOr<std::string> Convert(const Flags& flags) {
  const std::string& path = flags.outputs[0];
  TUMBLE_TRY_ASSIGN(const LoadedScene loaded, ReadScene(flags));
  TUMBLE_TRY_ASSIGN(const std::string bytes, SpellScene(loaded.scene, path));
  TUMBLE_TRY(WriteWholeFile(path, bytes));
  return absl::StrCat("Wrote ", Count(loaded.scene.bodies_size(), "body", "bodies"), ", ",
                      Count(loaded.scene.joints_size(), "joint", "joints"), " and ",
                      Count(loaded.scene.rigs_size(), "rig", "rigs"), " to ", path, ".");
}

}  // namespace

ExitStatus RunConvert(const Flags& flags) { return Conclude(Convert(flags), flags); }

}  // namespace tumble::client
