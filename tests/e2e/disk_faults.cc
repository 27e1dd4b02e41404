// Preloaded into a server, this makes its disk fail: SQLite's calls as well as the store's own.
//
//   FAULT_FOLDER  Only calls on files under it are touched.
//   FAULT_TRACE   Gets a line for each: the call and the path, and "FAULT" at the one that fails.
//   FAULT_AT      The number of the call that fails, from 1. A write that fails is half done.
//   FAULT_KIND    "error" for EIO, or "kill" for SIGKILL.
//   FAULT_FULL    While this file exists, whatever needs more space fails with ENOSPC.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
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

// Calls `whole`, or else `torn` and fails.
template <class Whole, class Torn>
ssize_t Intercept(const char* call, const std::string& path, bool grows, const Whole& whole, const Torn& torn) {
  if (!path.starts_with(Setting("FAULT_FOLDER"))) return whole();
  const bool fails = std::to_string(++calls) == Setting("FAULT_AT");
  Trace(call + (" " + path) + (fails ? " FAULT\n" : "\n"));
  if (fails) {
    torn();
    if (Setting("FAULT_KIND") == "kill") kill(getpid(), SIGKILL);
  } else if (!grows || access(Setting("FAULT_FULL").c_str(), F_OK) != 0) {
    return whole();
  }
  errno = fails ? EIO : ENOSPC;
  return -1;
}

template <class... Arguments>
int Simple(const char* call, const std::string& path, bool grows, int number, Arguments... arguments) {
  return static_cast<int>(Intercept(call, path, grows, [=] { return syscall(number, arguments...); }, [] {}));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" {

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  struct stat facts = {};
  fstat(file, &facts);
  const auto write_some = [=](size_t count) { return syscall(SYS_pwrite64, file, bytes, count, offset); };
  return Intercept(
      "write", PathOf(file), offset + static_cast<off_t>(size) > facts.st_size, [&] { return write_some(size); },
      [&] { write_some(size / 2); });
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off_t offset) { return pwrite(file, bytes, size, offset); }
int fsync(int file) { return Simple("sync", PathOf(file), false, SYS_fsync, file); }
int fdatasync(int file) { return fsync(file); }
int ftruncate(int file, off_t size) noexcept { return Simple("cut", PathOf(file), false, SYS_ftruncate, file, size); }
int ftruncate64(int file, off_t size) noexcept { return ftruncate(file, size); }
int mkdir(const char* path, mode_t mode) noexcept {
  return Simple("make", path, true, SYS_mkdirat, AT_FDCWD, path, mode);
}

int rename(const char* from, const char* to) noexcept {
  return Simple("rename", to, false, SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
