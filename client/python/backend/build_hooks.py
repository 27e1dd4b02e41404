"""The build backend. It generates the `tumble.v1` modules, and then hands over to setuptools."""

from collections.abc import Callable
from typing import Any

import generate_messages
from setuptools import build_meta


def _after_generating(name: str) -> Callable[..., Any]:
    def hook(*arguments: Any, **options: Any) -> Any:
        generate_messages.generate()
        return getattr(build_meta, name)(*arguments, **options)

    return hook


def _with_protoc(name: str) -> Callable[..., list[str]]:
    def hook(config_settings: dict[str, Any] | None = None) -> list[str]:
        return [*getattr(build_meta, name)(config_settings), *generate_messages.requirements()]

    return hook


build_editable = _after_generating("build_editable")
build_sdist = _after_generating("build_sdist")
build_wheel = _after_generating("build_wheel")
get_requires_for_build_editable = _with_protoc("get_requires_for_build_editable")
get_requires_for_build_sdist = _with_protoc("get_requires_for_build_sdist")
get_requires_for_build_wheel = _with_protoc("get_requires_for_build_wheel")
