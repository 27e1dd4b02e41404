#include "client/io/usd/helper.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>
#include <vector>

#include "client/io/common/files.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

constexpr int kBadInputStatus = 2;

std::filesystem::path HelperFolder() {
  std::error_code ignored;  // Search() reports a folder that is missing.
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "share/tumble/usd";
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets a variable.
  return value == nullptr ? "" : value;
}

// A list for exec(), which ends with a null.
std::vector<char*> PointersTo(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

absl::Status CannotRun(const std::string& python, int error) {
  return absl::FailedPreconditionError("cannot run " + python + ": " + std::generic_category().message(error));
}

}  // namespace

const absl::StatusOr<std::string>& UsdHelper::Find() {
  static const auto* const python = new absl::StatusOr<std::string>(Search());
  return *python;
}

absl::StatusOr<std::string> UsdHelper::Search() {
  if (std::error_code error; !std::filesystem::exists(HelperFolder(), error))
    return absl::FailedPreconditionError("Tumble's USD helper is not installed in " + HelperFolder().string());
  const auto probe = [](const std::string& python) {
    UsdHelper helper;
    TUMBLE_TRY(helper.Spawn(python, "probe", ""));
    return helper.Wait();
  };
  std::string chosen = Variable("TUMBLE_USD_PYTHON");
  if (!chosen.empty()) {
    if (probe(chosen).ok()) return chosen;
    return absl::FailedPreconditionError("TUMBLE_USD_PYTHON is " + chosen +
                                         ", which is not a Python 3.10 or later that can import pxr");
  }
  const std::string folders = Variable("PATH");
  for (const absl::string_view folder : absl::StrSplit(folders, ':')) {
    // A relative folder would let a program that came with the shot run.
    std::string python = absl::StrCat(folder, "/python3");
    if (absl::StartsWith(folder, "/") && access(python.c_str(), X_OK) == 0 && probe(python).ok()) return python;
  }
  return absl::FailedPreconditionError(
      "this needs a Python with OpenUSD on PATH or in TUMBLE_USD_PYTHON; get one with "
      "`micromamba create -n usd -c conda-forge openusd`");
}

absl::StatusOr<std::unique_ptr<UsdHelper>> UsdHelper::Start(const char* command, const std::string& path,
                                                            const nlohmann::json& request,
                                                            std::vector<std::string> variables) {
  TUMBLE_TRY(Find().status());
  std::unique_ptr<UsdHelper> helper(new UsdHelper);
  TUMBLE_TRY(helper->Spawn(*Find(), command, path, std::move(variables)));
  TUMBLE_TRY(helper->Send(request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n'));
  return helper;
}

absl::StatusOr<std::string> UsdHelper::Ask(const char* command, const std::string& stage,
                                           const nlohmann::json& request) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(stage, error);
  if (error) return absl::InvalidArgumentError("cannot be read: " + error.message());
  if (size == 0) return absl::InvalidArgumentError("is empty");
  TUMBLE_TRY_ASSIGN(const std::unique_ptr<UsdHelper> helper, Start(command, stage, request));
  std::string answer;
  const absl::Status status = helper->Finish([&answer](std::string_view bytes) {
    answer.append(bytes);
    return absl::OkStatus();
  });
  if (absl::IsDataLoss(status)) return absl::InvalidArgumentError(absl::StrCat("may be damaged: ", status.message()));
  TUMBLE_TRY(status);
  return answer;
}

UsdHelper::~UsdHelper() {
  if (socket_ >= 0) close(socket_);
  if (process_ > 0) Wait().IgnoreError();
  if (log_ >= 0) close(log_);
}

absl::Status UsdHelper::Spawn(const std::string& python, const char* command, const std::string& path,
                              std::vector<std::string> variables) {
  std::array<int, 2> ends{};
  log_ = memfd_create("log", MFD_CLOEXEC);
  if (log_ < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return CannotRun(python, errno);
  socket_ = ends[0];
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&files, log_, output);
  // This program blocks Ctrl-C while it bakes, and a child would inherit that.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::vector<std::string> words = {python, "-B", HelperFolder(), command, path};
  for (char* const* variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  const int error = posix_spawnp(&process_, python.c_str(), &files, &attributes, PointersTo(words).data(),
                                 PointersTo(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  if (error != 0) process_ = -1;
  return error == 0 ? absl::OkStatus() : CannotRun(python, error);
}

absl::Status UsdHelper::Send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) {
      TUMBLE_TRY(Wait());
      return absl::UnknownError("the USD helper ended early");
    }
    if (sent > 0) bytes.remove_prefix(sent);
  }
  return absl::OkStatus();
}

absl::Status UsdHelper::Finish(const Receiver& receive) {
  std::string block(std::size_t{1} << 18U, '\0');
  while (const ssize_t count = recv(socket_, block.data(), block.size(), 0)) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0) TUMBLE_TRY(receive(std::string_view(block).substr(0, count)));
  }
  return Wait();
}

absl::Status UsdHelper::Wait() {
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  process_ = -1;
  if (status == 0) return absl::OkStatus();
  if (WIFSIGNALED(status)) {
    const int signal = WTERMSIG(status);
    const bool crashed = signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT;
    return {crashed ? absl::StatusCode::kDataLoss : absl::StatusCode::kUnknown,
            absl::StrCat("OpenUSD was ended by the signal SIG", sigabbrev_np(signal))};
  }
  const std::string log = ReadWholeFile(absl::StrCat("/proc/self/fd/", log_)).value_or("");
  const absl::string_view lines = absl::StripTrailingAsciiWhitespace(log);
  const absl::string_view cause = lines.substr(lines.rfind('\n') + 1);
  return WEXITSTATUS(status) == kBadInputStatus ? absl::InvalidArgumentError(cause)
                                                : absl::UnknownError(absl::StrCat("the USD helper failed: ", cause));
}

}  // namespace tumble::client
