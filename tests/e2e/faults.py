"""Drives disk_faults.cc."""

import os

from harness import TUMBLE


def faulty(data, **settings):
    """The environment for a program whose files are under `data`."""
    settings = {"folder": data, "trace": f"{data}.trace", **settings}
    library = TUMBLE.parents[1] / "lib/libdisk_faults.so"
    return {**os.environ, "LD_PRELOAD": str(library), **{f"FAULT_{k.upper()}": str(v) for k, v in settings.items()}}


def trace(data):
    return data.with_suffix(".trace").read_text().replace(str(data), "").splitlines()
