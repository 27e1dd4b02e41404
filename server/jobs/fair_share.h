// The order in which bakes get workers. Among accounts, the one with the fewest workers comes first, so that none can
// take them all. Within an account, and between accounts with equal shares, the highest priority does.
#pragma once

#include <span>

#include "server/catalog/rows.h"

namespace tumble::server {

// Workers and bytes of memory.
struct Capacity {
  int workers = 0;
  std::int64_t memory = 0;

  bool Fits(std::int64_t bytes) const { return workers > 0 && bytes <= memory; }
  void Take(std::int64_t bytes) { --workers, memory -= bytes; }
  void Return(std::int64_t bytes) { ++workers, memory += bytes; }
};

// Sorts the first queued bakes of several accounts, so that the one whose turn it is comes first.
void SortByTurn(std::vector<Bake>& heads, const Load& load);

// Returns the indices of the running bakes that must make way for `head`, which are none if it fits in `free`. Returns
// nothing if it has to wait. Each bake takes its `memory_needed`.
std::optional<std::vector<int>> ChooseToPreempt(const Bake& head, Capacity free, std::span<const Bake> running,
                                                Load load);

}  // namespace tumble::server
