// Preloaded into a program, this makes its disk fail: SQLite's calls as well as the store's own.
//
//   FAULT_FOLDER      Only calls on files under it are touched.
//   FAULT_TRACE       Gets a line for each: the call and the path, and "FAULT" at the one that fails.
//   FAULT_AT          The number of the call that fails, from 1. A write that fails is half done.
//   FAULT_KIND        "error" for EIO, or "kill" for SIGKILL.
//   FAULT_FULL        While this file exists, whatever needs more space fails with ENOSPC.
//   FAULT_DISK        The bytes that the folder's disk holds, as statvfs() tells too. Past them comes ENOSPC.
//   FAULT_QUOTA       The same, but unknown to statvfs(), and with EDQUOT.
//   FAULT_HANG        While this file exists, a sync does not return.
//   FAULT_UNREADABLE  While this file exists, reading frames.data fails with EIO.
//   FAULT_SYSTEM      A folder that stands in for / when /proc/self/cgroup and /sys/fs/cgroup are read.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

std::atomic<int> calls = 0;

std::string Setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string PathOf(int file) {
  std::array<char, 4096> path = {};
  return readlink(("/proc/self/fd/" + std::to_string(file)).c_str(), path.data(), path.size() - 1) > 0 ? path.data()
                                                                                                       : "";
}

void Trace(const std::string& line) {
  const int file = open(Setting("FAULT_TRACE").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (file < 0) return;
  syscall(SYS_write, file, line.data(), line.size());
  close(file);
}

bool IsOn(const char* name) { return access(Setting(name).c_str(), F_OK) == 0; }

bool IsTouched(const std::string& path) {
  return !Setting("FAULT_FOLDER").empty() && path.starts_with(Setting("FAULT_FOLDER"));
}

// Of the bytes that a setting allows.
off_t Room(const char* name) {
  if (Setting(name).empty()) return INT64_MAX;
  off_t room = std::stoll(Setting(name));
  std::error_code error;
  std::filesystem::recursive_directory_iterator entry(Setting("FAULT_FOLDER"), error);
  for (; !error && entry != end(entry); entry.increment(error)) {
    struct stat facts = {};
    if (stat(entry->path().c_str(), &facts) == 0 && S_ISREG(facts.st_mode)) room -= facts.st_size;
  }
  return std::max<off_t>(room, 0);
}

// 0 if there is room.
int SpaceError(off_t growth) {
  if (growth <= 0) return 0;
  if (IsOn("FAULT_FULL") || growth > Room("FAULT_DISK")) return ENOSPC;
  return growth > Room("FAULT_QUOTA") ? EDQUOT : 0;
}

// Calls `whole`, or else `torn` and fails.
template <class Whole, class Torn>
ssize_t Intercept(const char* call, const std::string& path, off_t growth, const Whole& whole, const Torn& torn) {
  if (!IsTouched(path)) return whole();
  const bool fails = std::to_string(++calls) == Setting("FAULT_AT");
  Trace(call + (" " + path) + (fails ? " FAULT\n" : "\n"));
  const int error = fails ? EIO : SpaceError(growth);
  if (error == 0) return whole();
  if (fails) torn();
  if (fails && Setting("FAULT_KIND") == "kill") kill(getpid(), SIGKILL);
  errno = error;
  return -1;
}

template <class Function>
Function* Real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

template <class... Arguments>
int Simple(const char* call, const std::string& path, off_t growth, int number, Arguments... arguments) {
  return static_cast<int>(Intercept(call, path, growth, [=] { return syscall(number, arguments...); }, [] {}));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" {

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  struct stat facts = {};
  fstat(file, &facts);
  const auto write_some = [=](size_t count) { return syscall(SYS_pwrite64, file, bytes, count, offset); };
  return Intercept(
      "write", PathOf(file), offset + static_cast<off_t>(size) - facts.st_size, [&] { return write_some(size); },
      [&] { write_some(size / 2); });
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off_t offset) { return pwrite(file, bytes, size, offset); }

ssize_t pread(int file, void* bytes, size_t size, off_t offset) {
  if (!IsOn("FAULT_UNREADABLE") || !PathOf(file).ends_with("frames.data")) {
    return syscall(SYS_pread64, file, bytes, size, offset);
  }
  errno = EIO;
  return -1;
}

int statvfs(const char* path, struct statvfs* facts) noexcept {
  const int result = Real<int(const char*, struct statvfs*)>("statvfs")(path, facts);
  if (IsTouched(path) && !Setting("FAULT_DISK").empty()) facts->f_bavail = Room("FAULT_DISK") / facts->f_frsize;
  return result;
}

FILE* fopen64(const char* name, const char* mode) {
  std::string path = name;
  if (path == "/proc/self/cgroup" || path.starts_with("/sys/fs/cgroup/")) path = Setting("FAULT_SYSTEM") + path;
  return Real<FILE*(const char*, const char*)>("fopen64")(path.c_str(), mode);
}

int fsync(int file) {
  while (IsOn("FAULT_HANG")) usleep(10'000);
  return Simple("sync", PathOf(file), 0, SYS_fsync, file);
}

int fdatasync(int file) { return fsync(file); }
int ftruncate(int file, off_t size) noexcept { return Simple("cut", PathOf(file), 0, SYS_ftruncate, file, size); }
int ftruncate64(int file, off_t size) noexcept { return ftruncate(file, size); }
int mkdir(const char* path, mode_t mode) noexcept { return Simple("make", path, 1, SYS_mkdirat, AT_FDCWD, path, mode); }

int rename(const char* from, const char* to) noexcept {
  return Simple("rename", to, 0, SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
