"""Bakes rigid-body scenes into NumPy matrices, on this machine or on a server.

>>> crate = tumble.Body("crate", tumble.Box([0.3, 0.3, 0.3]), position=[0, 0, 3])
>>> tumble.bake(tumble.Scene([crate])).matrices.shape
(91, 1, 4, 4)
"""

from tumble._bodies import Body, Bone, Key, Lock, Rig
from tumble._client import Client
from tumble._errors import (
    AuthenticationError,
    CancelledError,
    DataLossError,
    DivergedError,
    InvalidInputError,
    JobNotFoundError,
    ProgramError,
    RevisionError,
    SceneWarning,
    TumbleError,
    UnavailableError,
)
from tumble._forces import Field, Force, Impulse, Radial, Wind
from tumble._impacts import Impact, Impacts
from tumble._joints import Joint, JointAxis, JointFrame, Motor, Spring
from tumble._load import SceneLike, load
from tumble._records import Job, JobState, Limits, ServerInfo, Validation
from tumble._report import Break, EnergyGain, Fall, Mover, Overlap, Report
from tumble._results import Bake, Frame, Summary
from tumble._scene import Scene
from tumble._settings import Freeze, Ground, Record, Settings, Settle
from tumble._shapes import Bounds, Box, Capsule, Compound, Cylinder, Hull, Mesh, Part, PointMasses, Shape, Sphere
from tumble._shortcuts import bake, stream
from tumble._stream import Stream

__version__ = "1.0.0"

__all__ = [
    "AuthenticationError",
    "Bake",
    "Body",
    "Bone",
    "Bounds",
    "Box",
    "Break",
    "CancelledError",
    "Capsule",
    "Client",
    "Compound",
    "Cylinder",
    "DataLossError",
    "DivergedError",
    "EnergyGain",
    "Fall",
    "Field",
    "Force",
    "Frame",
    "Freeze",
    "Ground",
    "Hull",
    "Impact",
    "Impacts",
    "Impulse",
    "InvalidInputError",
    "Job",
    "JobNotFoundError",
    "JobState",
    "Joint",
    "JointAxis",
    "JointFrame",
    "Key",
    "Limits",
    "Lock",
    "Mesh",
    "Motor",
    "Mover",
    "Overlap",
    "Part",
    "PointMasses",
    "ProgramError",
    "Radial",
    "Record",
    "Report",
    "RevisionError",
    "Rig",
    "Scene",
    "SceneLike",
    "SceneWarning",
    "ServerInfo",
    "Settings",
    "Settle",
    "Shape",
    "Sphere",
    "Spring",
    "Stream",
    "Summary",
    "TumbleError",
    "UnavailableError",
    "Validation",
    "Wind",
    "bake",
    "load",
    "stream",
]
