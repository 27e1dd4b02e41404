// Replaces the global `new` and `delete`, also for the solver's library, to charge each block to the thread's account.
// A freed block is credited to the account of the thread that frees it, so an account is exact only for blocks that are
// both allocated and freed in its scope.
#include <malloc.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>

#include "server/memory/budget.h"

namespace tumble::server {
namespace {

constinit thread_local MemoryAccount* thread_account = nullptr;

// Includes glibc's header for the block.
std::int64_t SizeOf(void* block) { return static_cast<std::int64_t>(malloc_usable_size(block) + sizeof(std::size_t)); }

// A block uses no physical memory until it is written, so it is safe to allocate first and charge afterwards.
void* TryAllocate(std::size_t size, std::align_val_t alignment = {}) noexcept {
  void* block = nullptr;
  if (static_cast<std::size_t>(alignment) <= alignof(std::max_align_t)) {
    block = std::malloc(std::max<std::size_t>(size, 1));
  } else if (posix_memalign(&block, static_cast<std::size_t>(alignment), size) != 0) {
    return nullptr;
  }
  if (block == nullptr || thread_account == nullptr || thread_account->Charge(SizeOf(block))) return block;
  std::free(block);
  return nullptr;
}

void* Allocate(std::size_t size, std::align_val_t alignment = {}) {
  void* block = TryAllocate(size, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void Free(void* block) noexcept {
  if (block != nullptr && thread_account != nullptr) thread_account->Release(SizeOf(block));
  std::free(block);
}

}  // namespace

MemoryScope::MemoryScope(MemoryAccount* account) : outer_(std::exchange(thread_account, account)) {}
MemoryScope::~MemoryScope() { thread_account = outer_; }

void ChargeThreadTo(MemoryAccount* account) { thread_account = account; }

}  // namespace tumble::server

// Every overload is replaced, because AddressSanitizer's own overloads do not forward to the basic ones.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C++ library's names are reserved.
void* operator new(std::size_t size) { return tumble::server::Allocate(size); }
void* operator new[](std::size_t size) { return tumble::server::Allocate(size); }
void* operator new(std::size_t size, std::align_val_t alignment) { return tumble::server::Allocate(size, alignment); }
void* operator new[](std::size_t size, std::align_val_t alignment) { return tumble::server::Allocate(size, alignment); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return tumble::server::TryAllocate(size); }
void* operator new[](std::size_t size, const std::nothrow_t&) noexcept { return tumble::server::TryAllocate(size); }
void* operator new(std::size_t size, std::align_val_t to, const std::nothrow_t&) noexcept {
  return tumble::server::TryAllocate(size, to);
}
void* operator new[](std::size_t size, std::align_val_t to, const std::nothrow_t&) noexcept {
  return tumble::server::TryAllocate(size, to);
}
void operator delete(void* block) noexcept { tumble::server::Free(block); }
void operator delete[](void* block) noexcept { tumble::server::Free(block); }
void operator delete(void* block, std::size_t) noexcept { tumble::server::Free(block); }
void operator delete[](void* block, std::size_t) noexcept { tumble::server::Free(block); }
void operator delete(void* block, std::align_val_t) noexcept { tumble::server::Free(block); }
void operator delete[](void* block, std::align_val_t) noexcept { tumble::server::Free(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { tumble::server::Free(block); }
void operator delete[](void* block, std::size_t, std::align_val_t) noexcept { tumble::server::Free(block); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
