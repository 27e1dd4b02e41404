#pragma once

#include <stdexcept>

namespace tumble::bench {

// Bad usage, a bad scene, or a feature that the driver lacks.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tumble::bench
