#pragma once

#include <string>
#include <vector>

namespace tumble::client {

// As the flags of these names. A NAME is a node's name or id, and may have the wildcards of a shell.
struct GltfOptions {
  std::vector<std::string> active;   // NAME
  std::vector<std::string> passive;  // NAME
  std::vector<std::string> shapes;   // [NAME=]WORD
  std::vector<std::string> springs;  // [NAME=]NUMBER
  std::vector<std::string> dampers;  // [NAME=]NUMBER
  std::vector<std::string> rigid;    // NAME
  std::vector<std::string> animations;
  bool allow_outside_files = false;

  bool SetsBones() const { return !springs.empty() || !dampers.empty() || !rigid.empty(); }
  bool PicksNodes() const { return !active.empty() || !passive.empty() || !shapes.empty() || SetsBones(); }
};

}  // namespace tumble::client
