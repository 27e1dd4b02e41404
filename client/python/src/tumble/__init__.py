"""Bakes rigid-body scenes into NumPy matrices, on this machine or on a Tumble server.

Build a `Scene` or `load` one, and pass it to `bake` or `stream`. Use a `Client` to submit jobs to a server.

>>> crate = tumble.Body("crate", tumble.Box([0.3, 0.3, 0.3]), position=[0, 0, 3])
>>> tumble.bake(tumble.Scene([crate])).matrices.shape
(91, 1, 4, 4)
"""

import typing as _typing

from tumble._client import Client as Client
from tumble._client import bake as bake
from tumble._client import stream as stream
from tumble._errors import AuthenticationError as AuthenticationError
from tumble._errors import CancelledError as CancelledError
from tumble._errors import DataLossError as DataLossError
from tumble._errors import DivergedError as DivergedError
from tumble._errors import InvalidInputError as InvalidInputError
from tumble._errors import JobNotFoundError as JobNotFoundError
from tumble._errors import PermissionDeniedError as PermissionDeniedError
from tumble._errors import ProgramError as ProgramError
from tumble._errors import RevisionError as RevisionError
from tumble._errors import SceneWarning as SceneWarning
from tumble._errors import TumbleError as TumbleError
from tumble._errors import UnavailableError as UnavailableError
from tumble._impacts import Impact as Impact
from tumble._impacts import Impacts as Impacts
from tumble._load import SceneLike as SceneLike
from tumble._load import load as load
from tumble._records import Job as Job
from tumble._records import JobState as JobState
from tumble._records import Limits as Limits
from tumble._records import ServerInfo as ServerInfo
from tumble._records import Validation as Validation
from tumble._report import Break as Break
from tumble._report import EnergyGain as EnergyGain
from tumble._report import Fall as Fall
from tumble._report import JointConflict as JointConflict
from tumble._report import Mark as Mark
from tumble._report import Mover as Mover
from tumble._report import Overlap as Overlap
from tumble._report import PassThrough as PassThrough
from tumble._report import Report as Report
from tumble._results import Bake as Bake
from tumble._results import Frame as Frame
from tumble._results import Summary as Summary
from tumble._scene import Scene as Scene
from tumble._stream import Stream as Stream
from tumble.v1.scene_types import Body as Body
from tumble.v1.scene_types import Bone as Bone
from tumble.v1.scene_types import Bounds as Bounds
from tumble.v1.scene_types import Box as Box
from tumble.v1.scene_types import Capsule as Capsule
from tumble.v1.scene_types import Compound as Compound
from tumble.v1.scene_types import Cylinder as Cylinder
from tumble.v1.scene_types import Drag as Drag
from tumble.v1.scene_types import Field as Field
from tumble.v1.scene_types import FieldKey as FieldKey
from tumble.v1.scene_types import Force as Force
from tumble.v1.scene_types import Fracture as Fracture
from tumble.v1.scene_types import Freeze as Freeze
from tumble.v1.scene_types import Glue as Glue
from tumble.v1.scene_types import GravityKey as GravityKey
from tumble.v1.scene_types import Ground as Ground
from tumble.v1.scene_types import Hull as Hull
from tumble.v1.scene_types import Impulse as Impulse
from tumble.v1.scene_types import Joint as Joint
from tumble.v1.scene_types import JointAxis as JointAxis
from tumble.v1.scene_types import JointFrame as JointFrame
from tumble.v1.scene_types import JointKey as JointKey
from tumble.v1.scene_types import Key as Key
from tumble.v1.scene_types import Lock as Lock
from tumble.v1.scene_types import Mesh as Mesh
from tumble.v1.scene_types import MeshKey as MeshKey
from tumble.v1.scene_types import Motor as Motor
from tumble.v1.scene_types import Part as Part
from tumble.v1.scene_types import Period as Period
from tumble.v1.scene_types import PointMasses as PointMasses
from tumble.v1.scene_types import Radial as Radial
from tumble.v1.scene_types import Ramp as Ramp
from tumble.v1.scene_types import Record as Record
from tumble.v1.scene_types import Replay as Replay
from tumble.v1.scene_types import Retime as Retime
from tumble.v1.scene_types import Rig as Rig
from tumble.v1.scene_types import Settings as Settings
from tumble.v1.scene_types import Settle as Settle
from tumble.v1.scene_types import Shape as Shape
from tumble.v1.scene_types import Sphere as Sphere
from tumble.v1.scene_types import Spring as Spring
from tumble.v1.scene_types import Target as Target
from tumble.v1.scene_types import Turbulence as Turbulence
from tumble.v1.scene_types import Vortex as Vortex
from tumble.v1.scene_types import Weaken as Weaken
from tumble.v1.scene_types import Wind as Wind

__version__ = "1.0.0"

if not _typing.TYPE_CHECKING:  # Type checkers export each `name as name` above, but help() needs __all__.
    __all__ = [name for name in dir() if not name.startswith("_") and name != "v1"]
