// The scenes whose checksums are pinned to the solver revision.
#pragma once

#include "tumble/scene.h"

namespace tumble::test {

// Uses every part of the solver that needs no directing: stacks at several levels, impacts, bullets, keys, overlap from
// the start, a body with more contacts than there are colours, freezing and waking.
Scene EverythingScene();

// Uses every way to direct the motion, on bodies that touch each other.
Scene DirectedScene();

// Is directed only now and then, and in between falls as an undirected scene does.
Scene IntermittentScene();

// Every shape on every other, on a mesh terrain, under distorted placements, and in a locked plane.
Scene ShapedScene();

// Every type of joint, with limits, springs, motors and breaks; and rigs.
Scene JoinedScene();

// A heap of boxes, balls and hulls, some joined, that five threads share; and a heavy body dropped on a light one.
Scene CrowdedScene();

}  // namespace tumble::test
