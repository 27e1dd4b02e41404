#include "solver/math/exponential.h"

#include <array>
#include <cmath>

namespace tumble {
namespace {

constexpr int kMaxTerms = 18;

// The Taylor coefficients of PhiFunctions::second: 1 / (n + 2)!
constexpr std::array<double, kMaxTerms> kCoefficients = [] {
  std::array<double, kMaxTerms> coefficients{};
  double factorial = 1;
  for (int n = 0; n < kMaxTerms; ++n) coefficients[n] = 1 / (factorial *= n + 2);
  return coefficients;
}();

Complex operator+(Complex a, double b) { return {a.re + b, a.im}; }
Complex operator*(Complex a, double b) { return {a.re * b, a.im * b}; }
Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
double Norm(Complex z) { return z.re * z.re + z.im * z.im; }

// Evaluates the Taylor series by Horner's rule. Accurate for |z| <= 1.
PhiFunctions Series(Complex z) {
  const int terms = Norm(z) < 1e-4 ? 7 : kMaxTerms;
  Complex second = {kCoefficients[terms - 1], 0};
  for (int n = terms - 2; n >= 0; --n) second = second * z + kCoefficients[n];
  return {second * z + 1, second};
}

// Scaling and squaring. The phase is squared separately and renormalised, so that rounding cannot add energy.
Complex Exp(Complex z) {
  constexpr int kMaxHalvings = 1100;  // Enough for any finite number.
  int halvings = 0;
  for (; Norm(z) > 1 && halvings < kMaxHalvings; ++halvings) z = z * 0.5;
  const auto exp = [](Complex small) { return Series(small).first * small + 1; };
  double decay = Series({z.re, 0}).first.re * z.re;  // exp(re) - 1, so that a tiny decay is not rounded away.
  Complex phase = exp({0, z.im});
  for (; halvings > 0; --halvings) {
    decay *= 2 + decay;
    phase = phase * phase;
    phase = phase * (1 / std::sqrt(Norm(phase)));
  }
  return phase * (1 + decay);
}

}  // namespace

PhiFunctions Phi(Complex z) {
  if (Norm(z) <= 1) return Series(z);
  const Complex inverse = Complex{z.re, -z.im} * (1 / Norm(z));
  const Complex first = (Exp(z) + -1) * inverse;
  return {first, (first + -1) * inverse};
}

}  // namespace tumble
