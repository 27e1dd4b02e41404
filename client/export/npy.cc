#include <absl/strings/str_cat.h>

#include "client/export/formats.h"

namespace tumble::client {
namespace {

// NumPy's format, version 1.0.
class NpyWriter final : public BakeReceiver {
 public:
  explicit NpyWriter(AtomicFile& file) : file_(file) {}

  absl::Status Begin(const BakeInfo& info) override {
    constexpr std::size_t kHeaderBytes = 128;
    std::string header("\x93NUMPY\x01\x00\x76\x00", 10);  // Ends with the length of the rest.
    absl::StrAppend(&header, "{'descr': '<f8', 'fortran_order': False, 'shape': (", info.frame_count, ", ",
                    info.ids.size(), ", 16), }");
    header.resize(kHeaderBytes - 1, ' ');
    return file_.Write(header + '\n');
  }

  absl::Status Receive(const Frame& frame) override {
    return file_.Write({reinterpret_cast<const char*>(frame.matrices.data()), frame.matrices.size_bytes()});
  }

 private:
  AtomicFile& file_;
};

}  // namespace

std::unique_ptr<BakeReceiver> MakeNpyWriter(AtomicFile& file) { return std::make_unique<NpyWriter>(file); }

}  // namespace tumble::client
