// What a program that hosts the service needs of its process.
#pragma once

#include <chrono>
#include <optional>

namespace tumble::server {

// Opens /dev/null in place of a closed standard stream, whose number the next file would take. Call first.
void ReserveStandardStreams();

// Holds back SIGINT, SIGTERM and, unless under nohup, SIGHUP for WaitForStopSignal(), and makes a closed
// pipe or a file size limit an error instead of death. Call before any thread starts.
void CaptureSignals();

// Lets those signals end the process again.
void ReleaseSignals();

// Returns the signal, or nothing after `timeout`.
std::optional<int> WaitForStopSignal(std::chrono::milliseconds timeout);

// Sends gRPC's and Protocol Buffers' own messages to the log's debug level. Ours say the same more clearly.
// GRPC_VERBOSITY in the environment leaves gRPC's alone. With tokens, GRPC_TRACE is ignored: it would print them. Call
// before gRPC is first used.
void QuietLibraryLogs(bool has_tokens);

// Raises the limit on open files as far as it goes. A stream takes three.
void AllowManyFiles();

}  // namespace tumble::server
