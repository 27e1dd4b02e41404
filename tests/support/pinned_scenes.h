// The scenes whose checksums are pinned to the solver revision.
#pragma once

#include "tumble/scene.h"

namespace tumble::test {

// Covers the solver's path for scenes without MotionProperties: stacks at several substep multipliers, impacts,
// bullets, keys, initial overlap, a body with more contacts than there are graph colours, freezing and waking.
Scene GravityOnlyScene();

// Uses every kind of force, impulse, field, damping, speed limit, lock and release, on bodies that touch each other.
Scene ScriptedScene();

// Has a few short scripted events. Between them, the solver takes its path for plain gravity.
Scene IntermittentScene();

// Every shape on every other, on a mesh terrain, under distorted placements, and in a locked plane.
Scene ShapedScene();

// Every type of joint, with limits, springs, motors and breaks; and rigs.
Scene JoinedScene();

// Clusters that are free, anchored, hinged, locked, released and pushed, and that a ball, keys, an impulse and weight
// break. Also static friction, joint friction and bones that collide.
Scene WeldedScene();

// Every pattern of fracture, under blows, a blast and weakening; bonds that bend; and glue and a joint that start late.
Scene DestructionScene();

// A heap of boxes, balls and hulls, some joined, that is large enough for five threads. Also a heavy body dropped on a
// light one.
Scene CrowdedScene();

// Islands in fine steps of several rates that meet, thin sheets, deforming and solid meshes, keyed scale, a conveyor,
// stretched shapes, and keys that crush, wedge and cut through bodies. It is large enough for two threads.
Scene ExtremeScene();

// Chains that swing into each other, and a pile of rocks and bricks in a valley, under damping, a force and a field.
Scene DebrisScene();

// Targets, returns to keys, fields that are keyed, carried or act by area, keyed gravity, a seed, samples and retiming.
Scene NotesScene();

// Emitted bodies, keyed joints, a weld that breaks by impulse, ramps, and the world's rules for friction and bounce.
Scene EmitterScene();

}  // namespace tumble::test
