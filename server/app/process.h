// Process-wide set-up for a program that hosts the service: tumble-server, or tumble when it bakes by itself.
#pragma once

#include <chrono>
#include <optional>

namespace tumble::server {

// Opens /dev/null for any closed standard stream, so that no other file gets its descriptor. Call this first.
void ReserveStandardStreams();

// Blocks the stop signals for WaitForStopSignal(): SIGINT, SIGTERM and, except under nohup, SIGHUP. Also ignores
// SIGPIPE and SIGXFSZ, so that the write fails instead of killing the process. Call this before any thread starts.
void CaptureSignals();

// Unblocks the stop signals in this thread, so that they end the process again.
void ReleaseSignals();

// Returns the stop signal that arrived, or nothing after `timeout`.
std::optional<int> WaitForStopSignal(std::chrono::milliseconds timeout);

// Redirects the messages of gRPC and protobuf to the log's debug level, because Tumble reports the same errors more
// clearly. gRPC's are not redirected if GRPC_VERBOSITY is set. With `has_tokens`, GRPC_TRACE is unset, because tracing
// would print the tokens. Call this before gRPC is first used.
void QuietLibraryLogs(bool has_tokens);

// Raises the limit on open files to the hard limit. Each stream needs a socket and at least two files.
void AllowManyFiles();

}  // namespace tumble::server
