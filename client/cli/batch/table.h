#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "client/cli/batch/receipt.h"

namespace tumble::client {

// How a batch's tasks ended, one row each.
class Table {
 public:
  explicit Table(const Plan& plan) : plan_(plan) {}

  void Add(const Task& task, const Receipt& receipt);

  std::string Text() const;
  std::string Json() const;
  std::string Csv() const;

 private:
  const Plan& plan_;
  std::vector<nlohmann::ordered_json> rows_;
};

}  // namespace tumble::client
