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

// Keeps this process's later simulations to vectors of at most 128, 256 or 512 bits. Some CPUs slow their clock for the
// widest. Never changes a result. Call it before any simulation is created.
TUMBLE_EXPORT void LimitVectorBits(int bits);

// Whether the bodies have come to rest, as of the current frame.
struct Rest {
  bool settled = false;
  std::optional<int> settled_frame;  // The number of the first frame from which all stay slow. Absent unless settled.
  std::vector<int> unsettled;        // Indices into OutputIds().
};

// A joint that gave way.
struct Break {
  int joint;    // An index into Scene::joints.
  double time;  // The end of the substep in which it did.
  int frame;    // The number of the first frame at or after that time.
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
// Use one simulation from one thread at a time. Separate simulations share nothing.
class TUMBLE_EXPORT Simulation {
 public:
  // Starts at the first frame. Keeps no reference to `scene`. Fails with kInvalidScene, kTooCrowded, kDiverged or
  // kCancelled.
  static Result<Simulation> Create(const Scene& scene, const std::stop_token& stop = {});

  // Carries on from what Save() returned for the same scene, with the bits of an unbroken run. Fails as Create() does,
  // or with kBadCheckpoint. The checks catch damage and mix-ups, not forgery.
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

  // The placements in the current frame, as OutputIds(). Always finite. Valid until the next step.
  std::span<const Matrix> Matrices() const;

  // Their velocities. Keys and bones have that of just before the frame, or of just after the first.
  std::vector<BodyVelocity> Velocities() const;

  // Those of the last StepFrame(), in order of time, if Settings::record asks for them. Valid until the next step.
  std::span<const ImpactEvent> Impacts() const;

  // Whether this is the bake's last frame: that of `to_time`, or with Settings::until_settled the first by which all
  // has been settled for Freeze::frames, since the scene's keys, releases, impulses, forces and fields had their say.
  bool Done() const;

  // Frames stepped so far.
  int FrameIndex() const;

  // Substeps taken so far, not counting the finer ones of heavily loaded islands.
  std::int64_t Steps() const;

  Rest CheckRest() const;

  // Of all frames so far. With Breaks(), it is the verdict on a bake.
  Report MakeReport() const;

  // Every break up to the current frame, in order of time and then of joint. Valid until the next step.
  std::span<const Break> Breaks() const;

  // What is odd about the scene but did not stop the bake. A short list, whatever the scene's size.
  const std::vector<std::string>& Warnings() const;

  // The whole state, for Restore(). Any CPU reads it; only this solver revision does.
  Result<std::string> Save() const;

 private:
  class Impl;
  explicit Simulation(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace tumble
