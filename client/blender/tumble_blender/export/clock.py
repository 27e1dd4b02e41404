"""The frames of a bake, and the times that Tumble knows them by."""

from dataclasses import dataclass

from ..api import Scene
from ..problems import BakeError


@dataclass(frozen=True)
class Clock:
    frames: range  # Simulated.
    keyed_frames: range  # These begin with the scene, so that a body keeps its animation before the simulation.
    rate: float  # Frames in a simulated second.

    @staticmethod
    def of(scene: Scene) -> "Clock":
        world = scene.rigidbody_world
        first, last = world.point_cache.frame_start, world.point_cache.frame_end
        if last <= first:
            raise BakeError(f"The rigid body world's cache must end after it starts, not run from {first} to {last}.")
        if world.time_scale <= 0:
            raise BakeError("The rigid body world's Speed is 0, so nothing would move.")
        rate = scene.render.fps / scene.render.fps_base / world.time_scale
        return Clock(range(first, last + 1), range(min(first, scene.frame_start), last + 1), rate)

    @property
    def lead_in(self) -> int:
        """The number of keyed frames before the first simulated one."""
        return self.frames.start - self.keyed_frames.start

    def seconds(self, frame_count: int) -> float:
        return frame_count / self.rate
