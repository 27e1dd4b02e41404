"""Errors that stop a bake, and warnings that do not."""

from .api import Object

# The exit statuses of the headless command, which are the same as those of the `tumble` program.
FAILED = 1
BAD_INPUT = 2
GATE_FAILED = 4

_MAX_NAMES_SHOWN = 5


class BakeError(Exception):
    def __init__(self, message: str, status: int = BAD_INPUT) -> None:
        super().__init__(message)
        self.status = status


class Warnings:
    """Collects warnings, and groups all objects that have the same message into one line."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}  # For each message, an ordered set.

    def add(self, owner: Object, message: str) -> None:
        self.add_by_name(owner.name, message)

    def add_by_name(self, name: str, message: str) -> None:
        self._names.setdefault(message, {})[name] = None

    def lines(self) -> list[str]:
        return [f"{_list(list(names))}: {message}" for message, names in self._names.items()]


def _list(names: list[str]) -> str:
    shown = ", ".join(f'"{name}"' for name in names[:_MAX_NAMES_SHOWN])
    return shown if len(names) <= _MAX_NAMES_SHOWN else f"{shown} and {len(names) - _MAX_NAMES_SHOWN} more"
