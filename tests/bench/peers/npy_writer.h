#pragma once

#include <fstream>
#include <string>

#include "tests/bench/peers/pose.h"

namespace tumble::bench {

// Writes poses as Tumble does: float64 matrices of shape (frames, bodies, 16). Throws if it cannot.
class NpyWriter {
 public:
  NpyWriter(const std::string& path, int frames, int bodies);

  void Write(const Pose& pose);
  void Close();

 private:
  void CheckFile() const;

  std::string path_;
  std::ofstream file_;
};

}  // namespace tumble::bench
