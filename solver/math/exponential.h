// Exponential integration of drag and magnetic fields. It avoids the C library's exp, whose bits vary between CPUs.
#pragma once

namespace tumble {

struct Complex {
  double re;
  double im;
};

// If y' = λy + c and z = λh, a step of h seconds changes y by h·first·y', and its integral by h·y + h²·second·y'.
struct PhiFunctions {
  Complex first;   // (exp(z) - 1) / z
  Complex second;  // (exp(z) - 1 - z) / z²
};

// `z.re` must not be positive.
PhiFunctions Phi(Complex z);

}  // namespace tumble
