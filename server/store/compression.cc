#include "server/store/compression.h"

#include <zstd.h>

#include <memory>
#include <new>

namespace tumble::server {
namespace {

constexpr int kLevel = 1;  // Mantissas are noise, so more effort gains little.

// Making a context costs more than a small frame does, so each thread keeps its own.
template <class Context, Context* (*kCreate)(), std::size_t (*kFree)(Context*)>
Context* ThreadContext() {
  thread_local std::unique_ptr<Context, decltype(kFree)> context(nullptr, kFree);
  if (context == nullptr) context.reset(kCreate());
  if (context == nullptr) throw std::bad_alloc();
  return context.get();
}

}  // namespace

void Compress(std::span<const std::byte> bytes, std::vector<std::byte>& packed) {
  auto* context = ThreadContext<ZSTD_CCtx, ZSTD_createCCtx, ZSTD_freeCCtx>();
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  const std::size_t start = packed.size();
  const std::size_t room = ZSTD_compressBound(bytes.size());
  packed.resize(start + room);
  const std::size_t size = ZSTD_compress2(context, &packed[start], room, bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // Nothing else can fail, given that much room.
  packed.resize(start + size);
}

std::optional<std::size_t> Decompress(std::span<const std::byte> packed, std::span<std::byte> room) {
  auto* context = ThreadContext<ZSTD_DCtx, ZSTD_createDCtx, ZSTD_freeDCtx>();
  const std::size_t size = ZSTD_decompressDCtx(context, room.data(), room.size(), packed.data(), packed.size());
  return ZSTD_isError(size) != 0 ? std::nullopt : std::optional(size);
}

}  // namespace tumble::server
