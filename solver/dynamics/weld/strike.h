// A blow first strains the members next to it, and with time more of the cluster. For one mass on a spring, the peak of
// the response is the largest of 2 s U(s) over all s, where U is its Laplace transform. That is taken to hold for each
// mode here. So the cluster is solved for a time 1 / s that doubles, until welds break or the blow is spent. A fast
// blow punches through before the rest can respond, and a slow one bends the whole. Neither depends on the substep, or
// on the size of the members. Each weld that breaks takes its fracture energy from the blow.
//
// A weld with an impact time is loaded in the same way, but by the impulse that has passed through it so far.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "solver/dynamics/weld/weld_breaker.h"

namespace tumble {

// One blow on one cluster. It solves only the region that the blow has reached.
class WeldBreaker::Strike {
 public:
  Strike(WeldBreaker& breaker, int index, const Blow& blow)
      : breaker_(breaker),
        joints_(breaker.joints_),
        index_(index),
        blow_(blow),
        region_(breaker.loads_.loaded().begin(), breaker.loads_.loaded().end()),
        struck_(static_cast<int>(region_.size())) {}

  Cost Run();

 private:
  bool HasImpactTime(int weld) const { return joints_.traits[weld].impact_time > 0; }
  bool RunImpulses(int exponent);
  void RunForces(int exponent);

  void Grow(std::size_t more);
  bool PassesOnMuch() const;
  void GrowAndSolve(double time);
  bool HasSettled(double time) const;
  bool HasPeaked(double last_worst) const;
  bool IsHarmless(double last_worst) const;

  double ForceAt(double time, double compliance) const;
  double ForceOn(int weld) const;
  void SpreadOverDent(double force, std::span<Vec6> loads) const;
  void Solve(double time);
  Vec6 LoadOf(int i) const;

  bool BreakWithin(int i, double limit, double overload);
  bool Crack(double time);
  double NotchedShare(int i, double length) const;
  void RunCracks(double time);
  void KeepDeflecting(double energy);

  WeldBreaker& breaker_;
  Joints& joints_;
  int index_;
  Blow blow_;
  std::vector<int> region_;  // First come the members that are struck.
  int struck_;
  std::size_t visited_ = 0;  // How many of the region have all their neighbours in it.
  bool is_whole_ = false;    // Whether the region will not grow.
  bool is_deep_ = false;     // Whether it may grow over all of a large cluster.
  std::optional<WeldNetwork> network_;
  std::vector<Vec6> loads_;        // On the region in the last solve.
  double work_ = 0;                // The displacement under 1 N in the last solve, in metres.
  double force_ = 0;               // Newtons.
  double impulse_ = 0;             // What the cluster has taken by the time of the last solve, in N·s.
  bool by_impulse_ = false;        // Whether the welds with an impact time are being checked, or the others.
  std::vector<double> overloads_;  // Of the network's welds.
  double spent_ = 0;               // This and the next are as in Cost.
  double owed_ = 0;
};

}  // namespace tumble
