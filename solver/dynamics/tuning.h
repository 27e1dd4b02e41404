// Every tunable of the dynamics. Changing one changes the results, so raise the solver revision with it.
//
// Most lengths are in "body thicknesses", so that small and large scenes behave alike. One thickness is the body's
// smallest dimension, with a floor for thin sheets (Traits::size). Two bodies use the thinner active one (PairSize()).
#pragma once

namespace tumble::tuning {

// --- Contact springs. contact_kernel.cc derives the formulas. ---

// The springs' natural frequency times the divided substep, in radians. At 1, one pass per substep jitters.
inline constexpr double kStiffness = 0.85;
// The springs' damping, as a multiple of critical damping.
inline constexpr double kDampingRatio = 3;
// Derived: the fraction of a position error that the bias velocity removes in one divided substep.
inline constexpr double kBiasFactor = 1 / (1 + 2 * kDampingRatio / kStiffness);
// Derived: the compliance of the damped spring, as a multiple of the constraint's inverse mass.
inline constexpr double kCompliance = kBiasFactor / (kStiffness * kStiffness);
// Derived: the fraction of a rigid constraint's impulse that the spring applies.
inline constexpr double kMassScale = 1 / (1 + kCompliance);

// --- Contacts ---

// A point that carries a load still counts as closed across a gap this wide. In body thicknesses.
inline constexpr double kClosedGap = 1e-3;
// A point or a limit that is this near counts as touching, as a shot starts or in an impact. In body thicknesses.
inline constexpr double kTouchingGap = 1e-4;
// Balance stops once no speed changes by more than this fraction of what the loads add in a step.
inline constexpr double kBalanceTolerance = 2e-4;
// A new contact's centre is the mean of the points within about this gap of the nearest one. In body thicknesses.
inline constexpr double kNearGap = 0.005;
// The fastest that a contact, or a joint, pushes its bodies to correct a position error, in m/s.
inline constexpr double kMaxPushOutSpeed = 4;
// Each time a contact is rebuilt, the limit on its impulse falls to no less than this fraction of what it carries.
inline constexpr double kUnloadingRate = 0.8;
// The relax pass removes a push-out faster than this from the velocities. In m/s.
inline constexpr double kRelaxSpeed = 0.01;
// The same for debris.
inline constexpr double kDebrisRelaxSpeed = 0.1;
// Static friction gives way to sliding friction at this slip, in m/s. Less is its spring's answer to a sudden load.
inline constexpr double kSlipSpeed = 0.02;
// The fraction of the way to the centre of pressure that a slipping contact's centre moves each time it is rebuilt.
inline constexpr double kCentreFollowRate = 0.5;
// Pivot friction's torque divided by the normal force, at a friction coefficient of 1. In body thicknesses.
inline constexpr double kPivotFrictionArm = 2e-3;
// A body on a longer edge than this tips over it, and on a shorter one it rolls. In body thicknesses.
inline constexpr double kMinTippingEdge = 0.5;
// The slowest relative spin that pivot friction acts on, as a fraction of sqrt(gravity / body thickness).
inline constexpr double kMinPivotSpin = 2e-3;
// The fastest, in the same unit.
inline constexpr double kMaxPivotSpin = 0.32;
// A body counts as falling freely in part, until its contacts bear this fraction of its weight.
inline constexpr double kFreeFallLoad = 0.25;

// --- Joints. mechanism.h explains the method. ---

// The drag of a locked coordinate or a limit, as a multiple of its mechanism's mass. Under that mass's weight, a joint
// opens by gravity × step² divided by this.
inline constexpr double kJointWeight = 1e4;
// The same for a motor, for friction and for an impact.
inline constexpr double kRigidJointWeight = 1e6;
// A running motor with no force limit has this fraction of kJointWeight, to keep its force finite when it stalls.
inline constexpr double kUnlimitedMotorWeight = 0.01;
// A step is solved again if its curvature leaves a joint further open than this. In body thicknesses or radians.
inline constexpr double kJointTolerance = 3e-4;
// The energy of a mechanism may swing by this fraction of its kinetic energy. Any more that its joints add is removed.
inline constexpr double kEnergyTolerance = 0.01;
// The most times that a step is solved again for its curvature.
inline constexpr int kMaxMechanismRemeasures = 10;
// After this many, as when a whip cracks, the rest is a projection onto the joints' poses, which converges at any spin.
inline constexpr int kExplicitRemeasures = 3;
// The most times that a step is factored again, for limits, bounds, yield and geometric stiffness.
inline constexpr int kMaxMechanismRevisions = 16;
// That inertia is set for the last step's load. The step is solved again if its own load needs this many times more.
inline constexpr double kStiffnessMargin = 1.5;
// The fraction of the inertia that is added for geometric stiffness that acts as damping.
inline constexpr double kGeometricDamping = 0.25;
// The mass with which a mechanism counts in the springs of its contacts, as a multiple of its whole mass.
inline constexpr double kMechanismContactMass = 16;
// The most times in a step that a mechanism's contacts are solved, with the mechanism solved again after each.
inline constexpr int kMechanismContactRounds = 3;
// The most Gauss-Seidel sweeps in such a round.
inline constexpr int kMechanismContactSweeps = 16;
// They stop when no speed changes by more than this, in m/s.
inline constexpr double kMechanismContactTolerance = 1e-5;
// Or by more than this fraction of the first sweep's largest change. The next step goes on from there.
inline constexpr double kMechanismContactReduction = 0.1;
// The fastest that a mechanism's contact or limit pushes it out, in m/s. There is no relax pass to take that speed away
// again.
inline constexpr double kMechanismPushOutSpeed = 0.1;
// The fastest that a joint rotates its bodies to correct an angle error, in rad/s.
inline constexpr double kMaxCorrectionSpin = 20;
// Scales kMaxPushOutSpeed and kMaxCorrectionSpin while a joint corrects an error that it had at the first frame.
inline constexpr double kInitialCorrectionScale = 0.125;
// A motor that runs at more than this fraction of its target speed keeps its island awake.
inline constexpr double kMotorStallFraction = 0.05;
// A motor or a spring that moves its joint more slowly than this never keeps the island awake. In m/s or rad/s.
inline constexpr double kMinDriveSpeed = 1e-4;
// How far an overloaded joint yields before it breaks, in body thicknesses or radians. Without yielding, the shock
// wave of one impact would crack a whole wall.
inline constexpr double kYieldStrain = 5e-3;
// How long a joint can stay overloaded before it breaks, in seconds.
inline constexpr double kYieldTime = 0.01;
// The slowest blow, in m/s, that is checked against a weld with an impact time. A slower one acts as a steady load.
inline constexpr double kSlowestBlow = 0.02;
// Pressure on a bond adds this many times itself to its shear strength. Concrete's angle of friction is about 45°.
inline constexpr double kInternalFriction = 1;
// The strain at which glued material reaches its tensile strength. That gives its stiffness, and so the force of a
// blow.
inline constexpr double kBondStrain = 2e-3;
// A bond that bends resists with this fraction of its strength. Pivoting on its edge, it then bears as much as before.
inline constexpr double kBendingShare = 0.25;
// How fast such a bond gives under just less than that load, in body thicknesses or radians per second.
inline constexpr double kBondCreepSpeed = 1e-5;
// A weld that can break does so once keys have opened it this far. In body thicknesses, or
// radians.
inline constexpr double kTornWeld = 0.05;
// A body that strikes a cluster is as stiff as if sound crossed it at this speed, in m/s. So a light one is soft.
inline constexpr double kStrikerSoundSpeed = 1000;
// For this long after an impact has broken it loose, a fragment crumbles against its cluster. In seconds.
inline constexpr double kCrumbleTime = 0.1;
// How deep it can crumble, in body thicknesses.
inline constexpr double kCrumbleDepth = 0.1;
// Fragments that slide past each other faster than this, in m/s, shear off their corners unless they meet head on. That
// is about the speed at which a blow breaks any brittle material, whatever its size.
inline constexpr double kShearingSpeed = 1;
// How deep they can do that at this speed, and at any higher one. In body thicknesses.
inline constexpr double kShearingDepth = 0.2;
inline constexpr double kMaxShearingDepth = 0.45;
// A piece that a heavy body squeezes out faster than this, in m/s, is crushed rather than sped up further.
inline constexpr double kMaxSqueezeSpeed = 10;
// How deep it is crushed for that, in body thicknesses.
inline constexpr double kSqueezingDepth = 0.3;
// The pressure that crushes a glued piece, in pascals, unless its glue bears more. Weak glue does not make weak pieces.
inline constexpr double kMinCrushingStrength = 30e6;
// A point load splits a lump at about this fraction of that pressure over its section (Broch and Franklin, 1972).
inline constexpr double kPointLoadShare = 1.0 / 16;
// A contact loads a keyed body, or the welds of a cluster, with at most this many times the weight behind it, as a flat
// arch might.
inline constexpr double kMaxLeverage = 10;
// A joint that changes a cluster's speed by more than this many substeps of gravity has jerked it.
inline constexpr double kMinJerk = 6;
// The fraction of its strength with which a joint that has yielded closes again.
inline constexpr double kYieldRecovery = 0.1;

// --- Contact updates and continuous collision ---

// Ticks per second. Islands are updated on ticks, and margins are chosen so that most contact updates fall on them.
inline constexpr double kTickRate = 120;
// Debris is a body whose exact path no longer matters, because it is chaotic: one in a pile, or one that still moves
// after it has left a pile or tumbled over uneven ground. Its contacts are updated less often, and give more while it
// moves. Bodies with joints are never debris, nor are those whose island loads an anchored cluster. A large island of
// at least this many bodies is a pile.
inline constexpr int kMinPileBodies = 16;
// A hull or a box has tumbled after this many impacts on a fixed mesh.
inline constexpr int kTumblingImpacts = 2;
// Outside a pile, it comes to rest as any other body once it is slower than this times sqrt(gravity × body thickness).
inline constexpr double kMinDebrisSpeed = 0.05;
// The smallest speculative margin, which lets slow bodies go without contact updates. In body thicknesses.
inline constexpr double kMinMargin = 0.005;
// The largest margin, unless one substep needs more. Bounds the overlap of an outdated contact. In body thicknesses.
inline constexpr double kMaxMargin = 0.04;
// Once a frame, a contact that drifted further is rebuilt, as old lever arms can prop a body up. In body thicknesses.
inline constexpr double kCreepTolerance = 2e-4;
// Two bodies may drift this far relative to each other before their contact is rebuilt. In body thicknesses.
inline constexpr double kReuseDrift = 0.015;
// These replace the last four for debris.
inline constexpr double kDebrisMinMargin = 0.02;
inline constexpr double kDebrisMaxMargin = 0.12;
inline constexpr double kDebrisCreepTolerance = 1e-3;
inline constexpr double kDebrisReuseDrift = 0.07;
// Most contact updates of debris are this many ticks apart.
inline constexpr int kDebrisTicks = 2;
// Subtracted from a pair's margin to give the drift allowed, where that exceeds kReuseDrift. In body thicknesses.
inline constexpr double kReuseMarginOffset = 0.06;
// A broad-phase box is extended along the body's velocity by this many seconds of motion.
inline constexpr double kBoxLookAhead = 1.0 / 30;
// A broad-phase box is padded by this much on every side. In body thicknesses.
inline constexpr double kBoxPadding = 0.05;
// A faster body gets contacts only along its path (see Activity::is_fast). In body thicknesses per substep.
inline constexpr double kFastBodySpeed = 0.4;
// How far such a fast body may stray from a straight path in one substep. In body thicknesses.
inline constexpr double kSweepTolerance = 0.2;
// With a seed, the normal of each impact is tilted by up to this many radians towards each tangent.
inline constexpr double kRoughness = 0.03;
// ClampMotion() sweeps a faster body against the passive ones. In body thicknesses per substep.
inline constexpr double kContinuousSpeed = 0.25;
// Two bodies that overlap by this much, or might in one step, are watched for passing through. In real thicknesses.
inline constexpr double kWatchedDepth = 0.2;

// --- Impacts ---

// An impact that would rebound more slowly than this times sqrt(gravity × body thickness) could not be seen to bounce.
inline constexpr double kMinReboundSpeed = 6.4e-3;
// For debris, it is this many times as fast.
inline constexpr double kDebrisReboundFactor = 12;
// For that rule, a lower coefficient of restitution counts as this.
inline constexpr double kMinBounce = 0.1;
// Even with no gravity, a contact that closes more slowly does not bounce. In body thicknesses per second.
inline constexpr double kMinImpactSpeed = 1e-4;
// A contact is an impact candidate if it would touch within this many steps.
inline constexpr double kImpactLookAhead = 3;
// The most propagation passes in a round, which is how many bodies of a row an impact crosses at once.
inline constexpr int kMaxPropagationPasses = 128;
// The most propagation passes for a slow, inelastic impact in a large island. The contact springs do the rest.
inline constexpr int kInelasticPropagationPasses = 2;
// An impact with at least this coefficient of restitution is elastic, and always propagates in full.
inline constexpr double kElasticBounce = 0.5;
// An impact faster than this also propagates in full. In body thicknesses per substep.
inline constexpr double kFastImpactSpeed = 0.25;
// The most Gauss-Seidel iterations in a propagation pass.
inline constexpr int kImpactIterations = 40;
// The most rounds of impacts in a substep. After each round, the struck bodies get contacts along their new paths.
inline constexpr int kImpactRounds = 4;
// Gauss-Seidel stops when no speed changes by more than this fraction of the impact's closing speed.
inline constexpr double kImpactTolerance = 1e-7;
// Replaces kImpactTolerance for a slow, inelastic impact on a corner or an edge, and for impacts
// that are solved together in a large island.
inline constexpr double kInelasticImpactTolerance = 1e-3;
// Replaces kImpactTolerance in a large island.
inline constexpr double kLargeIslandImpactTolerance = 1e-2;
// After every so many propagation passes, contacts that are struck repeatedly may be solved as a simultaneous impact.
inline constexpr int kSimultaneousImpactPasses = 8;
// A body that is this many times as heavy as another drives it before itself.
inline constexpr double kHighMassRatio = 5;
// That drive goes on through the contacts whose normals are within this cosine of its direction.
inline constexpr double kMinDriveCosine = 0.7;
// A contact blocks it if its normal is within this cosine, and the other body cannot give way.
inline constexpr double kMinBlockCosine = 0.3;
// The most sweeps of a simultaneous impact. One with few contacts may have more: up to the next, divided by their
// number.
inline constexpr int kSimultaneousImpactSweeps = 128;
inline constexpr int kSimultaneousImpactWork = 2048;

// --- Islands and the substep multiplier. islands.h explains the method. ---

// The largest deflection that an island's contacts should have under load, in body thicknesses.
inline constexpr double kStrainTolerance = 1e-3;
// For a column, the tolerance times its number of bodies squared. At about 2, it buckles (Greenhill, 1881).
inline constexpr double kColumnStrainTolerance = 0.5;
// An island with more contacts and joints than this is large, and its strain tolerance grows in proportion.
inline constexpr double kLargeIsland = 50;
// The limit to that growth in a slow island, in body thicknesses.
inline constexpr double kSlowIslandStrainTolerance = 1.5e-3;
// An island is slow if all its bodies are slower than this, in m/s.
inline constexpr double kSlowIslandSpeed = 4;
// Among debris, the worst contact may deflect this many times as far, so that one contact does not slow down all
// others.
inline constexpr double kDebrisStrainFactor = 2.5;
// Its tolerance grows with the mean square of its speeds, instead of with its size, and doubles at this speed in m/s.
inline constexpr double kDebrisStrainSpeed = 0.4;
// The fraction of the way to a higher target that the wanted multiplier moves in a tick.
inline constexpr double kMultiplierRiseRate = 0.5;
// The fraction of the way to a lower target that the wanted multiplier moves in a tick.
inline constexpr double kMultiplierFallRate = 0.02;
// The same for debris, whose loads are mostly short.
inline constexpr double kDebrisFallRate = 0.06;
// The multiplier falls only once the wanted multiplier is this far below the next lower whole number.
inline constexpr double kMultiplierHysteresis = 0.1;
// Loads get a fine multiplier only to keep deflections under this fraction of a body's real thickness.
inline constexpr double kFineStrainTolerance = 5e-3;
// The multiplier rises at once if a contact would deflect by more than this fraction of a body's real thickness.
inline constexpr double kMaxCrush = 0.05;
// A body's multiplier is always high enough for it to bear this many times its own weight within that limit.
inline constexpr double kSuddenLoad = 25;
// Loads alone give an island a fine multiplier only while that times its number of contacts and joints is under this.
// Otherwise one chip under a boulder would slow down a whole pile.
inline constexpr double kFineBudget = 16384;
// A fine multiplier falls only once the wanted multiplier is under this fraction of it.
inline constexpr double kFineHysteresis = 0.75;
// The time constant with which the penetration offsets from a rise of the multiplier decay, in seconds.
inline constexpr double kOffsetDecayTime = 0.1;

// --- Fine steps. multiplier.h explains them. ---

// How many times the contacts are solved in a fine step.
inline constexpr int kSolvesPerFineStep = 2;
// An island takes fine steps if a contact closes by more than this in a substep, in body thicknesses.
inline constexpr double kMaxApproach = 0.6;
// It also does if rotation takes a loaded contact's point this far off a straight line in a substep, in body
// thicknesses. A contact without a load may be off by kMaxMargin, like any outdated one.
inline constexpr double kMaxArcError = 0.01;
// These replace the two in a large island, all of which would pay for one chip.
inline constexpr double kLargeIslandApproach = 1.2;
inline constexpr double kLargeIslandArcError = 0.25;
// Replaces kMaxArcError for a body with joints. Each error of a gear's contact costs speed, and they add up.
inline constexpr double kMechanismArcError = 2e-3;
// Fine steps are made this many times as short as those limits would need.
inline constexpr double kFineStepReserve = 2;

// --- Rest. rest_tracker.h explains the method. ---

// A body is slow if none of its points is faster than this times sqrt(gravity × its width).
inline constexpr double kRestSpeed = 8e-3;
// Vibration within a frame is not seen, so it may be this many times as fast.
inline constexpr double kUnseenVibration = 8;
// With no gravity, a body may freeze under this speed, and is settled under the next. In widths per second.
inline constexpr double kWeightlessFreezeSpeed = 1e-6;
inline constexpr double kWeightlessSettleSpeed = 0.02;
// A body is in balance if its acceleration is under this fraction of gravity.
inline constexpr double kBalanceAcceleration = 3e-4;
// A body that has sped up by this fraction of its rest speed since it was in balance is falling out of balance.
inline constexpr double kMaxSpeedGain = 0.05;
// A body has stopped swaying once this many times its longest swing has passed without a turn.
inline constexpr int kOverdueSway = 2;
// Falling out of balance takes up to this many times sqrt(width / gravity) to show, so freezing waits at least as long.
inline constexpr double kBalanceTime = 1.5;
// A body that nothing slows down would go far in time, so it freezes only under this fraction of its rest speed.
inline constexpr double kMaxCoastingSpeed = 0.1;

// --- Forces and locks ---

// Slow debris keeps its UnconstrainedMotion for up to kDebrisTicks, if it moves no further than this in that time, in
// body thicknesses, and if drag takes no more than the next fraction of its speed.
inline constexpr double kMaxHeldTravel = 0.25;
inline constexpr double kMaxHeldDecay = 0.02;
// A pushed body stays awake if it is faster than the push alone would make it in this many seconds.
inline constexpr double kUnopposedTime = 0.01;
// A keyed body wedges a locked one out at no more than this many times its own speed.
inline constexpr double kMaxWedgeGain = 2;
// Where locks leave a body less than this fraction of its inverse mass, it counts as immovable.
inline constexpr double kMinMobility = 1e-4;

// --- Depenetration ---

// How fast each body is moved out of an initial overlap, in m/s.
inline constexpr double kDepenetrationSpeed = 0.5;
// The friction of a body that is being moved out of a passive mesh. Its one contact is a plane, so if it slid along
// that, a curved slope would bury it faster than it is moved out.
inline constexpr double kBuriedFriction = 10;
// Depenetration ends when the overlap is less than this, in body thicknesses.
inline constexpr double kDepenetrationSlop = 1e-7;
// Replaces kDepenetrationSlop after a joint breaks, because a brick inside a wall has nowhere to move to.
inline constexpr double kBrokenJointSlop = 0.02;
// Gauss-Seidel iterations of depenetration in a tick.
inline constexpr int kDepenetrationIterations = 8;

}  // namespace tumble::tuning
