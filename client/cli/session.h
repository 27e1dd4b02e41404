// What the commands share.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "client/cli/commands.h"
#include "client/sdk/client.h"

namespace tumble::client {

// A client of the server that the flags name, or else of the same service in this process.
class Session {
 public:
  static absl::StatusOr<Session> Open(const Flags& flags);

  const Client* operator->() const { return &client_; }

 private:
  struct Embedded;
  Session(std::shared_ptr<Embedded> embedded, Connection connection);

  std::shared_ptr<Embedded> embedded_;
  Client client_;
};

// The file that the flags name, as they change it. Prints its warnings.
absl::StatusOr<LoadedScene> ReadScene(const Flags& flags);

// A file's name may be any bytes, but text on the wire must be UTF-8.
std::string LabelFor(const std::string& file_name);

v1::RunOptions RunOptionsOf(const Flags& flags);

// Adds to the service's message whom it is about: the scene's file and line, a flag or the server.
absl::Status Attribute(const absl::Status& status, const Flags& flags);

template <class T>
absl::StatusOr<T> Attribute(absl::StatusOr<T> answer, const Flags& flags) {
  if (answer.ok()) return answer;
  return Attribute(answer.status(), flags);
}

// Without a server, nothing is worth retrying.
ExitStatus ExitStatusOf(const absl::Status& status, const Flags& flags);

// Prints a failure, or else the text and a line break.
ExitStatus Conclude(const absl::StatusOr<std::string>& text, const Flags& flags);

// A line on standard error. Like Conclude(), it escapes control characters, which names and labels may hold.
void Say(const std::string& news);
void Warn(const std::string& warning);

}  // namespace tumble::client
