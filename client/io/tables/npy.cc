#include <absl/strings/str_cat.h>

#include <cmath>
#include <type_traits>

#include "client/io/common/formats.h"
#include "client/io/common/in_betweens.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// The header of an array of float64 in NumPy's .npy format, version 1.0. Its length is the same for any shape.
std::string NpyHeader(const std::string& shape) {
  constexpr std::size_t kHeaderBytes = 128;
  std::string header("\x93NUMPY\x01\x00\x76\x00", 10);  // Magic, version, and length of the remaining header.
  absl::StrAppend(&header, "{'descr': '<f8', 'fortran_order': False, 'shape': (", shape, "), }");
  header.resize(kHeaderBytes - 1, ' ');
  return header + '\n';
}

// `kRows` is the member of each sample to write.
template <class Row, std::span<const Row> Frame::* kRows>
class NpyWriter final : public BakeReceiver {
 public:
  explicit NpyWriter(AtomicFile& file) : file_(file) {}

  absl::Status Begin(const BakeInfo& info) override {
    if (std::is_same_v<Row, BodyVelocity> && !info.has_velocities) return NotRecorded("velocities");
    sample_count_ = info.SampleCount();
    return file_.Write(HeaderOf(info));
  }

  absl::Status Receive(const Frame& frame) override {
    return file_.Write({reinterpret_cast<const char*>((frame.*kRows).data()), (frame.*kRows).size_bytes()});
  }

  absl::Status End(const BakeInfo& info) override {
    return info.SampleCount() == sample_count_ ? absl::OkStatus() : file_.RewriteStart(HeaderOf(info));
  }

 private:
  static std::string HeaderOf(const BakeInfo& info) {
    return NpyHeader(absl::StrCat(info.SampleCount(), ", ", info.ids.size(), ", ", sizeof(Row) / sizeof(double)));
  }

  AtomicFile& file_;
  int sample_count_ = 0;  // The count in the header. End() corrects it if the bake ended early.
};

}  // namespace

std::unique_ptr<BakeReceiver> MakeNpyWriter(AtomicFile& file) {
  return std::make_unique<NpyWriter<Matrix, &Frame::matrices>>(file);
}

std::unique_ptr<BakeReceiver> MakeVelocityNpyWriter(AtomicFile& file) {
  return std::make_unique<NpyWriter<BodyVelocity, &Frame::velocities>>(file);
}

absl::Status WriteInBetweenNpy(const FinishedBake& bake, AtomicFile& file) {
  constexpr std::size_t kColumns = 18;  // The body's index, the frame number and the matrix.
  std::size_t count = 0;
  const auto header = [&] { return NpyHeader(absl::StrCat(count / kColumns, ", ", kColumns)); };
  TUMBLE_TRY(file.Write(header()));
  KeyFitter fitter(bake.input.scene, bake.recording);
  for (int body = 0; body < std::ssize(bake.outcome.info.ids); ++body) {
    const Path path = fitter.Fit(body);
    std::vector<double> rows;
    for (std::size_t key = 0; key < path.samples.size(); ++key) {
      if (path.samples[key] == std::floor(path.samples[key])) continue;
      const Matrix matrix = MatrixOf(path.placements[key]);
      rows.insert(rows.end(), {static_cast<double>(body), bake.FrameAt(path.samples[key])});
      rows.insert(rows.end(), matrix.begin(), matrix.end());
    }
    count += rows.size();
    TUMBLE_TRY(file.Write(BytesOf(rows)));
  }
  return file.RewriteStart(header());
}

}  // namespace tumble::client
