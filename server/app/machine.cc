#include "server/app/machine.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace tumble::server {
namespace {

// Returns the folders of this process's control group and its parents, for one controller; see cgroups(7). In a
// container, the top folder may be the process's own group, and the other folders then do not exist.
std::vector<std::filesystem::path> CgroupFolders(const std::string& controller) {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const bool version_2 = fields[1].empty();
    if (!version_2 && !absl::StrContains("," + fields[1] + ",", "," + controller + ",")) continue;
    folders.emplace_back("/sys/fs/cgroup/" + (version_2 ? "" : controller));
    for (const auto& name : std::filesystem::path(fields[2]).relative_path()) folders.push_back(folders.back() / name);
  }
  return folders;
}

}  // namespace

// Without a limit, a cgroup v2 file holds "max", which is read as 0, and a v1 file holds -1 or a huge number.
int UsableCores() {
  cpu_set_t allowed;
  double cores = std::thread::hardware_concurrency();
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
  for (const std::filesystem::path& folder : CgroupFolders("cpu")) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) cores = std::min(cores, std::ceil(quota / period));
  }
  return std::max(1, static_cast<int>(cores));
}

std::int64_t UsableMemory() {
  std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const std::filesystem::path& folder : CgroupFolders("memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (std::int64_t limit = 0; std::ifstream(folder / name) >> limit && limit > 0) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace tumble::server
