#pragma once

#include <string>
#include <vector>

namespace tumble::client {

// The flags for glTF and USD files. A NAME stands for nodes or prims, and may contain shell wildcards.
struct ImportOptions {
  std::vector<std::string> active;     // NAME
  std::vector<std::string> passive;    // NAME
  std::vector<std::string> shapes;     // [NAME=]WORD
  std::vector<std::string> fractures;  // NAME=PIECES
  std::vector<std::string> materials;  // [NAME=]WORD
  std::vector<std::string> anchors;    // NAME
  std::vector<std::string> springs;    // [NAME=]NUMBER
  std::vector<std::string> dampers;    // [NAME=]NUMBER
  std::vector<std::string> radii;      // [NAME=]METRES
  std::vector<std::string> rigid;      // NAME
  std::vector<std::string> animations;
  bool stretchy = false;
  bool allow_outside_files = false;

  bool SetsBones() const { return !springs.empty() || !dampers.empty() || !radii.empty() || !rigid.empty(); }
  bool Fractures() const { return !fractures.empty() || !materials.empty() || !anchors.empty(); }
  bool PicksNodes() const {
    return !active.empty() || !passive.empty() || !shapes.empty() || Fractures() || SetsBones();
  }
};

}  // namespace tumble::client
