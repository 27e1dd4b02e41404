#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "solver/math/mat3.h"
#include "solver/math/vec6.h"

namespace tumble {

// Solves  D(j) x(j) - C(j) x(j - 1) - C(j + 1)ᵀ x(j + 1) = b(j)  for j from `first` to `last`, with blocks of 3 × 3 and
// a positive definite matrix. The elimination is serial, so it is a twisted factorisation (van der Vorst, 1987): it
// runs from both ends to the middle at once, with one end in each half of a SIMD register. The blocks are inverted by
// cofactors, so they must be well conditioned.
class BlockTridiagonal {
 public:
  // diagonal(j) gives D(j), and coupling(j) gives C(j). That may be anything finite for `first` and after `last`.
  // mul_add(a, b, c) gives a × b + c for Vec6::Pair, so that a SIMD kernel can fuse it.
  template <class Diagonal, class Coupling, class MulAdd>
  void Factor(int first, int last, const Diagonal& diagonal, const Coupling& coupling, const MulAdd& mul_add);

  // Replaces b with x. Component i of block j is values[j + i × stride]. The block after `last` may be set to 0.
  void Solve(double* values, std::ptrdiff_t stride);

  // For the factors L D Lᵀ, and a b(j) = source(j) that is 0 outside [lowest, highest], this visits the part of L⁻¹ b
  // that is not 0. It calls visit(slot, L⁻¹ b, D⁻¹ L⁻¹ b), where a slot has two blocks.
  static int SlotsFor(int blocks) { return (blocks / 2 + 1) / 2 * 2 + 1; }
  template <class Source, class Visit>
  void ForEachOnPath(int lowest, int highest, const Source& source, const Visit& visit) const;

 private:
  // A value for each end.
  struct Two {
    Vec6::Pair ends;

    friend Two operator+(Two a, Two b) { return {a.ends + b.ends}; }
    friend Two operator-(Two a, Two b) { return {a.ends - b.ends}; }
    friend Two operator*(Two a, Two b) { return {a.ends * b.ends}; }
  };
  using Vectors = Vec3Of<Two>;
  struct Step {
    std::array<Vectors, 3> passed;  // The rows of minus L's block, which passes b on from the step before.
    Symmetric3Of<Two> inverse;      // Of D's block.
    Vectors scaled;                 // Its part of D⁻¹ L⁻¹ b.
  };

  static Two Both(double top, double bottom) { return {Vec6::Pair{top, bottom}}; }
  static Vectors Both(Vec3 top, Vec3 bottom) {
    return {Both(top.x, bottom.x), Both(top.y, bottom.y), Both(top.z, bottom.z)};
  }
  static Vec3 AtEnd(const Vectors& v, int end) { return {v.x.ends[end], v.y.ends[end], v.z.ends[end]}; }
  static Two Product(const Vectors& a, const Vectors& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
  static Two AddProduct(Two sum, const Vectors& a, const Vectors& b) {
    return (sum + a.x * b.x) + (a.y * b.y + a.z * b.z);
  }
  static Vectors Times(const Symmetric3Of<Two>& m, const Vectors& v) {
    return {Product({m.xx, m.xy, m.xz}, v), Product({m.xy, m.yy, m.yz}, v), Product({m.xz, m.yz, m.zz}, v)};
  }
  // Both ends have changed the middle block from `own`. This gives both the sum of the changes.
  static Two Merged(Two changed, Two own) { return Both(changed.ends[1], changed.ends[0]) + changed - own; }

  int BlockAt(int step, int end) const { return end == 0 ? first_ + step : first_ + 2 * middle_ - step; }

  int first_ = 0;
  int middle_ = 0;  // The last step, in which both ends are at the same block.
  std::vector<Step> steps_;
};

// With an even number of blocks, the bottom end starts with one past the last, which passes nothing on.
template <class Diagonal, class Coupling, class MulAdd>
void BlockTridiagonal::Factor(int first, int last, const Diagonal& diagonal, const Coupling& coupling,
                              const MulAdd& mul_add) {
  const auto fma = [&](Two a, Two b, Two c) { return Two{mul_add(a.ends, b.ends, c.ends)}; };
  const auto fnma = [&](Two a, Two b, Two c) { return Two{mul_add(-a.ends, b.ends, c.ends)}; };
  const auto dot = [&](const Vectors& a, const Vectors& b) { return fma(a.z, b.z, fma(a.y, b.y, a.x * b.x)); };
  const int middle = (last - first + 1) / 2;
  first_ = first;
  middle_ = middle;
  if (std::ssize(steps_) <= middle) steps_.resize(middle + 1);
  Step* const steps = steps_.data();
  Symmetric3Of<Two> c{};  // The cofactors of the last block.
  Two scale{};
  for (int step = 0; step <= middle; ++step) {
    const int bottom = first + 2 * middle - step;
    const Symmetric3 a = diagonal(first + step);
    const Symmetric3 b = diagonal(std::min(bottom, last));
    const Symmetric3Of<Two> own = {Both(a.xx, b.xx), Both(a.xy, b.xy), Both(a.xz, b.xz),
                                   Both(a.yy, b.yy), Both(a.yz, b.yz), Both(a.zz, b.zz)};
    const Mat3 from_above = Transposed(coupling(first + step));
    const Mat3 from_below = coupling(std::min(bottom, last) + 1);
    const std::array rows = {Both(from_above[0], from_below[0]), Both(from_above[1], from_below[1]),
                             Both(from_above[2], from_below[2])};
    const auto times_c = [&](const Vectors& v) {
      return Vectors{dot({c.xx, c.xy, c.xz}, v), dot({c.xy, c.yy, c.yz}, v), dot({c.xz, c.yz, c.zz}, v)};
    };
    const std::array passed = {times_c(rows[0]), times_c(rows[1]), times_c(rows[2])};
    const auto entry = [&](int row, int column, Two value) {
      return fnma(dot(passed[row], rows[column]), scale, value);
    };
    Symmetric3Of<Two> d = {entry(0, 0, own.xx), entry(0, 1, own.xy), entry(0, 2, own.xz),
                           entry(1, 1, own.yy), entry(1, 2, own.yz), entry(2, 2, own.zz)};
    if (step == middle) {
      d = {Merged(d.xx, own.xx), Merged(d.xy, own.xy), Merged(d.xz, own.xz),
           Merged(d.yy, own.yy), Merged(d.yz, own.yz), Merged(d.zz, own.zz)};
    }
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) steps[step].passed[i] = {passed[i].x * scale, passed[i].y * scale, passed[i].z * scale};
    c = {fnma(d.yz, d.yz, d.yy * d.zz), fnma(d.xy, d.zz, d.xz * d.yz), fnma(d.xz, d.yy, d.xy * d.yz),
         fnma(d.xz, d.xz, d.xx * d.zz), fnma(d.xx, d.yz, d.xy * d.xz), fnma(d.xy, d.xy, d.xx * d.yy)};
    scale = {Both(1, bottom <= last ? 1 : 0).ends / dot({d.xx, d.xy, d.xz}, {c.xx, c.xy, c.xz}).ends};
    steps[step].inverse = {c.xx * scale, c.xy * scale, c.xz * scale, c.yy * scale, c.yz * scale, c.zz * scale};
  }
}

inline void BlockTridiagonal::Solve(double* values, std::ptrdiff_t stride) {
  const int middle = middle_;
  double* const top = values + BlockAt(0, 0);
  double* const bottom = values + BlockAt(0, 1);
  Step* const steps = steps_.data();
  Vectors y{};
  for (int step = 0; step <= middle; ++step) {
    const auto read = [&](int i) { return Both(top[i * stride + step], bottom[i * stride - step]); };
    const Vectors b = {read(0), read(1), read(2)};
    const auto& [row_x, row_y, row_z] = steps[step].passed;
    y = {AddProduct(b.x, row_x, y), AddProduct(b.y, row_y, y), AddProduct(b.z, row_z, y)};
    if (step == middle) y = {Merged(y.x, b.x), Merged(y.y, b.y), Merged(y.z, b.z)};
    steps[step].scaled = Times(steps[step].inverse, y);
  }
  Vectors x = steps[middle].scaled;
  for (int step = middle;; --step) {
    const auto write = [&](int i, Two value) {
      top[i * stride + step] = value.ends[0];
      bottom[i * stride - step] = value.ends[1];
    };
    write(0, x.x);
    write(1, x.y);
    write(2, x.z);
    if (step == 0) return;
    const auto& [a, b, c] = steps[step].passed;
    const Vectors& own = steps[step - 1].scaled;
    x = {AddProduct(own.x, {a.x, b.x, c.x}, x), AddProduct(own.y, {a.y, b.y, c.y}, x),
         AddProduct(own.z, {a.z, b.z, c.z}, x)};
  }
}

template <class Source, class Visit>
void BlockTridiagonal::ForEachOnPath(int lowest, int highest, const Source& source, const Visit& visit) const {
  const auto pass_on = [this](int step, int end, Vec3 y) {
    const auto& [a, b, c] = steps_[step].passed;
    return Vec3{Dot(AtEnd(a, end), y), Dot(AtEnd(b, end), y), Dot(AtEnd(c, end), y)};
  };
  const auto scaled = [this](int step, int end, Vec3 y) {
    const auto& [xx, xy, xz, yy, yz, zz] = steps_[step].inverse;
    return Symmetric3{xx.ends[end], xy.ends[end], xz.ends[end], yy.ends[end], yz.ends[end], zz.ends[end]} * y;
  };
  Vec3 at_middle = source(BlockAt(middle_, 0));
  for (const int end : {0, 1}) {
    int step = end == 0 ? lowest - BlockAt(0, 0) : BlockAt(0, 1) - highest;
    if (step >= middle_) continue;
    Vec3 y{};
    for (; step < middle_; ++step) {
      Vec3 even{};
      if (step % 2 == 0) {
        y = even = pass_on(step, end, y) + source(BlockAt(step, end));
        ++step;
      }
      const bool has_odd = step < middle_;
      if (has_odd) y = pass_on(step, end, y) + source(BlockAt(step, end));
      const Vec3 odd = has_odd ? y : Vec3{};
      visit(step / 2 * 2 + 1 + end, Vec6(even, odd), Vec6(scaled(step - 1, end, even), scaled(step, end, odd)));
    }
    at_middle += pass_on(middle_, end, y);
  }
  visit(0, Vec6(at_middle, {}), Vec6(scaled(middle_, 0, at_middle), {}));
}

}  // namespace tumble
