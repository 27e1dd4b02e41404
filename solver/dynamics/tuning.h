// Every tunable of the dynamics. Changing one changes the bits: raise the solver revision.
// A "size" is the thickness of a body, or of the thinner active body of a pair (see Size()).
#pragma once

namespace tumble::tuning {

// Contacts are damped XPBD springs, as stiff as one pass can hold. A stiffness of 1 jitters.
inline constexpr double kStiffness = 0.85;  // Natural frequency times the substep, in radians.
inline constexpr double kDampingRatio = 3;
// So this is the share of its gap that a step closes, and this its compliance, in units of the inverse mass.
inline constexpr double kGapShare = 1 / (1 + 2 * kDampingRatio / kStiffness);
inline constexpr double kCompliance = kGapShare / (kStiffness * kStiffness);
inline constexpr double kSoftness = 1 / (1 + kCompliance);
inline constexpr double kStickyGap = 1e-3;    // Sizes. A loaded point stays a spring across a gap this small.
inline constexpr double kFastestPushOut = 4;  // m/s.
inline constexpr double kRelaxAbove = 0.01;   // m/s. A faster push-out is taken out of the velocity again.
inline constexpr double kCentreFollow =
    0.5;  // Share of the way that slipping friction moves to the centre of pressure.

// Joints are the same springs.
inline constexpr double kFastestTurnBack = 20;  // rad/s: as kFastestPushOut.
inline constexpr double kPullPerKick = 0.7;  // Under load, both grow by this share of what the load does in a step...
inline constexpr double kFarthestPull =
    0.02;  // ...up to this many sizes or radians a step, lest keys that tear a joint explode it.
inline constexpr double kReturnShare = 0.125;  // Of those two speeds, for a joint that starts out of place.
inline constexpr double kFineSpring = 0.05;    // The square of a spring's frequency times the step that is asked for.
inline constexpr double kMotorSlip = 1e-6;     // A motor's compliance...
inline constexpr double kEndlessMotorSlip =
    0.01;                                 // ...and that which keeps an unlimited one's force finite when it stalls.
inline constexpr double kStalled = 0.05;  // Share of a motor's speed under which its island may freeze.
inline constexpr double kSlowestDrive = 1e-4;  // m/s or rad/s. Likewise, whatever drives it.

// An overloaded joint yields a little before it breaks. Without that, a blow's shock wave would crack a whole wall.
inline constexpr double kYieldStrain = 5e-3;  // Sizes or radians.
inline constexpr double kYieldTime = 0.01;    // Seconds.

// Corners and edges resist slow turning.
inline constexpr double kPivotLever = 2e-3;    // Sizes, times the friction: the torque over the load.
inline constexpr double kSlowestPivot = 0.01;  // rad/s.
inline constexpr double kFastestPivot = 1;     // rad/s.

// A body's pairs are looked at again when it has moved by its slack.
inline constexpr double kTickRate = 120;     // Hz. Looks gather on ticks, and islands are refined on them.
inline constexpr double kMinMargin = 0.005;  // Sizes. Slow bodies are left alone, as in Box3D's recycling.
inline constexpr double kMaxMargin = 0.04;   // Sizes. Bounds the overlap that an outdated contact can let in.
inline constexpr double kCreepTolerance =
    2e-4;                                     // Sizes. Applies once a frame, so that old lever arms cannot prop a body.
inline constexpr double kUsualDrift = 0.015;  // Sizes. Bodies that move less against each other keep their contact...
inline constexpr double kWideMargin = 0.06;   // ...or by what their slacks have over this, as when they fly together.
inline constexpr double kBoxLead = 1.0 / 30;  // Seconds of motion that a broad-phase box allows for.
inline constexpr double kBoxPadding = 0.05;   // Sizes.
inline constexpr double kFastAbove = 0.4;     // Sizes a substep. A faster body is taken to keep its course...
inline constexpr double kSweepTolerance = 0.2;    // ...to within this many sizes, unless it is struck.
inline constexpr double kContinuousAbove = 0.25;  // Sizes a substep. A faster body is swept against the passive ones.

// Impacts.
inline constexpr double kSlowestBounce = 0.1;      // m/s.
inline constexpr int kMaxPropagationPasses = 128;  // How far along a row of touching bodies an impact travels at once.
inline constexpr int kInelasticPropagationPasses =
    2;                                         // The same in a crowd that hardly bounces, where the springs do as well.
inline constexpr double kElasticBounce = 0.5;  // From this bounce on, a crowd gets every wave.
inline constexpr double kFastImpact = 0.25;    // And from this many thicknesses a substep.
inline constexpr int kImpactIterations = 40;
inline constexpr int kImpactRounds = 4;                    // Of looking for what the struck bodies will hit next.
inline constexpr double kImpactTolerance = 1e-7;           // Share of the closing speed.
inline constexpr double kInelasticImpactTolerance = 1e-3;  // On a corner or an edge that hardly bounces.
inline constexpr double kLargeIslandImpactTolerance = 1e-2;
inline constexpr int kSimultaneousImpactPasses = 8;  // Contacts that still rattle after so many are solved as one...
inline constexpr double kHighMassRatio = 10;         // ...if their bodies' masses differ by more than this...
inline constexpr unsigned kMaxSimultaneousImpacts = 32;  // ...and they are no more than this.

// An island's substep is divided until its contacts' compression is within a tolerance.
inline constexpr int kMaxContactMultiplier = 8;
inline constexpr int kMaxMultiplier = 16;   // With joints, for a chain that snaps taut bears far more than any stack...
inline constexpr int kMaxFineLinks = 1000;  // ...and with no more contacts and joints than this.
inline constexpr double kJointStrictness = 3;    // Give shows more in a joint, which has this much less tolerance.
inline constexpr double kStrain = 1e-3;          // Sizes.
inline constexpr double kLargeIsland = 50;       // Contacts. Past this the tolerance grows in proportion...
inline constexpr double kCalmStrain = 1.5e-3;    // ...but only this far once the island is calm.
inline constexpr double kCalmSpeed = 4;          // m/s.
inline constexpr double kRefineRate = 0.5;       // Share of the way to a higher demand in one tick.
inline constexpr double kCoarsenRate = 0.02;     // And to a lower one.
inline constexpr double kOffsetDecayTime = 0.1;  // Seconds over which a stiffened contact sheds its old compression.

// Directed motion.
inline constexpr double kHeldTime = 0.01;  // Seconds. A body faster than a push makes it in this time does not freeze.
inline constexpr double kMinMobility = 1e-4;  // Share of its inverse mass. With less, a locked body cannot be pushed.

// Bodies that start overlapped are moved apart without gaining velocity.
inline constexpr double kDepenetrationSpeed = 0.5;  // m/s, for each body.
inline constexpr double kDepenetrationSlop = 1e-7;  // Sizes.
inline constexpr double kBrokenJointSlop =
    0.02;  // The same once a joint has broken. A brick in a wall has nowhere to go.
inline constexpr int kDepenetrationIterations = 8;

}  // namespace tumble::tuning
