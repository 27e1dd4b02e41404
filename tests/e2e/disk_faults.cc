// A library for LD_PRELOAD that injects disk faults, into SQLite's calls as well as the store's own. Environment
// variables control it:
//
//   FAULT_FOLDER      Only calls on files in this folder are affected.
//   FAULT_TRACE       A file that gets one line per call, with its name and path. The failing call also has "FAULT".
//   FAULT_AT          The number of the call that fails, counted from 1. A failing write writes half of its bytes.
//   FAULT_KIND        How that call fails: "error" for EIO, or "kill" for SIGKILL.
//   FAULT_FULL        While this file exists, any call that needs more space fails with ENOSPC.
//   FAULT_DISK        The size of the folder's disk in bytes, which statvfs() reports too. Exceeding it gives ENOSPC.
//   FAULT_QUOTA       A file system quota in bytes, which statvfs() does not report. Exceeding it gives EDQUOT.
//   FAULT_HANG        While this file exists, fsync() does not return.
//   FAULT_UNREADABLE  While this file exists, reading frames.data fails with EIO.
//   FAULT_SYSTEM      A folder that replaces / when /proc/self/cgroup and /sys/fs/cgroup are read.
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

bool FileExists(const char* name) { return access(Setting(name).c_str(), F_OK) == 0; }

bool IsInFolder(const std::string& path) {
  return !Setting("FAULT_FOLDER").empty() && path.starts_with(Setting("FAULT_FOLDER"));
}

// Returns the limit in the named variable, minus the size of the files in the folder.
off_t BytesLeft(const char* name) {
  if (Setting(name).empty()) return INT64_MAX;
  off_t left = std::stoll(Setting(name));
  std::error_code error;
  std::filesystem::recursive_directory_iterator entry(Setting("FAULT_FOLDER"), error);
  for (; !error && entry != end(entry); entry.increment(error)) {
    struct stat info = {};
    if (stat(entry->path().c_str(), &info) == 0 && S_ISREG(info.st_mode)) left -= info.st_size;
  }
  return std::max<off_t>(left, 0);
}

// Returns the errno for a call that needs `growth` more bytes, or 0 if they fit.
int SpaceError(off_t growth) {
  if (growth <= 0) return 0;
  if (FileExists("FAULT_FULL") || growth > BytesLeft("FAULT_DISK")) return ENOSPC;
  return growth > BytesLeft("FAULT_QUOTA") ? EDQUOT : 0;
}

// Traces the call, and either performs it or makes it fail. The call chosen by FAULT_AT is half done before it fails.
template <class Perform, class PerformHalf>
ssize_t Intercept(const char* call, const std::string& path, off_t growth, const Perform& perform,
                  const PerformHalf& perform_half) {
  if (!IsInFolder(path)) return perform();
  const bool fails = std::to_string(++calls) == Setting("FAULT_AT");
  Trace(call + (" " + path) + (fails ? " FAULT\n" : "\n"));
  const int error = fails ? EIO : SpaceError(growth);
  if (error == 0) return perform();
  if (fails) perform_half();
  if (fails && Setting("FAULT_KIND") == "kill") kill(getpid(), SIGKILL);
  errno = error;
  return -1;
}

template <class Function>
Function* Real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

template <class... Arguments>
int InterceptSyscall(const char* call, const std::string& path, off_t growth, int number, Arguments... arguments) {
  return static_cast<int>(Intercept(call, path, growth, [=] { return syscall(number, arguments...); }, [] {}));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" {

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  struct stat info = {};
  fstat(file, &info);
  const auto write_some = [=](size_t count) { return syscall(SYS_pwrite64, file, bytes, count, offset); };
  return Intercept(
      "write", PathOf(file), offset + static_cast<off_t>(size) - info.st_size, [&] { return write_some(size); },
      [&] { write_some(size / 2); });
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off_t offset) { return pwrite(file, bytes, size, offset); }

ssize_t pread(int file, void* bytes, size_t size, off_t offset) {
  if (!FileExists("FAULT_UNREADABLE") || !PathOf(file).ends_with("frames.data")) {
    return syscall(SYS_pread64, file, bytes, size, offset);
  }
  errno = EIO;
  return -1;
}

int statvfs(const char* path, struct statvfs* info) noexcept {
  const int result = Real<int(const char*, struct statvfs*)>("statvfs")(path, info);
  if (IsInFolder(path) && !Setting("FAULT_DISK").empty()) info->f_bavail = BytesLeft("FAULT_DISK") / info->f_frsize;
  return result;
}

FILE* fopen64(const char* name, const char* mode) {
  std::string path = name;
  if (path == "/proc/self/cgroup" || path.starts_with("/sys/fs/cgroup/")) path = Setting("FAULT_SYSTEM") + path;
  return Real<FILE*(const char*, const char*)>("fopen64")(path.c_str(), mode);
}

int fsync(int file) {
  while (FileExists("FAULT_HANG")) usleep(10'000);
  return InterceptSyscall("sync", PathOf(file), 0, SYS_fsync, file);
}

int fdatasync(int file) { return fsync(file); }
int ftruncate(int file, off_t size) noexcept {
  return InterceptSyscall("truncate", PathOf(file), 0, SYS_ftruncate, file, size);
}
int ftruncate64(int file, off_t size) noexcept { return ftruncate(file, size); }
int mkdir(const char* path, mode_t mode) noexcept {
  return InterceptSyscall("mkdir", path, 1, SYS_mkdirat, AT_FDCWD, path, mode);
}

int rename(const char* from, const char* to) noexcept {
  return InterceptSyscall("rename", to, 0, SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
