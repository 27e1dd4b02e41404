"""What stops a bake, and what the user should only know about."""

from .api import Object

# The exit statuses of the `tumble` program.
FAILED = 1
BAD_INPUT = 2
NOT_SETTLED = 4

_NAMES_SHOWN = 5


class BakeError(Exception):
    def __init__(self, message: str, status: int = BAD_INPUT) -> None:
        super().__init__(message)
        self.status = status


class Warnings:
    """Gives one line for each cause, however many objects share it."""

    def __init__(self) -> None:
        self._names: dict[str, list[str]] = {}

    def add(self, owner: Object, message: str) -> None:
        self.add_by_name(owner.name, message)

    def add_by_name(self, name: str, message: str) -> None:
        self._names.setdefault(message, []).append(name)

    def lines(self) -> list[str]:
        return [f"{_list(names)}: {message}" for message, names in self._names.items()]


def _list(names: list[str]) -> str:
    shown = ", ".join(f'"{name}"' for name in names[:_NAMES_SHOWN])
    return shown if len(names) <= _NAMES_SHOWN else f"{shown} and {len(names) - _NAMES_SHOWN} more"
