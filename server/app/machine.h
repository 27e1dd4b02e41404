// What this process may use of its machine. A limit on any control group above it counts, as containers, systemd and
// Slurm set them.
#pragma once

#include <cstdint>

namespace tumble::server {

// By its affinity and its CPU quota.
int UsableCores();

// In bytes.
std::int64_t UsableMemory();

}  // namespace tumble::server
