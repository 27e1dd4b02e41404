#include "server/store/log_files.h"

#include "proto/common/try.h"

namespace tumble::server {

absl::StatusOr<LogFiles> LogFiles::Open(const LogLayout& layout, const OpenReadable& open) {
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Readable> data, open(layout.data));
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Readable> index, open(layout.index));
  return LogFiles{layout, std::move(data), std::move(index)};
}

absl::StatusOr<LogWriter> LogWriter::Open(const LogLayout& layout, LogSize keep) {
  TUMBLE_TRY_ASSIGN(File data, File::Open(layout.data, O_WRONLY | O_CREAT));
  TUMBLE_TRY_ASSIGN(File index, File::Open(layout.index, O_WRONLY | O_CREAT));
  TUMBLE_TRY(index.Truncate(keep.index));
  TUMBLE_TRY(data.Truncate(keep.data));
  return LogWriter(layout, std::move(data), std::move(index), keep);
}

absl::Status LogWriter::AddIndexEntry(std::span<const std::byte> entry) {
  constexpr std::size_t kFlushBytes = std::size_t{256} << 10U;
  index_buffer_.insert(index_buffer_.end(), entry.begin(), entry.end());
  return data_buffer_.size() + index_buffer_.size() >= kFlushBytes ? Flush() : absl::OkStatus();
}

absl::Status LogWriter::Flush() {
  TUMBLE_TRY(data_.Write(flushed_.data, data_buffer_));
  TUMBLE_TRY(index_.Write(flushed_.index, index_buffer_));
  flushed_ = size();
  data_buffer_.clear();
  index_buffer_.clear();
  return absl::OkStatus();
}

absl::Status LogWriter::Sync(Durability durability) {
  TUMBLE_TRY(Flush());
  TUMBLE_TRY(data_.Sync(durability));
  return index_.Sync(durability);
}

}  // namespace tumble::server
