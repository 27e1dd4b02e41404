#pragma once

#include <cstddef>
#include <span>
#include <variant>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/force/load.h"
#include "solver/dynamics/island/awake_set.h"
#include "solver/dynamics/journal.h"
#include "solver/dynamics/step_context.h"

namespace tumble {

// A force or a field. Its times are in substeps since the first frame, and 0 <= begin < end.
struct Influence {
  int body;  // kNone for every active body.
  double begin;
  double end;
  std::variant<Force, Field> source;
};

// Plans each awake body's UnconstrainedMotion in a directed scene, from its handling and whatever acts in the present
// substep.
class Forces {
 public:
  Forces(const StepContext& context, Bodies& bodies, Journal& journal, AwakeSet& awake_set,
         std::vector<Influence> influences);

  // Call once a substep, before Integrate(). Wakes the bodies that an influence starts or ceases to push.
  // Returns whether any body feels more than plain gravity.
  bool Advance();

  // Call again for a body whose velocity has changed since.
  void Integrate(std::span<const int> bodies);
  void IntegrateAwake();

  // Call when the bodies have moved. Adds to the journal what the substep's forces and fields gave them.
  void NoteWork();

 private:
  Load LoadOn(int body, const Influence& influence, double seconds) const;
  void WakeTargets(const Influence& influence);
  void IntegrateBody(int body);

  const StepContext& context_;
  Bodies& bodies_;
  Journal& journal_;
  AwakeSet& awake_set_;
  std::vector<Influence> influences_;  // In order of `begin`.
  bool all_plain_;
  std::size_t begun_ = 0;
  std::vector<const Influence*> acting_;  // In order of body, then as `influences_`.
  std::size_t common_ = 0;                // How many of those come first, as they act on every body.
};

}  // namespace tumble
