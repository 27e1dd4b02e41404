#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace tumble::client {

// Bytes that are kept for later: in memory while they are few, and then in a file that has no name. Its methods throw
// std::system_error if the disk fails, since they are called from deep within the writers.
class Spool {
 public:
  explicit Spool(std::filesystem::path folder) : folder_(std::move(folder)) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  std::uint64_t size() const { return on_disk_ + tail_.size(); }

  void Append(std::string_view bytes);

  // Fills `bytes`, which must lie within size().
  void Read(std::uint64_t offset, std::span<char> bytes) const;

 private:
  [[noreturn]] void Fail() const;

  std::filesystem::path folder_;
  int file_ = -1;
  std::uint64_t on_disk_ = 0;
  std::string tail_;
};

}  // namespace tumble::client
