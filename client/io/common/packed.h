#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "solver/math/mat3.h"

namespace tumble::client {

inline void Pack(Vec3 v, std::vector<float>& floats) {
  for (const double number : {v.x, v.y, v.z}) floats.push_back(static_cast<float>(number));
}

inline void Pack(const Mat3& m, std::vector<float>& floats) {
  for (const Vec3& column : m.columns) Pack(column, floats);
}

inline std::vector<float> Packed(const std::vector<Vec3>& vectors) {
  std::vector<float> floats;
  for (const Vec3& vector : vectors) Pack(vector, floats);
  return floats;
}

template <class T>
std::string_view BytesOf(const std::vector<T>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)};
}

}  // namespace tumble::client
