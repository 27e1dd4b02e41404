#pragma once

#include "server/app/flag_checks.h"
#include "tumble/simulation.h"

namespace tumble::server {

// The flag takes effect as soon as it is parsed.
inline void AddVectorBitsFlag(CLI::App& app) {
  app.add_option_function<int>("--vector-bits", LimitVectorBits,
                               "Widest SIMD instructions to use: 128, 256 or 512 bits. Results do not change")
      ->option_text("N")
      ->check(NotEmpty())
      ->check(CLI::IsMember({128, 256, 512}));
}

}  // namespace tumble::server
