// How much of the machine this process may use. Both functions respect the limits of its control group and of every
// parent group, which containers, systemd and Slurm set.
#pragma once

#include <cstdint>

namespace tumble::server {

int UsableCores();            // Also respects the process's CPU affinity.
std::int64_t UsableMemory();  // In bytes.

}  // namespace tumble::server
