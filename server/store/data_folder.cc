#include "server/store/data_folder.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "proto/common/checksum.h"
#include "proto/common/try.h"

namespace tumble::server {
namespace {

constexpr const char* kFormatFile = "FORMAT";
constexpr const char* kFormatPrefix = "tumble data folder ";
constexpr const char* kCatalogFile = "jobs.sqlite";
constexpr const char* kBakesFolder = "bakes";
constexpr const char* kSetAsideFolder = "set-aside";
constexpr const char* kProbeFile = "probe";

absl::Status FolderError(const Path& folder, const std::string& problem) {
  return absl::FailedPreconditionError("the data folder " + folder.string() + " " + problem);
}

// Waits up to 2 s, because a server that was just killed takes a moment to release its lock.
bool WaitForLock(const File& folder) {
  constexpr int kTries = 100;
  for (int tries = 0; tries < kTries; ++tries) {
    if (folder.TryLock()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return false;
}

absl::Status CheckFormat(const Path& folder) {
  TUMBLE_TRY_ASSIGN(const File file, File::Open(folder / kFormatFile, O_RDONLY));
  TUMBLE_TRY_ASSIGN(const std::int64_t size, file.Size());
  std::string text(std::min<std::int64_t>(size, 64), '\0');
  TUMBLE_TRY(file.Read(0, std::as_writable_bytes(std::span(text))));
  absl::string_view line = absl::string_view(text).substr(0, text.find('\n'));
  int version = 0;
  if (!absl::ConsumePrefix(&line, kFormatPrefix) || !absl::SimpleAtoi(line, &version) || version < 1) {
    return FolderError(folder, "has a FORMAT file that is damaged or not Tumble's");
  }
  if (version <= DataFolder::kFormatVersion) return absl::OkStatus();
  return FolderError(folder, absl::StrCat("has format version ", version, ", and this release reads up to ",
                                          DataFolder::kFormatVersion, "; use a newer release. Nothing was changed"));
}

absl::Status CheckOrWriteFormat(const Path& folder) {
  if (Exists(folder / kFormatFile)) return CheckFormat(folder);
  if (Exists(folder / kBakesFolder) || Exists(folder / kCatalogFile)) {
    return FolderError(folder, "has bakes or jobs.sqlite, but no FORMAT file; restore it, or use another folder");
  }
  const std::string text = absl::StrCat(kFormatPrefix, DataFolder::kFormatVersion, "\n");
  return ReplaceFile(folder / kFormatFile, std::as_bytes(std::span(text)), Durability::kDurable);
}

// The prefix has a hash of the host name, because machines may share TMPDIR without seeing each other's locks.
std::string TemporaryPrefix() {
  std::array<char, 256> host = {};
  gethostname(host.data(), host.size() - 1);
  return absl::StrCat("tumble-", absl::Hex(Checksum::Of(std::as_bytes(std::span(host)), 0) >> 32U), "-");
}

// Removes this user's temporary data folders that no process has locked. A process locks its new folder before it
// creates bakes/, so a folder without bakes/ may be about to be locked.
void RemoveAbandoned(const Path& parent, const std::string& prefix) {
  for (const Path& entry : Entries(parent)) {
    struct stat info = {};
    if (!absl::StartsWith(entry.filename().string(), prefix) || lstat(entry.c_str(), &info) != 0 ||
        info.st_uid != geteuid() || !Exists(entry / kBakesFolder)) {
      continue;
    }
    const absl::StatusOr<File> folder = File::Open(entry, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (folder.ok() && folder->TryLock()) RemoveTree(entry);
  }
}

Path Absolute(const Path& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored);
}

}  // namespace

absl::StatusOr<std::unique_ptr<DataFolder>> DataFolder::Open(const Path& path) {
  const Path root = Absolute(path);
  TUMBLE_TRY(MakeFolder(root, Durability::kDurable, std::filesystem::perms::owner_all));
  TUMBLE_TRY_ASSIGN(File lock, File::Open(root, O_RDONLY | O_DIRECTORY));
  if (!WaitForLock(lock)) return FolderError(root, "is in use by another server, or its file system has no locks");
  TUMBLE_TRY(CheckOrWriteFormat(root));
  std::unique_ptr<DataFolder> folder(new DataFolder(std::move(lock), Durability::kDurable));
  // Starting anyway would adopt every bake under a new job, and all existing job ids would stop working.
  if (SizeOrZero(root / kCatalogFile) == 0 && !folder->BakeNumbers().empty()) {
    return FolderError(
        root,
        "has bakes, but jobs.sqlite is missing or empty; restore a backup of any age, or create an empty "
        "catalog with \"sqlite3 jobs.sqlite VACUUM\". Bakes that it does not list will get new jobs");
  }
  TUMBLE_TRY(MakeFolder(root / kBakesFolder, Durability::kDurable));
  for (const Path& entry : Entries(root / kBakesFolder)) {
    if (entry.extension() == BakeFolder::kRemovedSuffix) RemoveTree(entry);
  }
  return folder;
}

absl::StatusOr<std::unique_ptr<DataFolder>> DataFolder::OpenTemporary(Path parent) {
  if (!parent.empty())
    TUMBLE_TRY(MakeFolder(Absolute(parent), Durability::kTemporary, std::filesystem::perms::owner_all));
  const char* advice = parent.empty() ? "; set TMPDIR to another folder for the frames" : "";
  const char* chosen = std::getenv("TMPDIR");
  if (parent.empty()) parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  parent = Absolute(parent);
  const std::string prefix = TemporaryPrefix();
  RemoveAbandoned(parent, prefix);
  std::string name = parent / (prefix + "XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    const std::string cause = std::generic_category().message(errno);
    return absl::FailedPreconditionError("cannot create a temporary folder in " + parent.string() + ": " + cause +
                                         advice);
  }
  TUMBLE_TRY_ASSIGN(File lock, File::Open(name, O_RDONLY | O_DIRECTORY));
  lock.TryLock();  // If the file system has no locks, RemoveAbandoned() cannot lock the folder either.
  std::unique_ptr<DataFolder> folder(new DataFolder(std::move(lock), Durability::kTemporary));
  TUMBLE_TRY(MakeFolder(folder->path() / kBakesFolder, Durability::kTemporary));
  return folder;
}

DataFolder::~DataFolder() {
  if (!durable()) RemoveTree(path());
}

bool DataFolder::IsDataFolder(const Path& path) { return Exists(path / kFormatFile); }

Path DataFolder::CatalogPath() const { return path() / kCatalogFile; }

BakeFolder DataFolder::Bake(std::int64_t number) const {
  return {path() / kBakesFolder / std::to_string(number), durability_};
}

std::vector<std::int64_t> DataFolder::BakeNumbers() const {
  std::vector<std::int64_t> numbers;
  for (const Path& entry : Entries(path() / kBakesFolder)) {
    if (std::int64_t number = 0; absl::SimpleAtoi(entry.filename().string(), &number)) numbers.push_back(number);
  }
  return numbers;
}

absl::Status DataFolder::SyncBakes() const { return SyncFolder(path() / kBakesFolder, durability_); }

absl::StatusOr<Path> DataFolder::SetAside(std::int64_t number) const {
  const Path parent = path() / kSetAsideFolder;
  TUMBLE_TRY(MakeFolder(parent, durability_));
  Path target = parent / std::to_string(number);
  while (Exists(target)) target += "+";
  TUMBLE_TRY(Rename(Bake(number).path(), target));
  TUMBLE_TRY(SyncFolder(parent, durability_));
  return target;
}

std::optional<std::int64_t> DataFolder::FreeBytes() const {
  const StallTimer::Scope timed(stall_timer_);
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(path(), error);
  return error || space.capacity == 0 ? std::nullopt : std::optional<std::int64_t>(space.available);
}

absl::Status DataFolder::Probe(std::int64_t bytes) const {
  const StallTimer::Scope timed(stall_timer_);
  // A program that cleans up TMPDIR may have removed a temporary folder.
  if (!durable()) TUMBLE_TRY(MakeFolder(path(), durability_, std::filesystem::perms::owner_all));
  TUMBLE_TRY_ASSIGN(const File file, File::Open(path() / kProbeFile, O_WRONLY | O_CREAT | O_TRUNC));
  const absl::Cleanup discard = [&file] { unlink(file.path().c_str()); };
  TUMBLE_TRY(file.Write(0, std::vector<std::byte>(bytes)));
  return file.Sync(durability_);
}

}  // namespace tumble::server
