"""The folder in which `tumble bake --cache` keeps earlier bakes, so that it solves only what has changed."""

import fcntl
import os
import shutil
from pathlib import Path

from .problems import FAILED, BakeError


def folder(chosen: str = "") -> Path:
    """The default is the user's own, and serves all files: a shot that is saved as a new version keeps its frames."""
    if chosen:
        return Path(os.path.expanduser(chosen)).absolute()
    caches = os.environ.get("XDG_CACHE_HOME", "")
    return Path(caches if os.path.isabs(caches) else os.path.expanduser("~/.cache"), "tumble")


def clear(cache: Path) -> None:
    """Deletes only what tumble has put in the folder. It holds tumble's own lock, so that no running bake loses it."""
    bakes = cache / "tumble-cache"
    try:
        descriptor = os.open(bakes, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(bakes)
        finally:
            os.close(descriptor)
    except FileNotFoundError:
        pass
    except BlockingIOError:
        raise BakeError("Another bake is using the cache. Clear it when that has ended.", FAILED) from None
    except OSError as error:
        raise BakeError(f"Cannot clear the cache: {error}", FAILED) from None
