// What the URIs of a glTF file name. None is ever fetched.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <string>

namespace tumble::client {

bool IsDataUri(const std::string& uri);
bool IsRemoteUri(const std::string& uri);

absl::StatusOr<std::string> DecodeDataUri(const std::string& uri);
std::string EncodeDataUri(const std::string& bytes);

// The file that any other URI names, with links followed. It need not exist. Fails if it lies outside `folder`, unless
// that is allowed.
absl::StatusOr<std::filesystem::path> ResolveUri(const std::string& uri, const std::filesystem::path& folder,
                                                 bool allow_outside);

// Refuses a pipe or a device, which might never end.
absl::StatusOr<std::string> ReadRegularFile(const std::filesystem::path& path);

}  // namespace tumble::client
