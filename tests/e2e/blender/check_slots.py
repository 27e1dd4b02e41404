"""Action slots, on stand-ins for the classes of Blender 5.0's rna_action.cc, since Debian's Blender has none."""

import copy
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from tumble_blender.keys import curves


@dataclass(eq=False)
class Slot:
    handle: int


class Slots(list):
    def new(self, id_type, name):
        assert id_type == "OBJECT"
        self.append(Slot(max([100, *(slot.handle for slot in self)]) + 1))
        return self[-1]


class Curves(list):
    def new(self, data_path, *, index=0):
        assert not self.find(data_path, index=index)
        self.append(SimpleNamespace(data_path=data_path, array_index=index, group=None))
        return self[-1]

    def find(self, data_path, *, index=0):
        return next((each for each in self if (each.data_path, each.array_index) == (data_path, index)), None)


class Groups(dict):
    def new(self, name):
        return self.setdefault(name, SimpleNamespace(name=name))


class Strip(dict):
    def channelbag(self, slot, *, ensure=False):
        if ensure:
            self.setdefault(slot.handle, SimpleNamespace(fcurves=Curves(), groups=Groups()))
        return self.get(slot.handle)


class Strips(list):
    def new(self, *, type):
        assert (type, len(self)) == ("KEYFRAME", 0)
        self.append(Strip())
        return self[-1]


class Layers(list):
    def new(self, name):
        assert not self
        self.append(SimpleNamespace(strips=Strips()))
        return self[-1]


@dataclass
class Action:
    """It has no `fcurves`."""

    name: str
    slots: Slots = field(default_factory=Slots)
    layers: Layers = field(default_factory=Layers)

    def copy(self):
        return copy.deepcopy(self)


@pytest.fixture
def shared(monkeypatch):
    """The clips of two objects in one action."""
    monkeypatch.setattr(curves, "_HAS_SLOTS", True)
    monkeypatch.setattr(curves, "bpy", SimpleNamespace(data=SimpleNamespace(actions=SimpleNamespace(new=Action))))
    first = curves.writable(curves.Clip(None), "crate")
    second = curves.writable(curves.Clip(first.action, 0), "ball")
    curves.add(first, "location", 0)
    curves.add(second, "scale", 2, group="Tumble")
    return first, second


def paths(clip):
    return [curve.data_path for curve in curves.read(clip)]


def test_each_object_reads_its_own_slot(shared):
    action = shared[0].action
    users = [SimpleNamespace(action=action, action_slot_handle=each) for each in (*(c.handle for c in shared), 0)]
    assert [paths(curves.clip_of(user)) for user in users] == [["location"], ["scale"], []]
    assert (curves.find(shared[0], "scale", 2), curves.find(shared[1], "scale", 2).group.name) == (None, "Tumble")


def test_a_copy_has_one_slot_and_leaves_the_original_alone(shared):
    copied = curves.copy(shared[1], "baked")
    assert (len(copied.action.slots), paths(copied)) == (1, ["scale"])
    curves.remove(copied, curves.read(copied)[0])
    assert list(map(paths, (copied, *shared))) == [[], ["location"], ["scale"]]


def test_assigning_a_clip_chooses_its_slot(shared):
    animation = SimpleNamespace()
    curves.assign(SimpleNamespace(animation_data_create=lambda: animation), shared[1])
    assert animation.action_slot is shared[1].action.slots[1]
