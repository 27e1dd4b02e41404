#include "tests/bench/peers/npy_writer.h"

#include <array>
#include <stdexcept>
#include <string_view>

namespace tumble::bench {

NpyWriter::NpyWriter(const std::string& path, int frames, int bodies) : path_(path), file_(path, std::ios::binary) {
  constexpr std::string_view kMagicAndVersion("\x93NUMPY\x01\x00", 8);
  constexpr char kHeaderSize = 118;  // The data starts at byte 128.
  std::string header = "{'descr': '<f8', 'fortran_order': False, 'shape': (" + std::to_string(frames) + ", " +
                       std::to_string(bodies) + ", 16), }";
  header.resize(kHeaderSize, ' ');
  header.back() = '\n';
  file_ << kMagicAndVersion << kHeaderSize << '\0' << header;
  CheckFile();
}

void NpyWriter::Write(const Pose& pose) {
  const auto column = [](const Vector& v, double last) { return std::array{v[0], v[1], v[2], last}; };
  const Quaternion rotation = Normalized(pose.rotation);
  const std::array matrix = {column(Rotate(rotation, {1, 0, 0}), 0), column(Rotate(rotation, {0, 1, 0}), 0),
                             column(Rotate(rotation, {0, 0, 1}), 0), column(pose.position, 1)};
  file_.write(reinterpret_cast<const char*>(matrix.data()), sizeof(matrix));
}

void NpyWriter::Close() {
  file_.close();
  CheckFile();
}

void NpyWriter::CheckFile() const {
  if (!file_) throw std::runtime_error("cannot write " + path_);
}

}  // namespace tumble::bench
