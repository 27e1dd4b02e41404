#include <absl/strings/str_cat.h>

#include <type_traits>

#include "client/io/common/formats.h"

namespace tumble::client {
namespace {

// Writes NumPy's .npy format, version 1.0. `kRows` is the member of each frame to write.
template <class Row, std::span<const Row> Frame::* kRows>
class NpyWriter final : public BakeReceiver {
 public:
  explicit NpyWriter(AtomicFile& file) : file_(file) {}

  absl::Status Begin(const BakeInfo& info) override {
    if (std::is_same_v<Row, BodyVelocity> && !info.has_velocities) return NotRecorded("velocities");
    frame_count_ = info.frame_count;
    return file_.Write(HeaderOf(info));
  }

  absl::Status Receive(const Frame& frame) override {
    return file_.Write({reinterpret_cast<const char*>((frame.*kRows).data()), (frame.*kRows).size_bytes()});
  }

  absl::Status End(const BakeInfo& info) override {
    return info.frame_count == frame_count_ ? absl::OkStatus() : file_.RewriteStart(HeaderOf(info));
  }

 private:
  static std::string HeaderOf(const BakeInfo& info) {
    constexpr std::size_t kHeaderBytes = 128;
    std::string header("\x93NUMPY\x01\x00\x76\x00", 10);  // Magic, version, and length of the remaining header.
    absl::StrAppend(&header, "{'descr': '<f8', 'fortran_order': False, 'shape': (", info.frame_count, ", ",
                    info.ids.size(), ", ", sizeof(Row) / sizeof(double), "), }");
    header.resize(kHeaderBytes - 1, ' ');
    return header + '\n';
  }

  AtomicFile& file_;
  int frame_count_ = 0;  // The count in the header. End() corrects it if the bake ended early.
};

}  // namespace

std::unique_ptr<BakeReceiver> MakeNpyWriter(AtomicFile& file) {
  return std::make_unique<NpyWriter<Matrix, &Frame::matrices>>(file);
}

std::unique_ptr<BakeReceiver> MakeVelocityNpyWriter(AtomicFile& file) {
  return std::make_unique<NpyWriter<BodyVelocity, &Frame::velocities>>(file);
}

}  // namespace tumble::client
