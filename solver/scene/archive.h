// Binary serialisation for checkpoints and scene hashes. Values are stored in the order given, as they lie in memory.
// A class lists its state once, in a Transfer() that takes either a Writer or a Reader.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace tumble {

static_assert(std::endian::native == std::endian::little);

// XXH64.
std::uint64_t Hash(std::string_view bytes, std::uint64_t seed = 0);

class Writer {
 public:
  static constexpr bool kReading = false;

  template <class... Values>
  void operator()(const Values&... values) {
    (Write(values), ...);
  }

  std::string& bytes() { return bytes_; }

 private:
  template <class T>
  void Write(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  template <class T>
  void Write(const std::vector<T>& values) {
    Write(std::uint64_t{values.size()});
    for (const T& value : values) Write(value);
  }

  template <class T>
  void Write(const std::optional<T>& value) {
    Write(value.has_value());
    if (value) Write(*value);
  }

  void Write(const std::string& text) {
    Write(std::uint64_t{text.size()});
    bytes_ += text;
  }

  std::string bytes_;
};

// Reading past the end gives zeros, and makes ReadExactlyAll() false.
class Reader {
 public:
  static constexpr bool kReading = true;

  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (Read(values), ...);
  }

  bool ReadExactlyAll() const { return bytes_.empty() && !overran_; }

 private:
  template <class T>
  void Read(T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    overran_ = overran_ || bytes_.size() < sizeof value;
    value = T{};
    if (overran_) return;
    bytes_.copy(reinterpret_cast<char*>(&value), sizeof value);
    bytes_.remove_prefix(sizeof value);
  }

  template <class T>
  void Read(std::vector<T>& values) {
    std::uint64_t count = 0;
    Read(count);
    overran_ = overran_ || count > bytes_.size();
    values.resize(overran_ ? 0 : count);
    for (T& value : values) Read(value);
  }

  std::string_view bytes_;
  bool overran_ = false;
};

}  // namespace tumble
