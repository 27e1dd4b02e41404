// How an island divides a substep.
//
// An island whose *substep multiplier* is n solves its contacts n times in each substep. Up to kMaxPlainMultiplier,
// that only makes the contacts stiffer. Higher multipliers are powers of two, and also split the substep into *fine
// steps*, each with its own contact updates, impacts and rotations. An island's *rate* is its number of steps in a
// substep, and so is 1 for a plain multiplier.
#pragma once

#include <array>
#include <bit>

#include "solver/dynamics/tuning.h"

namespace tumble {

// Every multiplier, after a 0 that stands for frozen.
inline constexpr std::array kMultipliers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 16, 32, 64, 128, 256};
inline constexpr int kMaxPlainMultiplier = 8;
inline constexpr int kMinFineMultiplier = 16;
inline constexpr int kMaxMultiplier = kMultipliers.back();

constexpr bool IsFine(int multiplier) { return multiplier >= kMinFineMultiplier; }

// The multiplier's index in kMultipliers.
constexpr int RankOf(int multiplier) {
  if (!IsFine(multiplier)) return multiplier;
  return kMaxPlainMultiplier + std::countr_zero(static_cast<unsigned>(multiplier / kMaxPlainMultiplier));
}

constexpr int RateOf(int multiplier) { return IsFine(multiplier) ? multiplier / tuning::kSolvesPerFineStep : 1; }
inline constexpr int kMaxRate = RateOf(kMaxMultiplier);

// The lowest fine multiplier that is at least `wanted`, or else the highest.
constexpr int FineMultiplierFrom(double wanted) {
  int multiplier = kMinFineMultiplier;
  while (multiplier < wanted && multiplier < kMaxMultiplier) multiplier *= 2;
  return multiplier;
}

}  // namespace tumble
