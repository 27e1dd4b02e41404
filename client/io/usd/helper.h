// Runs the helper in client/io/usd/helper, which does all that needs OpenUSD. That library is over a gigabyte, and its
// C++ runtime clashes with the system's, so it lives in a Python process of its own.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace tumble::client {

// One run of the helper. Its arguments are a command and a path. Its standard input is a socket, on which it gets a
// line of JSON and any further data, and then answers. If it fails, the last line that it printed is the cause, and
// the exit status 2 puts the blame on the input.
class UsdHelper {
 public:
  using Receiver = std::function<absl::Status(std::string_view bytes)>;

  // Returns TUMBLE_USD_PYTHON, or else the first Python on PATH that has OpenUSD. An error says how to get one.
  static const absl::StatusOr<std::string>& Find();

  // Each of `variables` is NAME=VALUE, for its environment.
  static absl::StatusOr<std::unique_ptr<UsdHelper>> Start(const char* command, const std::string& path,
                                                          const nlohmann::json& request,
                                                          std::vector<std::string> variables = {});

  // Runs a command on a stage, and returns the whole answer. An error does not repeat the path.
  static absl::StatusOr<std::string> Ask(const char* command, const std::string& stage, const nlohmann::json& request);

  UsdHelper(const UsdHelper&) = delete;
  UsdHelper& operator=(const UsdHelper&) = delete;
  ~UsdHelper();  // Closes the socket and waits, so that the helper removes its temporary files.

  absl::Status Send(std::string_view bytes);

  // Passes on the answer as it arrives, and waits for the helper to end.
  absl::Status Finish(const Receiver& receive);

 private:
  UsdHelper() = default;

  static absl::StatusOr<std::string> Search();
  absl::Status Spawn(const std::string& python, const char* command, const std::string& path,
                     std::vector<std::string> variables = {});
  absl::Status Wait();

  pid_t process_ = -1;
  int socket_ = -1;
  int log_ = -1;  // Its standard output and standard error.
};

}  // namespace tumble::client
