#include "server/store/outline.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/delimited_message_util.h>

#include <string>

#include "proto/common/try.h"

namespace tumble::server {

absl::Status WriteOutline(const BakeFolder& folder, const Outline& outline) {
  std::string bytes;
  const auto append = [&bytes](const google::protobuf::MessageLite& message) {
    google::protobuf::io::StringOutputStream stream(&bytes);
    return google::protobuf::util::SerializeDelimitedToZeroCopyStream(message, &stream);
  };
  v1::Breaks breaks;
  breaks.mutable_breaks()->Add(outline.breaks.begin(), outline.breaks.end());
  if (!append(*outline.header) || !append(breaks) || (outline.summary != nullptr && !append(*outline.summary))) {
    return absl::InternalError("cannot serialise the bake's ids");
  }
  return folder.Write(Blob::kOutline, bytes);
}

absl::StatusOr<Outline> ReadOutline(const BakeFolder& folder) {
  TUMBLE_TRY_ASSIGN(const std::string bytes, folder.Read(Blob::kOutline));
  google::protobuf::io::ArrayInputStream stream(bytes.data(), static_cast<int>(bytes.size()));
  const auto take = [&stream](google::protobuf::MessageLite& message) {
    return google::protobuf::util::ParseDelimitedFromZeroCopyStream(&message, &stream, nullptr);
  };
  const auto header = std::make_shared<v1::Header>();
  v1::Breaks breaks;
  if (!take(*header) || !take(breaks)) return Damaged(folder.PathOf(Blob::kOutline));
  const auto summary = std::make_shared<v1::Summary>();
  return Outline{header, {breaks.breaks().begin(), breaks.breaks().end()}, take(*summary) ? summary : nullptr};
}

}  // namespace tumble::server
