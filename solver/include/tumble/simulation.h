#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "tumble/export.h"
#include "tumble/report.h"
#include "tumble/scene.h"
#include "tumble/status.h"

namespace tumble {

// One scene and one revision give the same matrices, bit for bit, on any thread count, vector width and CPU.
TUMBLE_EXPORT int SolverRevision();

// The instruction set that simulations created now will use, such as "AVX2".
TUMBLE_EXPORT const char* VectorTarget();

// Limits the SIMD vectors of this process's simulations to 128, 256 or 512 bits, since some CPUs lower their clock for
// the widest. Never changes a result. Call it before any simulation is created.
TUMBLE_EXPORT void LimitVectorBits(int bits);

// Whether the bodies have come to rest, as of the current frame.
struct Rest {
  bool settled = false;
  std::optional<int> settled_frame;  // The number of the first frame of lasting rest. Absent unless `settled`.
  std::vector<int> unsettled;        // Indices into OutputIds().
};

// A joint or a bond that broke.
struct Break {
  static constexpr int kBond = -1;

  int joint;             // An index into Scene::joints, or kBond.
  double time;           // Seconds: the end of the substep in which it broke.
  int frame;             // The number of the first frame at or after that time.
  int a;                 // This and `b` are indices into OutputIds().
  std::optional<int> b;  // Absent: the world or the ground.
  Vector position;       // This and the next are in world space, at that time.
  Vector normal;         // From a to b. For a joint, its axis.
  double area;           // m². 0 for a joint.
  double force;          // Newtons: what it bore as it broke.
};

// A scene in motion, one frame at a time:
//
//   Result<Simulation> simulation = Simulation::Create(scene);
//   if (!simulation.ok()) return simulation.status();
//   Use(simulation->Matrices());
//   while (!simulation->Done()) {
//     if (Status status = simulation->StepFrame(); !status.ok()) return status;
//     Use(simulation->Matrices());
//   }
//
// With Settings::samples above 1, each "frame" of this class is one sample. Frame numbers in results still count whole
// frames of the output. Use one simulation from one thread at a time. Separate simulations share nothing.
class TUMBLE_EXPORT Simulation {
 public:
  // Starts at the first frame. Keeps no reference to `scene`. Fails with kInvalidScene, kTooCrowded, kDiverged or
  // kCancelled.
  static Result<Simulation> Create(const Scene& scene, const std::stop_token& stop = {});

  // Resumes from a checkpoint that Save() wrote, with the same bits as an uninterrupted run. The scene may differ from
  // the saved one in what happens later; see EncodeHistory(). Fails as Create() does, or with kBadCheckpoint. It
  // detects a damaged or mismatched checkpoint, but not a forged one.
  static Result<Simulation> Restore(const Scene& scene, std::string_view checkpoint, const std::stop_token& stop = {});

  Simulation(Simulation&&) noexcept;
  Simulation& operator=(Simulation&&) noexcept;
  ~Simulation();

  // Sets how many threads StepFrame() uses, the caller's included. The default is 1. Never changes a result.
  // More threads than free cores are slower than fewer.
  void SetThreads(int threads);

  // Each thread that a later SetThreads() starts calls this first, so that a host can name it or count its memory.
  void SetThreadStart(std::function<void()> start);

  // Advances one frame, past `to_time` too. Fails with kDiverged, kTooCrowded or kCancelled; Matrices() then keeps
  // the last good frame, and every later StepFrame() and Save() fails the same way.
  Status StepFrame(const std::stop_token& stop = {});

  // The same as OutputIds(), without cutting anything again.
  const std::vector<std::string>& Ids() const;

  // The placements in the current frame, ordered as OutputIds(). Always finite. Valid until the next step.
  std::span<const Matrix> Matrices() const;

  // The velocities in the current frame, ordered as OutputIds(). For keyed bodies and bones they are measured just
  // before the frame, or just after it if it is the first.
  std::vector<BodyVelocity> Velocities() const;

  // The impacts of the last StepFrame() in order of time, if Record::impacts is set. Valid until the next step.
  std::span<const ImpactEvent> Impacts() const;

  // Whether the bake has reached `to_time`. With Settings::until_settled it is also done once everything has been
  // settled for Freeze::frames frames after the last scripted event, such as a key, an impulse or a target.
  bool Done() const;

  // Frames stepped so far.
  int FrameIndex() const;

  // Substeps taken so far, not counting the extra ones that heavily loaded islands take.
  std::int64_t Steps() const;

  Rest CheckRest() const;

  // Covers all frames so far. Together with Breaks(), it is the verdict on a bake.
  Report MakeReport() const;

  // Every break up to the current frame, in order of time and then of joint. Valid until the next step.
  std::span<const Break> Breaks() const;

  // Likely mistakes in the scene that do not stop the bake. The list is short, whatever the scene's size.
  const std::vector<std::string>& Warnings() const;

  // A checkpoint of the whole state, for Restore(). It works on any CPU, but only with this solver revision.
  Result<std::string> Save() const;

 private:
  class Impl;
  explicit Simulation(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace tumble
